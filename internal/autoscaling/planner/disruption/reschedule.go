package disruption

import (
	"slices"

	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// isTarget reports whether running pods may be moved to the node. On one that has expired or is being replaced, they would
// soon be evicted again.
func (d *disruptor) isTarget(n *simulation.Node) bool {
	return n.Stage == simulation.Ready && !n.AwaitsLabels && n.Marks.HeldFor == "" && !expired(d.Simulation, n) && d.begun[n] == nil && !d.unsuitable.Has(n)
}

// holdForUpcoming gives free capacity to the pods that a Schedule will soon wake, which keeps it from being removed.
func (d *disruptor) holdForUpcoming() {
	simulation.SortForPlacement(d.Upcoming)
	d.Upcoming = d.reschedule(d.Upcoming)
}

// reserveForTerminating reserves capacity for the pods that are being evicted from terminating machines.
func (d *disruptor) reserveForTerminating() {
	for _, n := range d.Nodes {
		if n.Stage != simulation.Terminating || n.Object == nil || n.Paused != d.DryRun {
			continue
		}
		pods := n.ReschedulablePods()
		d.UnbindAll(pods, n)
		simulation.SortForPlacement(pods)
		d.moveTo(d.startingFor(n), pods)
	}
}

// neededForPods returns a reason to keep the node if this plan places pods on it, other than spare placeholders.
func neededForPods(n *simulation.Node) *plan.Reason {
	for _, pod := range n.PlannedPods() {
		switch {
		case pod.Demand == scheduling.DemandSpare:
		case pod.Demand == scheduling.DemandUpcoming:
			return new(plan.Because("awaits-pods", "is needed soon, when a Schedule wakes pods in namespace %s", pod.Namespace))
		case pod.Spec.NodeName == "":
			return new(plan.Because("awaits-pods", "is needed for the pending pod %s", pod.Key()))
		default:
			return new(plan.Because("awaits-pods", "is needed for the pods that are moving from node %s", pod.Spec.NodeName))
		}
	}
	return nil
}

// simulateDrain marks the node as disrupted, unbinds its pods, and returns them in placement order. The node stays in the
// simulated cluster, because the scheduler still counts a draining node in topology spread.
func (d *disruptor) simulateDrain(n *simulation.Node) []*scheduling.Pod {
	scheduling.SetUndoable(d.Cluster, &n.Disrupted, true)
	d.AddToPlannedSize(n.Group, -1)
	pods := append(n.ReschedulablePods(), n.PlannedPods()...)
	d.UnbindAll(pods, n)
	simulation.SortForPlacement(pods)
	return pods
}

// reschedule binds pods to other ready nodes, and returns those that fit on none.
func (d *disruptor) reschedule(pods []*scheduling.Pod) (left []*scheduling.Pod) {
	return simulation.PlaceWith(pods, d.targets.Candidates, d.tryMove)
}

func (d *disruptor) tryMove(pod *scheduling.Pod, to *simulation.Node) bool {
	return !to.Disrupted && !wouldOverload(to, pod) && d.TryBind(pod, to)
}

// moveTo places pods that are being evicted: where capacity is reserved for them, else on the replacements, else anywhere.
func (d *disruptor) moveTo(replacements []*simulation.Node, pods []*scheduling.Pod) (left []*scheduling.Pod) {
	replacements = lists.Filter(replacements, (*simulation.Node).AcceptsPods)
	pods = d.PlaceAsReserved(pods, func(pod *scheduling.Pod, to *simulation.Node) bool {
		return slices.Contains(replacements, to) || (d.isTarget(to) && !wouldOverload(to, pod))
	})
	// A pod that was planned for a gap on another node must not take the place of one that the replacement was launched for.
	return d.Place(d.reschedule(d.PlaceAsRequested(pods, replacements)), replacements)
}
