package planner

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// findControllerNodes picks a node to keep for Podtide's own controllers, since nothing would launch one if they were all
// pending. It picks one per namespace, so that a pod elsewhere with the same labels cannot be mistaken for them.
func (s *simulation) findControllerNodes() map[*node]*scheduling.Pod {
	type host struct {
		*node
		pod *scheduling.Pod
	}
	bySafestFirst := func(a, b host) int {
		return cmp.Or(
			compareBools(a.stage != ready, b.stage != ready),
			compareBools(a.marks.Draining(), b.marks.Draining()),
			compareBools(isPodUnready(a.pod.Pod), isPodUnready(b.pod.Pod)),
			compareBools(a.group != nil, b.group != nil),
			compareBools(a.group != nil && s.expired(a.node), b.group != nil && s.expired(b.node)),
			compareBools(!a.marks.UnneededSince.IsZero(), !b.marks.UnneededSince.IsZero()),
			cmp.Compare(b.Usage(), a.Usage()),
		)
	}
	hosts := map[string][]host{}
	for _, n := range s.nodes {
		if n.object == nil {
			continue
		}
		for _, pod := range n.Pods {
			if isController(pod.Pod) && n.runs(pod) && pod.DeletionTimestamp == nil {
				hosts[pod.Namespace] = append(hosts[pod.Namespace], host{n, pod})
			}
		}
	}
	controllerNodes := map[*node]*scheduling.Pod{}
	for _, candidates := range hosts {
		// A node that is not Ready is never picked, so that it can still be repaired.
		if best := slices.MinFunc(candidates, bySafestFirst); best.stage == ready {
			if other := controllerNodes[best.node]; other == nil || best.pod.Key() < other.Key() {
				controllerNodes[best.node] = best.pod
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
