package planner

import (
	"slices"

	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// An orphan is a Node with a group's label and no NodeRequest, such as the Node of a machine that is long gone. Podtide cannot
// cordon or remove it, so it must never use up a disruption budget, a repair slot or other nodes' capacity.

// findOrphans marks the orphans. A Node from a file needs no NodeRequest, unless the file is a cluster dump that includes the
// group's NodeRequests.
func (s *simulation) findOrphans() {
	for _, g := range s.groups {
		dumped := slices.ContainsFunc(g.nodes, func(n *node) bool { return n.request != nil })
		for _, n := range g.nodes {
			n.orphan = n.request == nil && !g.Assumed && (!s.snapshot.FromFiles || (dumped && n.object.UID != ""))
			if n.orphan {
				g.orphans++
			}
			if n.orphan && n.stage == unready {
				g.plannedSize--
			}
		}
	}
}

// isGone reports whether the node's machine most likely no longer exists. If it did, Podtide would have adopted it.
func (n *node) isGone() bool { return n.orphan && (n.stage == unready || n.stage == terminating) }

func (n *node) orphanReason() plan.Reason {
	return because("no-node-request", "has the label of group %s but no NodeRequest, so Podtide leaves it alone; "+
		"delete the Node if its machine is gone, or remove the label", n.group.Name)
}
