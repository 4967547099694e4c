package simulation

import (
	"iter"

	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
)

// Passes yields the groups that are active, and then those that are paused.
//
// The second pass is a dry run: it decides as the first does, from the pods and capacity that the first leaves, and its
// decisions are only reported. So a paused group never takes a pod from an active one, or holds up a real disruption.
func (s *Simulation) Passes() iter.Seq[[]*Group] {
	return func(yield func([]*Group) bool) {
		defer func() { s.DryRun = false }()
		paused, active := lists.Partition(s.Groups, func(g *Group) bool { return g.Spec.Paused })
		for pass, groups := range [][]*Group{active, paused} {
			if s.DryRun = pass > 0; len(groups) > 0 && !yield(groups) {
				return
			}
		}
	}
}

// InPass reports whether the current pass decides on the group's nodes.
func (s *Simulation) InPass(g *Group) bool { return g.Spec.Paused == s.DryRun }

// SkipsWaits reports whether waiting periods count as over. They do in a dry run, whose nodes get no marks to count from.
func (s *Simulation) SkipsWaits() bool { return s.DryRun || s.Snapshot.FromFiles }

// CanLaunch reports whether the current pass may use the option, if the limits allow it.
func (s *Simulation) CanLaunch(o *LaunchOption) bool {
	return o.Failure == nil && (s.DryRun || !o.Group.Spec.Paused)
}

// IsPausedLaunch reports whether the node is a machine that only a dry run launches.
func (n *Node) IsPausedLaunch() bool { return n.Stage == Planned && n.Paused }
