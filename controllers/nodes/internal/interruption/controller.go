package nodes

import (
	"context"
	"path"
	"time"

	"k8s.io/client-go/util/retry"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/planner"
)

// notices gives up the machines that a cloud is about to take back, which starts their replacement and their drain.
type notices struct{ *edges }

func addNotices(manager ctrl.Manager, e *edges) error {
	return ctrl.NewControllerManagedBy(manager).Named("notices").
		For(&v1alpha1.NodeGroup{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(controller.Options{MaxConcurrentReconciles: 8, RateLimiter: retryWithin(censusPoll)}).
		Complete(&notices{e})
}

func hasQueue(group *v1alpha1.NodeGroup) bool {
	p := group.Spec.Provider
	return (p.AWSFleet != nil && p.AWSFleet.InterruptionQueue != "") || (p.AWSAutoScalingGroup != nil && p.AWSAutoScalingGroup.InterruptionQueue != "")
}

func (n *notices) Reconcile(ctx context.Context, key ctrl.Request) (ctrl.Result, error) {
	group := &v1alpha1.NodeGroup{}
	// Reading a notice takes it from whoever acts on it now, so a paused group reads none.
	if err := n.client.Get(ctx, key.NamespacedName, group); err != nil || !hasQueue(group) || n.paused(group) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	provider, err := n.providers.For(group)
	notifier, notifies := provider.(cloud.InterruptionSource)
	if !notifies {
		return ctrl.Result{}, err
	}
	if err := notifier.ReceiveInterruptions(ctx, group, func(notice cloud.Interruption) error { return n.heed(ctx, notice) }); err != nil {
		return ctrl.Result{}, n.noteWrite(group, err)
	}
	return ctrl.Result{RequeueAfter: 100 * time.Millisecond}, nil
}

// heed looks in every group, since groups may share a queue.
func (n *notices) heed(ctx context.Context, notice cloud.Interruption) error {
	var requests v1alpha1.NodeRequestList
	if err := n.client.List(ctx, &requests, client.MatchingFields{indexInstance: notice.InstanceID}); err != nil || len(requests.Items) == 0 {
		return err
	}
	request, group := &requests.Items[0], &v1alpha1.NodeGroup{}
	if err := n.client.Get(ctx, client.ObjectKey{Name: request.Spec.Group}, group); err != nil || n.paused(group) {
		return client.IgnoreNotFound(err)
	}
	// A notice that fails comes again only once the queue shows it again, and the machine has two minutes.
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := n.live.Get(ctx, client.ObjectKeyFromObject(request), request); err != nil {
			return client.IgnoreNotFound(err)
		}
		switch failure := request.Status.Failure; {
		case notice.Imminent && (failure == nil || failure.Reason == v1alpha1.FailureAtRisk):
			return n.failRequest(ctx, group, request, v1alpha1.FailureInterrupted, "the cloud takes the machine back within two minutes", setAsideAfterRefusal)
		case failure == nil:
			return n.failRequest(ctx, group, request, v1alpha1.FailureAtRisk, "the cloud expects to take the machine back soon", setAsideAfterRefusal)
		}
		return nil
	})
}

func instanceOf(request *v1alpha1.NodeRequest) string {
	_, instance := path.Split(planner.ProviderID(request))
	return instance
}
