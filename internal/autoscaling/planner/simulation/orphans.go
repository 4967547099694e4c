package simulation

import "slices"

// An orphan is a Node with a group's label and no NodeRequest, such as the Node of a machine that is long gone. Podtide cannot
// cordon or remove it, so it must never use up a disruption budget, a repair slot or other nodes' capacity.

// findOrphans marks the orphans. A Node from a file needs no NodeRequest, unless the file is a cluster dump that includes the
// group's NodeRequests.
func (s *Simulation) findOrphans() {
	for _, g := range s.Groups {
		dumped := slices.ContainsFunc(g.Nodes, func(n *Node) bool { return n.Request != nil })
		for _, n := range g.Nodes {
			n.Orphan = n.Request == nil && !g.Assumed && (!s.Snapshot.FromFiles || (dumped && n.Object.UID != ""))
			if n.Orphan {
				g.Orphans++
			}
			if n.Orphan && n.Stage == Unready {
				g.PlannedSize--
			}
		}
	}
}

// IsGone reports whether the node's machine most likely no longer exists. If it did, Podtide would have adopted it.
func (n *Node) IsGone() bool { return n.Orphan && (n.Stage == Unready || n.Stage == Terminating) }
