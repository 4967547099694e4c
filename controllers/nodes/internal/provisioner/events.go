package provisioner

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	"github.com/podtide/podtide/internal/text"
)

// maxEventsPerPlan limits each kind of Event, because the recorder drops Events when it is flooded. Later plans send the rest.
const maxEventsPerPlan = 100

func (c *Controller) reportLaunch(ctx context.Context, request *v1alpha1.NodeRequest, launch plan.Launch, pending map[string]*corev1.Pod) {
	// Only the first few pods get an Event. The request lists them all.
	const maxPodEvents = 10
	what := launch.Machine
	if launch.Zone != "" {
		what += " in " + launch.Zone
	}
	objects.Launches.WithLabelValues(launch.Group, launch.Code).Inc()
	ctrl.LoggerFrom(ctx).Info("Requested a machine", "request", request.Name, "machine", launch.Machine, "zone", launch.Zone, "pricePerHour", launch.PricePerHour, "reason", launch.Message)
	c.Recorder.Event(request, corev1.EventTypeNormal, "Requested", "Launch", fmt.Sprintf("%s at %s an hour: %s", what, text.Money(launch.PricePerHour), launch.Message))
	for _, key := range launch.Pods[:min(len(launch.Pods), maxPodEvents)] {
		if pod := pending[key]; pod != nil {
			c.Recorder.Event(pod, corev1.EventTypeNormal, "NodeRequested", request.Name, fmt.Sprintf("NodeRequest %s launches a %s from group %s", request.Name, what, launch.Group))
		}
	}
}

type reportedMessage struct {
	message string
	at      time.Time
}

// reportUnschedulable records an Event on each pod that no new node would help. It repeats one only if the message has
// changed, or before the last Event expires, which is after an hour by default.
func (c *Controller) reportUnschedulable(pods []plan.Unschedulable) {
	const repeatAfter = 30 * time.Minute
	reported, sent := make(map[types.UID]reportedMessage, len(pods)), 0
	for _, pod := range pods {
		if pod.Demand != scheduling.DemandPod {
			continue
		}
		last := c.reportedUnschedulable[pod.Object.UID]
		if (last.message != pod.Message || c.Now().Sub(last.at) > repeatAfter) && sent < maxEventsPerPlan {
			c.Recorder.Event(pod.Object, corev1.EventTypeWarning, "NoNodeWouldHelp", pod.Code, pod.Message)
			last = reportedMessage{message: pod.Message, at: c.Now()}
			sent++
		}
		reported[pod.Object.UID] = last
	}
	c.reportedUnschedulable = reported
}

// reportShortfalls records an Event for each shortfall that the previous plan did not have.
func (c *Controller) reportShortfalls(shortfalls []plan.Shortfall, groups map[string]*v1alpha1.NodeGroup) {
	reported := map[plan.Shortfall]bool{}
	for _, shortfall := range shortfalls {
		if reported[shortfall] = true; !c.reportedShortfalls[shortfall] {
			c.Recorder.Event(groups[shortfall.Group], corev1.EventTypeWarning, "FallsShort", shortfall.Code, shortfall.Message)
		}
	}
	c.reportedShortfalls = reported
}
