package planner

import (
	"cmp"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/excerpt"
)

func (s *state) report() Plan {
	plan := &s.plan
	for _, n := range s.nodes {
		// A machine that is leaving is among the removals if it has a node.
		if n.stage != leaving || n.object != nil {
			plan.CostPerHour.After += n.price
		}
	}
	replacedBy := map[string][]int{}
	for _, n := range s.planned {
		if n.postponed {
			continue
		}
		for _, replaced := range n.replaces {
			replacedBy[replaced] = append(replacedBy[replaced], len(plan.Launch))
		}
		plan.Launch = append(plan.Launch, s.launch(n))
		plan.CostPerHour.After += n.price
	}
	for i := range plan.Remove {
		plan.Remove[i].ReplacedBy = replacedBy[plan.Remove[i].Node]
		plan.CostPerHour.After -= plan.Remove[i].PricePerHour
	}
	plan.CostPerHour = Cost{Before: rounded(plan.CostPerHour.Before), After: rounded(plan.CostPerHour.After)}
	for _, g := range s.groups {
		plan.Groups = append(plan.Groups, g.summary())
	}
	slices.SortFunc(plan.Remove, func(a, b Removal) int { return cmp.Compare(a.Node, b.Node) })
	slices.SortFunc(plan.Move, func(a, b Move) int { return cmp.Compare(a.Node, b.Node) })
	slices.SortFunc(plan.Keep, func(a, b Keep) int { return cmp.Compare(a.Node, b.Node) })
	slices.SortFunc(plan.Unschedulable, func(a, b Unschedulable) int { return cmp.Compare(a.Pod, b.Pod) })
	return *plan
}

func (s *state) launch(n *node) Launch {
	launch := Launch{
		Group:        n.group.Name,
		Machine:      n.offer.Machine,
		Zone:         n.offer.Zone,
		CapacityType: n.offer.CapacityType,
		PricePerHour: n.price,
		Pods:         []string{},
		Paused:       n.group.Spec.Paused || n.paused,
		Allocatable:  n.offer.Allocatable,
		Replaces:     n.replaces,
		NeedsZone:    s.needsZone(n),
	}
	if !launch.Paused {
		launch.Name = n.group.nextRequestName()
	}
	launch.PriceEstimated = n.offer.PriceEstimated
	spare := false
	for _, pod := range n.incoming() {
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
		launch.Reason = because("replacement", "replaces %s", excerpt.List(n.replaces))
	case len(launch.Pods) > 0:
		launch.Reason = because("pending-pods", "for %s", excerpt.List(launch.Pods))
	case spare:
		launch.Reason = because(codeSpare, "for the group's spare capacity")
	default:
		launch.Reason = because(codeMinSize, "the group is below its minSize of %d", n.group.Spec.MinSize)
	}
	return launch
}

func (g *group) summary() GroupSummary {
	summary := GroupSummary{Group: g.NodeGroup, Machines: len(g.nodes), Learned: storable(g.learned), Attempts: cmp.Or(g.attempts, g.Status.Attempts)}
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

// describeMachines runs before any decision, while the scratch cluster is still the real one.
func (s *state) describeMachines() []Machine {
	machines := []Machine{}
	for _, n := range s.nodes {
		if n.group == nil {
			continue
		}
		machine := Machine{
			Name: n.name(), Group: n.group.Name, Machine: n.bought.Machine, Zone: n.Labels[corev1.LabelTopologyZone], CapacityType: n.bought.CapacityType,
			PricePerHour: n.price, Pods: len(n.residents()), Requested: map[corev1.ResourceName]int{},
			State: [...]string{ready: StateReady, starting: StateStarting, unready: StateUnready, leaving: StateDraining}[n.stage],
		}
		if n.marks.Draining() {
			machine.State = StateDraining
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

// rounded drops the noise that sums of decimal prices gather.
func rounded(price float64) float64 { return math.Abs(math.Round(price*1e6) / 1e6) }
