package lifecycle

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
)

// resetFutureTimes handles a clock that was set back. Otherwise every timeout would last until the clock had caught up.
func resetFutureTimes(status *v1alpha1.NodeRequestStatus, now time.Time) {
	for i := range status.Conditions {
		if at := &status.Conditions[i].LastTransitionTime; at.After(now) {
			at.Time = now
		}
	}
	if failure := status.Failure; failure != nil && failure.SetAsideUntil.Sub(now) > objects.BootTimeoutBackoff {
		failure.SetAsideUntil.Time = now.Add(objects.FailureBackoff)
	}
}

func (l *lifecycle) setCondition(conditionType string, status metav1.ConditionStatus, reason, message string) {
	objects.SetRequestCondition(l.request, conditionType, status, reason, message, l.Now())
}

func (l *lifecycle) setNotReady(reason, message string) {
	l.setCondition(v1alpha1.ConditionReady, metav1.ConditionFalse, reason, message)
}

// setWaiting sets a phase other than Ready, and says what the request is waiting for.
func (l *lifecycle) setWaiting(phase v1alpha1.Phase, waitingFor string) {
	l.request.Status.Phase = phase
	l.setNotReady(string(phase), "waiting for "+waitingFor)
}

func (l *lifecycle) fail(reason, message string, backoff time.Duration) {
	objects.SetFailure(l.request, reason, message, backoff, l.Now())
}

func (l *lifecycle) patchStatus(ctx context.Context, stored *v1alpha1.NodeRequestStatus) error {
	if err := objects.PatchRequestStatus(ctx, l.Client, l.Recorder, l.group, l.request, stored); err != nil {
		return err
	}
	if l.request.Status.Phase == v1alpha1.PhaseReady && stored.Phase != v1alpha1.PhaseReady {
		l.recordReady(ctx, stored.Phase)
	}
	return nil
}

func (l *lifecycle) recordReady(ctx context.Context, previous v1alpha1.Phase) {
	// Adopted machines and nodes that were ready before would distort the start-up time.
	if l.request.Spec.AdoptedProviderID == "" && previous != v1alpha1.PhaseDraining {
		objects.NodeStartSeconds.WithLabelValues(l.request.Spec.Group).Observe(l.Now().Sub(l.request.CreationTimestamp.Time).Seconds())
	}
	ctrl.LoggerFrom(ctx).Info("Node is ready", "node", l.request.Status.NodeName)
	l.Recorder.Event(l.request, corev1.EventTypeNormal, "Ready", "Launch", "node "+l.request.Status.NodeName+" is ready for pods")
}
