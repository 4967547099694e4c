package planner

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// podSummary aggregates the requests and constraints of some pods, so that many launch options can be checked quickly.
type podSummary struct {
	requests    scheduling.Resources
	constraints map[*scheduling.NodeConstraints]int64
	// daemonSensitive are the pods whose inter-pod constraints involve a DaemonSet pod.
	daemonSensitive []*scheduling.Pod
	accelerated     bool
	// domainBound means that changing the pods' failure domain could affect some pod's constraints. dependsOnDomain means that
	// the pods themselves may fit only in certain domains.
	domainBound, dependsOnDomain bool
}

func (s *simulation) summaryOf(pods []*scheduling.Pod) podSummary {
	summary := podSummary{constraints: map[*scheduling.NodeConstraints]int64{}}
	for i, pod := range pods {
		if summary.requests == nil {
			summary.requests = make(scheduling.Resources, len(pod.Resources.Requests))
		}
		summary.requests.Add(pod.Resources.RequestsWith(pods[:i]), 1)
		summary.constraints[pod.NodeConstraints]++
		summary.accelerated = summary.accelerated || pod.Resources.Accelerators > 0
		summary.dependsOnDomain = summary.dependsOnDomain || pod.InterPod.DependsOnDomain()
		summary.domainBound = summary.domainBound || summary.dependsOnDomain || pod.InterPod.CountedInDomain()
		if s.interactsWithDaemons(pod) {
			summary.daemonSensitive = append(summary.daemonSensitive, pod)
		}
	}
	return summary
}

func (s *simulation) optionFits(o *launchOption, summary podSummary) bool {
	if !o.template.Free.Fits(summary.requests) || s.zoneInBackoff(o, summary) {
		return false
	}
	for constraints := range summary.constraints {
		if !constraints.Matches(o.template) {
			return false
		}
	}
	return !slices.ContainsFunc(summary.daemonSensitive, func(pod *scheduling.Pod) bool { return !s.cluster.FitsInterPodOnNode(pod, o.template) })
}

// canSwitchOption reports whether a planned node could use another launch option and still hold the pods.
func (s *simulation) canSwitchOption(n *node, o *launchOption, summary podSummary) bool {
	if !s.optionFits(o, summary) || (summary.domainBound && o.domain != n.option.domain) || s.compareTiers(o, n.option, summary) > 0 {
		return false
	}
	if o.group != n.group && n.group.plannedSize <= int(n.group.Spec.MinSize) {
		return false
	}
	n.option.usage.AddTo(s.limits, 1)
	defer n.option.usage.AddTo(s.limits, -1)
	return s.limits.allow(o)
}

// chooseCheapestOptions switches each planned node to the cheapest option that holds its pods. Ties go to the pods' preferred
// node affinity, and then to the zone with the fewest nodes.
func (s *simulation) chooseCheapestOptions(nodes []*node, scope launchScope) {
	inZone := map[string]int{}
	for _, n := range s.nodes {
		if n.acceptsPods() {
			inZone[n.Labels[corev1.LabelTopologyZone]]++
		}
	}
	for _, n := range nodes {
		summary := s.summaryOf(n.plannedPods())
		score := func(o *launchOption) (total int64) {
			for constraints, pods := range summary.constraints {
				total += constraints.Score(o.template) * pods
			}
			return total
		}
		best := n.option
		for _, o := range scope.options {
			if o.PricePerHour > best.PricePerHour {
				break
			}
			if o.template.Free.Fits(summary.requests) && s.canSwitchOption(n, o, summary) && cmp.Or(
				cmp.Compare(o.PricePerHour, best.PricePerHour),
				cmp.Compare(score(best), score(o)),
				cmp.Compare(inZone[o.Zone], inZone[best.Zone]),
			) < 0 {
				best = o
			}
		}
		if best != n.option {
			s.setOption(n, best)
		}
		inZone[best.Zone]++
	}
}
