package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/drain"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
)

// codeInterrupted is the reason for which a node is removed after a notice from its cloud.
const codeInterrupted = "interrupted"

// end drains and ends the machine of a request that is deleted or has failed, and returns when to look again.
func (l *life) end(ctx context.Context) (time.Duration, error) {
	// Without the finalizer, someone has chosen to let the machine go.
	if l.request.Status.Phase == v1alpha1.PhaseFailed || !controllerutil.ContainsFinalizer(l.request, v1alpha1.Finalizer) {
		return l.forgetWhenDue(ctx)
	}
	if uninstalling, err := l.uninstalling(ctx); err != nil {
		return 0, err
	} else if uninstalling {
		return 0, l.release(ctx, l.request)
	}
	providerID, err := l.findMachine(ctx)
	if err != nil {
		return 0, err
	}
	if providerID != "" && l.group.Spec.Paused {
		l.setCondition(v1alpha1.ConditionReady, false, "Paused", "waiting for the group to be unpaused before the machine is ended")
		return censusPoll, nil
	}
	if providerID != "" {
		ended, err := l.drainAndTerminate(ctx, providerID)
		if errors.Is(err, cloud.ErrNotInGroup) {
			l.event(l.group, corev1.EventTypeWarning, "Released", "Forget "+l.request.Name, err.Error()+", so it is left running")
			return 0, l.release(ctx, l.request)
		}
		if err != nil || !ended {
			return drainPoll, err
		}
	}
	if l.request.DeletionTimestamp != nil {
		return 0, l.forget(ctx, l.request)
	}
	l.request.Status.Phase = v1alpha1.PhaseFailed
	l.setCondition(v1alpha1.ConditionReady, false, l.request.Status.Failure.Reason, l.request.Status.Failure.Message)
	return 0, nil
}

func (l *life) forgetWhenDue(ctx context.Context) (time.Duration, error) {
	if l.request.DeletionTimestamp == nil {
		if left := l.request.Status.Failure.SetAsideUntil.Sub(l.now()); left > 0 {
			return left, nil
		}
	}
	return 0, l.forget(ctx, l.request)
}

// findMachine also finds a machine whose launch was accepted but never recorded.
func (l *life) findMachine(ctx context.Context) (providerID string, err error) {
	if id := planner.ProviderID(l.request); id != "" || !ownsByTags(l.group) {
		return id, nil
	}
	// One that was refused has none. If the cloud has one after all, the census adopts it.
	if failure := l.request.Status.Failure; failure != nil && (failure.Reason == v1alpha1.FailureNoCapacity || failure.Reason == v1alpha1.FailureQuota) {
		return "", nil
	}
	survey, err := l.provider.Survey(ctx, l.group)
	if err != nil {
		return "", err
	}
	if at := slices.IndexFunc(survey.Machines, func(m cloud.Machine) bool { return m.Request == l.request.Name }); at >= 0 {
		// Recorded, because the cloud stops listing a machine that is ending.
		l.request.Status.ProviderID = survey.Machines[at].ProviderID
	}
	return l.request.Status.ProviderID, nil
}

func (l *life) drainAndTerminate(ctx context.Context, providerID string) (ended bool, err error) {
	node, err := l.nodeOf(ctx, l.request)
	if err == nil {
		err = l.checkOwnership(ctx, providerID, node)
	}
	if err != nil {
		return false, err
	}
	if drained, err := l.isStillDrained(ctx, l.request, node); err != nil {
		return false, err
	} else if node != nil && !drained {
		if waitingFor, err := l.drainNode(ctx, node); err != nil || waitingFor != "" {
			if waitingFor != "" {
				l.waitIn(v1alpha1.PhaseDraining, waitingFor)
			}
			return false, err
		}
	}
	if ended, err = l.terminate(ctx, providerID); err != nil {
		err = l.noteWrite(l.group, err)
		return false, fmt.Errorf("end machine %s: %w", providerID, err)
	}
	if !ended {
		l.waitIn(v1alpha1.PhaseTerminating, "the cloud to end the machine")
		return false, nil
	}
	// Only now: deleting the Node frees its pods' names and volumes, which is safe once nothing runs there.
	if err := l.deleteNodes(ctx, l.request); err != nil {
		return false, err
	}
	if node != nil {
		l.recordRemoval(ctx, l.group, node)
	}
	return true, nil
}

