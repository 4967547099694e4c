package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/inventory"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/drain"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// codeInterrupted is the removal code of a node after a spot interruption or a rebalance recommendation.
const codeInterrupted = "interrupted"

// finalize drains and terminates the machine of a request that is deleted or has failed.
func (l *lifecycle) finalize(ctx context.Context) (requeueAfter time.Duration, err error) {
	// In phase Failed the machine is already gone. Without the finalizer, someone has chosen to leave it running.
	if l.request.Status.Phase == v1alpha1.PhaseFailed || !controllerutil.ContainsFinalizer(l.request, v1alpha1.Finalizer) {
		return l.deleteAfterBackoff(ctx)
	}
	if uninstalling, err := objects.Uninstalling(ctx, l.Live); err != nil {
		return 0, err
	} else if uninstalling {
		return 0, l.orphanMachine(ctx, l.request)
	}
	providerID, err := l.findMachine(ctx)
	if err != nil {
		return 0, err
	}
	if providerID != "" && l.group.Spec.Paused {
		l.setNotReady("Paused", "waiting for the group to be unpaused before the machine is terminated")
		return inventory.RefreshInterval, nil
	}
	if providerID != "" {
		terminated, err := l.drainAndTerminate(ctx, providerID)
		if errors.Is(err, cloud.ErrNotInGroup) {
			l.Recorder.Event(l.group, corev1.EventTypeWarning, "Released", "Forget "+l.request.Name, err.Error()+", so it is left running")
			return 0, l.orphanMachine(ctx, l.request)
		}
		if err != nil || !terminated {
			return drain.PollInterval, err
		}
	}
	if l.request.DeletionTimestamp != nil {
		return 0, objects.DeleteRequestOnly(ctx, l.Client, l.request)
	}
	l.request.Status.Phase = v1alpha1.PhaseFailed
	l.setNotReady(l.request.Status.Failure.Reason, l.request.Status.Failure.Message)
	return 0, nil
}

// deleteAfterBackoff keeps a failed request until its backoff is over, because the planner reads the backoff from it.
func (l *lifecycle) deleteAfterBackoff(ctx context.Context) (requeueAfter time.Duration, err error) {
	if l.request.DeletionTimestamp == nil {
		if left := l.request.Status.Failure.SetAsideUntil.Sub(l.Now()); left > 0 {
			return left, nil
		}
	}
	return 0, objects.DeleteRequestOnly(ctx, l.Client, l.request)
}

// findMachine returns the request's provider ID, or "". It also finds a machine whose launch succeeded but was never recorded.
func (l *lifecycle) findMachine(ctx context.Context) (providerID string, err error) {
	if id := nodestate.ProviderID(l.request); id != "" || !l.provider.Capabilities(l.group).TagsMachines {
		return id, nil
	}
	// A refused launch has no machine. If one exists after all, the nodegroup controller adopts it.
	if failure := l.request.Status.Failure; failure != nil && (failure.Reason == v1alpha1.FailureNoCapacity || failure.Reason == v1alpha1.FailureQuota) {
		return "", nil
	}
	listed, err := l.provider.Inventory(ctx, l.group)
	if err != nil {
		return "", err
	}
	if at := slices.IndexFunc(listed.Machines, func(m cloud.Machine) bool { return m.Request == l.request.Name }); at >= 0 {
		// Record it, because the cloud stops listing a machine once it is terminating.
		l.request.Status.ProviderID = listed.Machines[at].ProviderID
	}
	return l.request.Status.ProviderID, nil
}

