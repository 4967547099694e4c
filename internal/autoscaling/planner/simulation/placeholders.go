package simulation

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// placeholders returns the snapshot's placeholders, and those for each group's spare capacity.
func (s *Simulation) placeholders() (pods []*corev1.Pod, demands []scheduling.Demand) {
	for _, p := range slices.SortedFunc(slices.Values(s.Snapshot.Placeholders), func(a, b plan.Placeholder) int { return compareNames(a.Pod, b.Pod) }) {
		pods, demands = append(pods, p.Pod), append(demands, p.Demand)
	}
	for _, g := range s.Groups {
		if g.Spec.Spare == nil {
			continue
		}
		spec := corev1.PodSpec{
			NodeSelector: map[string]string{v1alpha1.LabelNodeGroup: g.Name},
			Containers:   []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: g.Spec.Spare.Requests}}},
		}
		for _, taint := range offering.Taints(g.Spec.Taints) {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists})
		}
		for i := range g.Spec.Spare.Pods {
			pod := &corev1.Pod{Spec: spec}
			pod.Name = fmt.Sprint(g.Name, "-spare-", i)
			pods, demands = append(pods, pod), append(demands, scheduling.DemandSpare)
		}
	}
	return pods, demands
}

func (s *Simulation) addPlaceholder(pod *scheduling.Pod, demand scheduling.Demand) {
	switch pod.Demand = demand; demand {
	case scheduling.DemandSpare:
		s.Spare = append(s.Spare, pod)
	case scheduling.DemandUpcoming:
		s.Upcoming = append(s.Upcoming, pod)
	default:
		s.Pending = append(s.Pending, pod)
	}
}
