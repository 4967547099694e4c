package disruption

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// findControllerNodes picks a node to keep for Podtide's own controllers, since nothing would launch one if they were all
// pending. It picks one per namespace, so that a pod elsewhere with the same labels cannot be mistaken for them.
func findControllerNodes(s *simulation.Simulation) map[*simulation.Node]*scheduling.Pod {
	type host struct {
		*simulation.Node
		pod *scheduling.Pod
	}
	bySafestFirst := func(a, b host) int {
		return cmp.Or(
			lists.CompareBools(a.Stage != simulation.Ready, b.Stage != simulation.Ready),
			lists.CompareBools(a.Marks.Draining(), b.Marks.Draining()),
			lists.CompareBools(isPodUnready(a.pod.Pod), isPodUnready(b.pod.Pod)),
			lists.CompareBools(a.Group != nil, b.Group != nil),
			lists.CompareBools(a.Group != nil && expired(s, a.Node), b.Group != nil && expired(s, b.Node)),
			lists.CompareBools(!a.Marks.UnneededSince.IsZero(), !b.Marks.UnneededSince.IsZero()),
			cmp.Compare(b.Usage(), a.Usage()),
		)
	}
	hosts := map[string][]host{}
	for _, n := range s.Nodes {
		if n.Object == nil {
			continue
		}
		for _, pod := range n.Pods {
			if isController(pod.Pod) && n.Runs(pod) && pod.DeletionTimestamp == nil {
				hosts[pod.Namespace] = append(hosts[pod.Namespace], host{n, pod})
			}
		}
	}
	controllerNodes := map[*simulation.Node]*scheduling.Pod{}
	for _, candidates := range hosts {
		// A node that is not Ready is never picked, so that it can still be repaired.
		if best := slices.MinFunc(candidates, bySafestFirst); best.Stage == simulation.Ready {
			if other := controllerNodes[best.Node]; other == nil || best.pod.Key() < other.Key() {
				controllerNodes[best.Node] = best.pod
			}
		}
	}
	return controllerNodes
}

func isController(pod *corev1.Pod) bool {
	return pod.Labels[v1alpha1.LabelComponent] == v1alpha1.ComponentControllers && pod.Labels[v1alpha1.LabelApp] == v1alpha1.App
}

func isPodUnready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue
	})
}
