package planner

import (
	"slices"

	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// An orphan is a node with a group's label and no NodeRequest, such as the Node of a machine that is long gone.
// Podtide cannot cordon or remove it, so any turn or room that a plan gave it would be taken for ever.

// findOrphans marks the orphans. In files a node needs no request, unless they are a dump that holds the group's requests.
func (s *state) findOrphans() {
	for _, g := range s.groups {
		dumped := slices.ContainsFunc(g.nodes, func(n *node) bool { return n.request != nil })
		for _, n := range g.nodes {
			n.orphan = n.request == nil && !g.Assumed && (!s.snapshot.FromFiles || (dumped && n.object.UID != ""))
			if n.orphan {
				g.orphans++
			}
			if n.orphan && n.stage == unready {
				g.staying--
			}
		}
	}
}

// isGone reports whether the node most likely has no machine. One that has is adopted, and is then no orphan.
func (n *node) isGone() bool { return n.orphan && (n.stage == unready || n.stage == leaving) }

func (n *node) orphanReason() plan.Reason {
	return because("no-node-request", "has the label of group %s but no NodeRequest, so Podtide leaves it alone; "+
		"delete the Node if its machine is gone, or remove the label", n.group.Name)
}
