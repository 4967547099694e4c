package planner

import (
	"cmp"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/text"
)

func (s *simulation) report() plan.Plan {
	planned := &s.plan
	for _, n := range s.nodes {
		// A terminating machine that still has a Node is listed in Remove, so its price is subtracted below.
		if n.stage != terminating || n.object != nil {
			planned.CostPerHour.After += n.price
		}
	}
	replacedBy := map[string][]int{}
	_, launched := partition(s.planned, func(n *node) bool { return n.postponed })
	for _, n := range launched {
		for _, replaced := range n.replaces {
			replacedBy[replaced] = append(replacedBy[replaced], len(planned.Launch))
		}
		planned.Launch = append(planned.Launch, s.launch(n))
		planned.CostPerHour.After += n.price
	}
	s.reportPlacements(launched)
	for i := range planned.Remove {
		planned.Remove[i].ReplacedBy = replacedBy[planned.Remove[i].Node]
		planned.CostPerHour.After -= planned.Remove[i].PricePerHour
	}
	planned.CostPerHour = plan.Cost{Before: rounded(planned.CostPerHour.Before), After: rounded(planned.CostPerHour.After)}
	for _, g := range s.groups {
		planned.Groups = append(planned.Groups, g.summary())
	}
	slices.SortFunc(planned.Remove, func(a, b plan.Removal) int { return cmp.Compare(a.Node, b.Node) })
	slices.SortFunc(planned.Move, func(a, b plan.Move) int { return cmp.Compare(a.Node, b.Node) })
	slices.SortFunc(planned.Keep, func(a, b plan.Keep) int { return cmp.Compare(a.Node, b.Node) })
	slices.SortFunc(planned.Unschedulable, func(a, b plan.Unschedulable) int { return cmp.Compare(a.Pod, b.Pod) })
	return *planned
}

func (s *simulation) launch(n *node) plan.Launch {
	launch := plan.Launch{
		Group:        n.group.Name,
		Machine:      n.option.Machine,
		Zone:         n.option.Zone,
		CapacityType: n.option.CapacityType,
		PricePerHour: n.price,
		Pods:         []string{},
		Paused:       n.group.Spec.Paused || n.paused,
		Allocatable:  n.option.Allocatable,
		Replaces:     n.replaces,
		NeedsZone:    s.needsZone(n),
	}
	if !launch.Paused {
		launch.Name = n.group.nextRequestName()
	}
	launch.PriceEstimated = n.option.PriceEstimated
	spare := false
	for _, pod := range n.plannedPods() {
		launch.Workloads = append(launch.Workloads, workloadOf(pod))
		if isSpare(pod) {
			spare = true
		} else {
			launch.Pods = append(launch.Pods, pod.Key())
		}
	}
	slices.Sort(launch.Pods)
	slices.Sort(launch.Workloads)
	launch.Workloads = slices.Compact(launch.Workloads)
	switch {
	case len(n.replaces) > 0:
		launch.Reason = because("replacement", "replaces %s", text.List(n.replaces))
	case len(launch.Pods) > 0:
		launch.Reason = because("pending-pods", "for %s", text.List(launch.Pods))
	case spare:
		launch.Reason = because(codeSpare, "for the group's spare capacity")
	default:
		launch.Reason = because(codeMinSize, "the group is below its minSize of %d", n.group.Spec.MinSize)
	}
	return launch
}

func (g *group) summary() plan.GroupSummary {
	summary := plan.GroupSummary{Group: g.NodeGroup, Machines: len(g.nodes), Learned: truncateForStatus(g.observations), Attempts: cmp.Or(g.attempts, g.Status.Attempts)}
	summary.Launches, summary.Backoffs, summary.BackingOff = g.launches, g.backoffs, g.backingOff
	for _, n := range g.nodes {
		summary.CostPerHour += n.price
		if n.stage == ready {
			summary.ReadyNodes++
		}
	}
	summary.CostPerHour = rounded(summary.CostPerHour)
	return summary
}

// describeMachines must run before any decision, while the simulated cluster still matches the real one.
func (s *simulation) describeMachines() []plan.Machine {
	machines := []plan.Machine{}
	for _, n := range s.nodes {
		if n.group == nil {
			continue
		}
		machine := plan.Machine{
			Name: n.name(), Group: n.group.Name, Machine: n.offering.Machine, Zone: n.Labels[corev1.LabelTopologyZone], CapacityType: n.offering.CapacityType,
			PricePerHour: n.price, Pods: len(n.reschedulablePods()), Requested: map[corev1.ResourceName]int{},
			State: [...]string{ready: plan.StateReady, starting: plan.StateStarting, unready: plan.StateUnready, terminating: plan.StateDraining}[n.stage],
		}
		if n.marks.Draining() {
			machine.State = plan.StateDraining
		}
		for i, allocatable := range n.Allocatable {
			if name := s.cluster.ResourceName(i); allocatable > 0 && !strings.HasPrefix(string(name), corev1.ResourceAttachableVolumesPrefix) {
				machine.Requested[name] = int(math.Round(100 * float64(allocatable-n.Free[i]) / float64(allocatable)))
			}
		}
		machines = append(machines, machine)
	}
	return machines
}

// rounded removes the floating-point error from a sum of prices.
func rounded(price float64) float64 { return math.Abs(math.Round(price*1e6) / 1e6) }
