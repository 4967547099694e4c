package planner

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// findHomes returns the one node that is kept for Podtide's controllers, since nothing would bring a node back for them.
// There is one for each namespace, so that a pod which only wears their labels cannot stand in for them.
func (s *state) findHomes() map[*node]*scheduling.Pod {
	type host struct {
		*node
		pod *scheduling.Pod
	}
	leastLikelyToGo := func(a, b host) int {
		return cmp.Or(
			compareBools(a.stage != ready, b.stage != ready),
			compareBools(a.marks.Draining(), b.marks.Draining()),
			compareBools(saysUnready(a.pod.Pod), saysUnready(b.pod.Pod)),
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
	homes := map[*node]*scheduling.Pod{}
	for _, candidates := range hosts {
		// A broken node is no home, and must stay free to be repaired.
		if home := slices.MinFunc(candidates, leastLikelyToGo); home.stage == ready {
			if other := homes[home.node]; other == nil || home.pod.Key() < other.Key() {
				homes[home.node] = home.pod
			}
		}
	}
	return homes
}

func isController(pod *corev1.Pod) bool {
	return pod.Labels[v1alpha1.LabelComponent] == v1alpha1.ComponentControllers && pod.Labels[v1alpha1.LabelApp] == v1alpha1.App
}

func saysUnready(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status != corev1.ConditionTrue
	})
}
