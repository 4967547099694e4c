package scaling

import (
	"context"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// disruptions counts from a watch, because an evicted pod can be gone before the next poll.
type disruptions struct{ evicted, preempted atomic.Int64 }

// Evicted is how many pods have been evicted so far. It leaves out finished pods and those of DaemonSets.
func (c *Cluster) Evicted() int { return int(c.disruptions.evicted.Load()) }

// Preempted is how many pods a scheduler has preempted so far.
func (c *Cluster) Preempted() int { return int(c.disruptions.preempted.Load()) }

func (d *disruptions) watch(ctx context.Context, cached cache.Cache) error {
	informer, err := cached.GetInformer(ctx, &corev1.Pod{})
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{UpdateFunc: func(before, after any) {
		d.count(before.(*corev1.Pod), after.(*corev1.Pod))
	}})
	return err
}

func (d *disruptions) count(before, after *corev1.Pod) {
	if disruptedFor(before) != "" || podutil.IsFinished(before) || podutil.IsOwnedByDaemonSet(before) {
		return
	}
	switch disruptedFor(after) {
	case "EvictionByEvictionAPI":
		d.evicted.Add(1)
	case corev1.PodReasonPreemptionByScheduler:
		d.preempted.Add(1)
	}
}

func disruptedFor(pod *corev1.Pod) (reason string) {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.DisruptionTarget && condition.Status == corev1.ConditionTrue {
			return condition.Reason
		}
	}
	return ""
}
