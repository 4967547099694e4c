package nodes

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/offering"
)

// requests follows each machine through its life.
type requests struct{ *edges }

// life is one look at one machine.
type life struct {
	*edges
	request  *v1alpha1.NodeRequest
	group    *v1alpha1.NodeGroup
	provider cloud.Provider
}

func addRequests(manager ctrl.Manager, e *edges) error {
	r := &requests{e}
	return ctrl.NewControllerManagedBy(manager).Named("noderequest").
		For(&v1alpha1.NodeRequest{}).
		Watches(&corev1.Node{}, r.requestsWith(indexProviderID, func(object client.Object) string {
			node, _ := object.(*corev1.Node)
			return offering.MachineID(node.Spec.ProviderID)
		})).
		Watches(&v1alpha1.NodeGroup{}, r.requestsWith(indexGroup, client.Object.GetName), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(controller.Options{MaxConcurrentReconciles: parallelWrites, RateLimiter: retryWithin(time.Minute), ReconciliationTimeout: cloudTimeout}).
		Complete(r)
}

func (r *requests) requestsWith(index string, value func(client.Object) string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []ctrl.Request {
		var list v1alpha1.NodeRequestList
		if err := r.client.List(ctx, &list, client.MatchingFields{index: value(object)}, client.UnsafeDisableDeepCopy); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Cannot find the NodeRequests that a change concerns")
		}
		keys := make([]ctrl.Request, len(list.Items))
		for i := range list.Items {
			keys[i].Name = list.Items[i].Name
		}
		return keys
	})
}

func (r *requests) Reconcile(ctx context.Context, key ctrl.Request) (ctrl.Result, error) {
	request := &v1alpha1.NodeRequest{}
	if err := r.client.Get(ctx, key.NamespacedName, request); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	group, err := r.groupOf(ctx, request)
	if err != nil {
		return ctrl.Result{}, err
	}
	if group == nil {
		return outrun(ctrl.Result{}, r.release(ctx, request))
	}
	group.Spec.Paused = r.paused(group)
	provider, err := r.providers.For(group)
	if err != nil {
		return ctrl.Result{}, err
	}
	l := &life{edges: r.edges, request: request, group: group, provider: provider}
	stored := request.Status.DeepCopy()
	l.followClockBack()
	step := l.advance
	if request.DeletionTimestamp != nil || request.Status.Failure != nil {
		step = l.end
	}
	wait, err := step(ctx)
	if statusErr := l.storeStatus(ctx, stored); err == nil || ignoreOutrun(statusErr) != nil {
		err = errors.Join(err, statusErr)
	}
	return outrun(ctrl.Result{RequeueAfter: wait}, err)
}

// followClockBack brings back the times that a clock wrote before it was set back, or each wait would last until it had caught up.
func (l *life) followClockBack() {
	now, status := l.now(), &l.request.Status
	for i := range status.Conditions {
		if at := &status.Conditions[i].LastTransitionTime; at.After(now) {
			at.Time = now
		}
	}
	if failure := status.Failure; failure != nil && failure.SetAsideUntil.Sub(now) > setAsideAfterTimeout {
		failure.SetAsideUntil.Time = now.Add(setAsideAfterRefusal)
	}
}

// groupOf returns nil if the request's group has let its machines go.
func (r *requests) groupOf(ctx context.Context, request *v1alpha1.NodeRequest) (*v1alpha1.NodeGroup, error) {
	group, key := &v1alpha1.NodeGroup{}, types.NamespacedName{Name: request.Spec.Group}
	err := r.client.Get(ctx, key, group)
	if err != nil {
		err = r.live.Get(ctx, key, group)
	}
	if err != nil || (group.DeletionTimestamp != nil && group.Spec.DeletionPolicy != v1alpha1.DeletionPolicyDelete) {
		return nil, client.IgnoreNotFound(err)
	}
	return group, nil
}

func (l *life) storeStatus(ctx context.Context, stored *v1alpha1.NodeRequestStatus) error {
	if equality.Semantic.DeepEqual(stored, &l.request.Status) {
		return nil
	}
	before := l.request.DeepCopy()
	before.Status = *stored
	if err := l.client.Status().Patch(ctx, l.request, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("write status: %w", err)
	}
	l.recordProgress(ctx, stored)
	return nil
}

func (l *life) recordProgress(ctx context.Context, before *v1alpha1.NodeRequestStatus) {
	switch status := &l.request.Status; {
	case status.Failure != nil && before.Failure == nil:
		failuresCounter.WithLabelValues(l.group.Name, status.Failure.Reason).Inc()
		note := fmt.Sprintf("gave up NodeRequest %s and set its offering aside: %s", l.request.Name, status.Failure.Message)
		ctrl.LoggerFrom(ctx).Info("Gave up a machine", "reason", status.Failure.Reason, "message", status.Failure.Message)
		l.event(l.group, corev1.EventTypeWarning, status.Failure.Reason, "Launch "+l.request.Name, note)
	case status.Phase == v1alpha1.PhaseReady && before.Phase != v1alpha1.PhaseReady:
		recordStart(l.request, before.Phase, l.now())
		ctrl.LoggerFrom(ctx).Info("Node is ready", "node", status.NodeName)
		l.event(l.request, corev1.EventTypeNormal, "Ready", "Launch", "node "+status.NodeName+" is ready for pods")
	}
}

// conditionLaunched dates the launch, from which the boot timeout runs.
const conditionLaunched = "Launched"

func (l *life) setCondition(conditionType string, holds bool, reason, message string) {
	setCondition(&l.request.Status.Conditions, metav1.Condition{
		Type: conditionType, Reason: reason, Message: message, ObservedGeneration: l.request.Generation, LastTransitionTime: metav1.NewTime(l.now()),
	}, holds)
}

func setCondition(conditions *[]metav1.Condition, condition metav1.Condition, holds bool) {
	condition.Status = metav1.ConditionFalse
	if holds {
		condition.Status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(conditions, condition)
}

// waitIn records a phase that is not Ready, and what the machine waits for in it.
func (l *life) waitIn(phase v1alpha1.Phase, what string) {
	l.request.Status.Phase = phase
	l.setCondition(v1alpha1.ConditionReady, false, string(phase), "waiting for "+what)
}

// since returns when a condition last changed, or when the request was made if it has none.
func since(request *v1alpha1.NodeRequest, conditionType string) time.Time {
	if condition := meta.FindStatusCondition(request.Status.Conditions, conditionType); condition != nil {
		return condition.LastTransitionTime.Time
	}
	return request.CreationTimestamp.Time
}
