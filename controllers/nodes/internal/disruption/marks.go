package disruption

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// Mark writes a plan's marks to a node: whether it is unneeded, and whether it is cordoned for a drain.
func (c *Controller) Mark(ctx context.Context, change plan.MarkChange) error {
	if _, err := objects.Patch(ctx, c.Client, change.Node, change.Marks.WriteTo); err != nil {
		return fmt.Errorf("mark node %s: %w", change.Node.Name, err)
	}
	if eventType, reason := markEvent(plan.MarksOf(change.Node), change.Marks); reason != "" {
		ctrl.LoggerFrom(ctx).Info(reason, "node", change.Node.Name, "code", change.Reason.Code, "reason", change.Reason.Message)
		c.Recorder.Event(change.Node, eventType, reason, change.Reason.Code, change.Reason.Message)
	}
	return nil
}

// markEvent returns the Event for a change of marks, or "" if the change needs none.
func markEvent(before, after plan.Marks) (eventType, reason string) {
	switch {
	case after.Draining() && !before.Draining():
		return corev1.EventTypeNormal, "Draining"
	case before.Draining() && !after.Draining():
		if !after.KeptUntil.IsZero() {
			return corev1.EventTypeWarning, "Uncordoned"
		}
		return corev1.EventTypeNormal, "Uncordoned"
	case !after.UnneededSince.Equal(before.UnneededSince) && !after.UnneededSince.IsZero():
		return corev1.EventTypeNormal, "Unneeded"
	case after.UnneededSince.IsZero() && !before.UnneededSince.IsZero():
		return corev1.EventTypeNormal, "Kept"
	}
	return "", ""
}