// checkOwnership fails with ErrNotOurs before a working node is drained for a machine that the group could not terminate.
// The planner has checked the nodes that it cordons, and an interrupted machine ends whoever owns it.
func (l *life) checkOwnership(ctx context.Context, providerID string, node *corev1.Node) error {
	if node == nil || !planner.IsReady(node) || plan.MarksOf(node).Removing() || l.request.Status.Phase != v1alpha1.PhaseReady ||
		l.request.Status.Failure.Interrupts() || l.surveys.listed(l.group, providerID, l.now()) {
		return nil
	}
	survey, err := l.provider.Survey(ctx, l.group)
	if err != nil {
		return fmt.Errorf("check that machine %s is the group's: %w", providerID, err)
	}
	if l.surveys.recordMachines(l.group, survey.Machines, l.now()); !slices.ContainsFunc(survey.Machines, func(m cloud.Machine) bool { return m.ProviderID == providerID }) {
		return fmt.Errorf("%s is %w", providerID, cloud.ErrNotInGroup)
	}
	return nil
}

func (l *life) drainNode(ctx context.Context, node *corev1.Node) (waitingFor string, err error) {
	const settling = "the cordon to take hold"
	marks, code := plan.MarksOf(node), plan.CodeDeleted
	if l.request.Status.Failure.Interrupts() {
		code = codeInterrupted
	}
	doomed := code == codeInterrupted && l.request.Status.Failure.Reason == v1alpha1.FailureInterrupted
	if !marks.Removing() || !node.Spec.Unschedulable || marks.DrainingSince.After(l.now()) {
		_, err := edit(ctx, l.client, node, plan.Marks{DrainingSince: l.now(), For: code}.WriteTo)
		return settling, err
	}
	if l.now().Sub(marks.DrainingSince) < planner.CordonSettles {
		return settling, nil
	}
	if annotation := planner.NodeProtection(node); annotation != "" && !doomed {
		return "the node's annotation " + annotation + " to be removed", nil
	}
	return l.drainer.Step(ctx, drain.Options{Node: node, EmptyNode: true, Interrupted: doomed, DetachDeadline: marks.DrainingSince.Add(planner.DrainTimeout(l.group))}, l.now())
}

// uninstalling reports whether a CRD is being deleted, which deletes its objects as a side effect. The API server marks
// the CRD before it touches them, so a live read cannot miss it.
func (e *edges) uninstalling(ctx context.Context) (bool, error) {
	for _, name := range []string{"noderequests.podtide.io", "nodegroups.podtide.io"} {
		crd := &metav1.PartialObjectMetadata{}
		crd.SetGroupVersionKind(schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"})
		err := e.live.Get(ctx, client.ObjectKey{Name: name}, crd)
		if apierrors.IsNotFound(err) || crd.DeletionTimestamp != nil {
			return true, nil
		}
		if err != nil {
			return false, fmt.Errorf("check that Podtide is not being uninstalled: %w", err)
		}
	}
	return false, nil
}

// release lets a machine go on running without a request, and with no mark of Podtide's on its node.
func (e *edges) release(ctx context.Context, request *v1alpha1.NodeRequest) error {
	node, err := e.nodeOf(ctx, request)
	if node != nil {
		_, err = edit(ctx, e.client, node, plan.Marks{}.WriteTo)
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("unmark node: %w", err)
	}
	return e.forget(ctx, request)
}

// forget removes a request and does nothing to its machine.
func (e *edges) forget(ctx context.Context, request *v1alpha1.NodeRequest) error {
	request, err := edit(ctx, e.client, request, func(r *v1alpha1.NodeRequest) { controllerutil.RemoveFinalizer(r, v1alpha1.Finalizer) })
	if err != nil || request.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
	}
	// If the finalizer has been put back meanwhile, deleting would end the machine.
	return client.IgnoreNotFound(e.client.Delete(ctx, request.DeepCopy(), client.Preconditions{UID: &request.UID, ResourceVersion: &request.ResourceVersion}))
}
