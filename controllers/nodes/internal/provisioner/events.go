package nodes

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/forecast/warmup"
	"github.com/podtide/podtide/internal/text"
)

// event cuts its note to the 1 KiB that the API server accepts. Events that differ only
// in their notes are folded into one, so the action must tell them apart.
func (e *edges) event(object runtime.Object, eventType, reason, action, note string) {
	const longestNote = 1024
	if warmup.IsPlaceholder(object) {
		return
	}
	e.events.Eventf(object, nil, eventType, reason, action, "%s", text.Truncate(note, longestNote))
}

func (e *edges) recordLaunch(ctx context.Context, request *v1alpha1.NodeRequest, launch plan.Launch, pending map[string]*corev1.Pod) {
	// The recorder drops Events when flooded, and the request lists all its pods anyway.
	const podsTold = 10
	what := launch.Machine
	if launch.Zone != "" {
		what += " in " + launch.Zone
	}
	launchesCounter.WithLabelValues(launch.Group, launch.Code).Inc()
	ctrl.LoggerFrom(ctx).Info("Requested a machine", "request", request.Name, "machine", launch.Machine, "zone", launch.Zone, "pricePerHour", launch.PricePerHour, "reason", launch.Message)
	e.event(request, corev1.EventTypeNormal, "Requested", "Launch", fmt.Sprintf("%s at %v an hour: %s", what, launch.PricePerHour, launch.Message))
	for _, key := range launch.Pods[:min(len(launch.Pods), podsTold)] {
		if pod := pending[key]; pod != nil {
			e.event(pod, corev1.EventTypeNormal, "NodeRequested", request.Name, fmt.Sprintf("NodeRequest %s brings a %s from group %s", request.Name, what, launch.Group))
		}
	}
}

func (e *edges) recordMarks(ctx context.Context, change plan.MarkChange) {
	before, after := plan.MarksOf(change.Node), change.Marks
	eventType, reason := corev1.EventTypeNormal, ""
	switch {
	case after.Draining() && !before.Draining():
		reason = "Draining"
	case before.Draining() && !after.Draining():
		reason = "Uncordoned"
		if !after.KeptUntil.IsZero() {
			eventType = corev1.EventTypeWarning
		}
	case !after.UnneededSince.Equal(before.UnneededSince) && !after.UnneededSince.IsZero():
		reason = "Unneeded"
	case after.UnneededSince.IsZero() && !before.UnneededSince.IsZero():
		reason = "Kept"
	default:
		return
	}
	ctrl.LoggerFrom(ctx).Info(reason, "node", change.Node.Name, "code", change.Reason.Code, "reason", change.Reason.Message)
	e.event(change.Node, eventType, reason, change.Reason.Code, change.Reason.Message)
}

func (e *edges) recordEviction(pod *corev1.Pod, node *corev1.Node) {
	evictionsCounter.Inc()
	e.event(pod, corev1.EventTypeNormal, "Evicted", "Drain", fmt.Sprintf("evicted from node %s: %s", node.Name, plan.MarksOf(node).For))
}

func (e *edges) recordRemoval(ctx context.Context, group *v1alpha1.NodeGroup, node *corev1.Node) {
	code := cmp.Or(plan.MarksOf(node).For, plan.CodeDeleted)
	removalsCounter.WithLabelValues(group.Name, code).Inc()
	ctrl.LoggerFrom(ctx).Info("Removed a node", "node", node.Name, "code", code)
	e.event(group, corev1.EventTypeNormal, "Removed", "Remove "+node.Name, fmt.Sprintf("ended the machine of node %s: %s", node.Name, code))
}

// refusals remembers what each unschedulable pod was last told, so that it hears again only when that changes or has expired.
type refusals struct {
	told map[types.UID]telling
}

type telling struct {
	message string
	at      time.Time
}

func (r *refusals) report(e *edges, pods []plan.Unschedulable) {
	const (
		perPlan = 100
		// Events are kept for an hour by default.
		repeatAfter = 30 * time.Minute
	)
	told, sent := make(map[types.UID]telling, len(pods)), 0
	for _, pod := range pods {
		last := r.told[pod.Object.UID]
		if (last.message != pod.Message || e.now().Sub(last.at) > repeatAfter) && sent < perPlan {
			e.event(pod.Object, corev1.EventTypeWarning, "NoNodeWouldHelp", pod.Code, pod.Message)
			last = telling{message: pod.Message, at: e.now()}
			sent++
		}
		told[pod.Object.UID] = last
	}
	r.told = told
}
