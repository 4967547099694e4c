package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
)

func (l *lifecycle) launch(ctx context.Context) (requeueAfter time.Duration, err error) {
	// The request already has a machine if it was adopted, bound by the nodegroup controller, or restored from a backup.
	if providerID := nodestate.ProviderID(l.request); providerID != "" {
		l.setLaunched(providerID)
		return 0, nil
	}
	if l.group.Spec.Paused {
		l.setWaiting(v1alpha1.PhaseRequested, "the group to be unpaused")
		return 0, nil
	}
	machine, err := l.provider.Launch(ctx, l.group, l.request)
	if wait, paced := errors.AsType[*cloud.WaitError](err); paced {
		// Waiting in the queue leaves the workers free to register and terminate other machines.
		l.setWaiting(v1alpha1.PhaseRequested, "its turn within the cloud's request limit")
		return wait.For, nil
	}
	l.Inventory.RecordWrite(l.group, err, l.Now())
	switch {
	case err == nil:
		bound, err := objects.BindMachine(ctx, l.Client, l.request, machine)
		if err != nil {
			return 0, err
		}
		l.request = bound
		l.setLaunched(machine.ProviderID)
	case errors.Is(err, cloud.ErrScalesByTargetSize):
		l.setCondition(objects.ConditionLaunched, metav1.ConditionFalse, objects.ReasonAwaitingMachine, "")
		return l.waitWithinBootTimeout(v1alpha1.PhaseRequested, "the cloud to add a machine to the group"), nil
	//chaos:guard a launch with no reply is retried
	case cloud.IsRefusal(err):
		l.fail(objects.FailureReason(err), err.Error(), objects.FailureBackoff)
		l.request.Status.Failure.Temporary = errors.Is(err, cloud.ErrTemporary)
	default:
		return 0, l.retryLaunch(err)
	}
	return 0, nil
}

// retryLaunch handles a launch whose outcome is unknown. The machine may exist, so the same request is retried for a
// while before it fails and the provisioner creates another.
func (l *lifecycle) retryLaunch(cause error) error {
	// Record only the first error. Each has a new request ID, and each status write would trigger a retry with no delay.
	if meta.FindStatusCondition(l.request.Status.Conditions, objects.ConditionLaunched) == nil {
		l.setCondition(objects.ConditionLaunched, metav1.ConditionFalse, v1alpha1.FailureLaunch, cause.Error())
		l.Inventory.RequestRefresh(l.group)
	}
	l.setWaiting(v1alpha1.PhaseRequested, "the cloud to accept the launch")
	if l.Now().Sub(objects.LastTransition(l.request, objects.ConditionLaunched)) < min(objects.FailureBackoff, nodestate.BootTimeout(l.group)) {
		return fmt.Errorf("launch: %w", cause)
	}
	l.fail(v1alpha1.FailureLaunch, cause.Error(), objects.FailureBackoff)
	// Throttling, an outage and a broken network all end here. None says anything about the group's settings.
	l.request.Status.Failure.Temporary = true
	return nil
}

func (l *lifecycle) setLaunched(providerID string) {
	l.request.Status.ProviderID = providerID
	l.setCondition(objects.ConditionLaunched, metav1.ConditionTrue, "Launched", "")
	l.setWaiting(v1alpha1.PhaseLaunched, "the machine to register its node")
}
