package disruption

import (
	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

const codeGang = "gang"

// decideHeld keeps or releases a machine that is held for a gang, and reports whether it has. One that may not be terminated
// becomes a node like any other.
func (d *disruptor) decideHeld(n *simulation.Node) bool {
	hold, held := d.HoldOn(n)
	if hold.Release {
		if blocked := blockedByCloud(n.Group); blocked != nil {
			hold.Release, hold.Reason = false, *blocked
		}
	}
	switch {
	case !held:
		return false
	//chaos:guard part of a gang is released
	case !hold.Release:
		if n.Object != nil {
			d.keepMarked(n, hold.Reason, plan.Marks{HeldFor: hold.Gang})
		}
		return true
	case atMinSize(n.Group), len(n.ReschedulablePods()) > 0, n.Object != nil && nodestate.NodeProtection(n.Object) != "":
		return false
	}
	n.Group.PlannedSize--
	d.Plan.Release = append(d.Plan.Release, plan.Release{Request: n.Request, Reason: hold.Reason})
	d.Plan.Remove = append(d.Plan.Remove, plan.Removal{Node: n.MachineName(), Reason: hold.Reason, Group: n.Group.Name, PricePerHour: n.Price})
	return true
}

// forGang keeps a gang's pod from being evicted, since the others could not go on without it.
func (b *blockers) forGang(pod *scheduling.Pod, n *simulation.Node) *plan.Reason {
	if gang := b.gangOf(pod); gang != "" && !pastDeadline(b.Simulation, n) {
		return new(plan.Because(codeGang, "pod %s is part of %s, whose pods are not moved one at a time", pod.Key(), gang))
	}
	return nil
}

// placeOnOwnType takes the pods of a drained node. It puts those that prefer the node's machine type on other nodes of that type,
// if it may, and then on new ones. It returns the rest, in placement order.
func (d *disruptor) placeOnOwnType(n *simulation.Node, pods []*scheduling.Pod, options []*simulation.LaunchOption, useNodes bool) (left []*scheduling.Pod) {
	typed, left := lists.Partition(pods, d.PrefersOwnType)
	if len(typed) == 0 {
		return pods
	}
	if useNodes {
		typed = simulation.PlaceWith(typed, d.targets.Candidates, func(pod *scheduling.Pod, to *simulation.Node) bool {
			return to.Offering.Machine == n.Offering.Machine && d.tryMove(pod, to)
		})
	}
	options = lists.Filter(options, func(o *simulation.LaunchOption) bool { return o.Machine == n.Offering.Machine })
	_, typed = d.provisionReplacements(nil, typed, options)
	left = append(left, typed...)
	simulation.SortForPlacement(left)
	return left
}