func (l *lifecycle) drainAndTerminate(ctx context.Context, providerID string) (terminated bool, err error) {
	node, err := objects.NodeOfRequest(ctx, l.Client, l.Live, l.request)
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
				l.setWaiting(v1alpha1.PhaseDraining, waitingFor)
			}
			return false, err
		}
	}
	if terminated, err = l.terminate(ctx, providerID); err != nil {
		l.Inventory.RecordWrite(l.group, err, l.Now())
		return false, fmt.Errorf("terminate machine %s: %w", providerID, err)
	}
	if !terminated {
		l.setWaiting(v1alpha1.PhaseTerminating, "the cloud to terminate the machine")
		return false, nil
	}
	// Deleting the Node frees its pods' names and volumes, which is safe only once the machine has stopped.
	if err := objects.DeleteNodes(ctx, l.Client, l.Recorder, l.request); err != nil {
		return false, err
	}
	if node != nil {
		l.recordRemoval(ctx, node)
	}
	return true, nil
}

// checkOwnership returns ErrNotInGroup if the group could not terminate the machine, so that a healthy node is not drained
// for nothing. It skips nodes that the planner cordoned, which it has already checked, and interrupted ones, which go anyway.
func (l *lifecycle) checkOwnership(ctx context.Context, providerID string, node *corev1.Node) error {
	if node == nil || !nodestate.IsReady(node) || plan.MarksOf(node).Removing() || l.request.Status.Phase != v1alpha1.PhaseReady ||
		l.request.Status.Failure.Interrupts() || l.Inventory.HasMachine(l.group, providerID, l.Now()) {
		return nil
	}
	listed, err := l.provider.Inventory(ctx, l.group)
	if err != nil {
		return fmt.Errorf("check that machine %s is the group's: %w", providerID, err)
	}
	l.Inventory.SetMachines(l.group, listed.Machines, l.Now())
	if !slices.ContainsFunc(listed.Machines, func(m cloud.Machine) bool { return m.ProviderID == providerID }) {
		return fmt.Errorf("%s is %w", providerID, cloud.ErrNotInGroup)
	}
	return nil
}

func (l *lifecycle) drainNode(ctx context.Context, node *corev1.Node) (waitingFor string, err error) {
	const cordon = "the scheduler to see the cordon"
	marks, code := plan.MarksOf(node), plan.CodeDeleted
	if l.request.Status.Failure.Interrupts() {
		code = codeInterrupted
	}
	interrupted := code == codeInterrupted && l.request.Status.Failure.Reason == v1alpha1.FailureInterrupted
	if !marks.Removing() || !node.Spec.Unschedulable || marks.DrainingSince.After(l.Now()) {
		_, err := objects.Patch(ctx, l.Client, node, plan.Marks{DrainingSince: l.Now(), For: code}.WriteTo)
		return cordon, err
	}
	if l.Now().Sub(marks.DrainingSince) < nodestate.CordonGracePeriod {
		return cordon, nil
	}
	if annotation := nodestate.NodeProtection(node); annotation != "" && !interrupted {
		return "the node's annotation " + annotation + " to be removed", nil
	}
	return l.Disruption.DrainTerminating(ctx, drain.Options{
		Node: node, EmptyNode: true, Interrupted: interrupted, DetachDeadline: marks.DrainingSince.Add(nodestate.DrainTimeout(l.group)),
	})
}

func (l *lifecycle) recordRemoval(ctx context.Context, node *corev1.Node) {
	code := cmp.Or(plan.MarksOf(node).For, plan.CodeDeleted)
	objects.Removals.WithLabelValues(l.group.Name, code).Inc()
	ctrl.LoggerFrom(ctx).Info("Removed a node", "node", node.Name, "code", code)
	l.Recorder.Event(l.group, corev1.EventTypeNormal, "Removed", "Remove "+node.Name, fmt.Sprintf("terminated the machine of node %s: %s", node.Name, code))
}

// orphanMachine deletes the request and leaves its machine running, with Podtide's marks and cordon removed from the Node.
func (c *Controller) orphanMachine(ctx context.Context, request *v1alpha1.NodeRequest) error {
	node, err := objects.NodeOfRequest(ctx, c.Client, c.Live, request)
	if node != nil {
		_, err = objects.Patch(ctx, c.Client, node, plan.Marks{}.WriteTo)
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("unmark node: %w", err)
	}
	return objects.DeleteRequestOnly(ctx, c.Client, request)
}
