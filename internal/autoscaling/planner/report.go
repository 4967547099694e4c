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

func (s *state) report() plan.Plan {
	planned := &s.plan
	for _, n := range s.nodes {
		// A machine that is leaving is among the removals if it has a node.
		if n.stage != leaving || n.object != nil {
			planned.CostPerHour.After += n.price
		}
	}
	replacedBy := map[string][]int{}
	for _, n := range s.planned {
		if n.postponed {
			continue
		}
		for _, replaced := range n.replaces {
			replacedBy[replaced] = append(replacedBy[replaced], len(planned.Launch))
		}
		planned.Launch = append(planned.Launch, s.launch(n))
		planned.CostPerHour.After += n.price
	}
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

func (s *state) launch(n *node) plan.Launch {
	launch := plan.Launch{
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
	summary := plan.GroupSummary{Group: g.NodeGroup, Machines: len(g.nodes), Learned: storable(g.learned), Attempts: cmp.Or(g.attempts, g.Status.Attempts)}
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
func (s *state) describeMachines() []plan.Machine {
	machines := []plan.Machine{}
	for _, n := range s.nodes {
		if n.group == nil {
			continue
		}
		machine := plan.Machine{
			Name: n.name(), Group: n.group.Name, Machine: n.bought.Machine, Zone: n.Labels[corev1.LabelTopologyZone], CapacityType: n.bought.CapacityType,
			PricePerHour: n.price, Pods: len(n.residents()), Requested: map[corev1.ResourceName]int{},
			State: [...]string{ready: plan.StateReady, starting: plan.StateStarting, unready: plan.StateUnready, leaving: plan.StateDraining}[n.stage],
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

// rounded drops the noise that sums of decimal prices gather.
func rounded(price float64) float64 { return math.Abs(math.Round(price*1e6) / 1e6) }
