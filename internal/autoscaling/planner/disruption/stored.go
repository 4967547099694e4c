package disruption

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
)

// Disruption is a command that has been committed, in this plan or an earlier one.
type Disruption struct {
	// Stored is nil for a Disruption that this plan begins.
	Stored *v1alpha1.Disruption
	Reason plan.Reason
	Phase  v1alpha1.DisruptionPhase
	// Nodes holds those that this plan still disrupts.
	Nodes, Replacements []*simulation.Node

	// lostReplacement names a replacement that has failed or been deleted.
	lostReplacement string
}

// readStored finds the Disruption that each node is in.
func (d *disruptor) readStored() {
	stored := slices.SortedFunc(slices.Values(d.Snapshot.Disruptions), func(a, b v1alpha1.Disruption) int { return cmp.Compare(a.Name, b.Name) })
	for i := range stored {
		object := &stored[i]
		var nodes []*simulation.Node
		for _, name := range object.Spec.Nodes {
			// A cloud may give a later machine the same node name.
			if n := d.ByName[name]; n != nil && d.begun[n] == nil && (object.CreationTimestamp.IsZero() || !object.CreationTimestamp.Before(&n.Object.CreationTimestamp)) {
				nodes = append(nodes, n)
			}
		}
		if object.Status.Phase == v1alpha1.DisruptionWaiting {
			if object.Spec.Reason == plan.CodeReplaced {
				d.waiting = append(d.waiting, nodes)
			}
			continue
		}
		disruption := &Disruption{Stored: object, Reason: plan.Reason{Code: object.Spec.Reason, Message: object.Spec.Message}, Phase: object.Status.Phase}
		for _, name := range object.Spec.Replacements {
			// If the NodeRequest was never created, another launch may have taken its name.
			if n := d.ByRequest[name]; n != nil && n.Stage != simulation.Terminating && sets.New(object.Spec.Nodes...).HasAny(n.Request.Spec.Replaces...) {
				disruption.Replacements = append(disruption.Replacements, n)
			} else {
				disruption.lostReplacement = name
			}
		}
		for _, n := range nodes {
			d.begun[n], d.turn[n] = disruption, len(d.turn)+1
		}
	}
	d.adoptUnstored()
}

// adoptUnstored makes a Disruption for each drain or replacement that is under way without one. That happens after an upgrade
// from a release that stored none, and if someone deletes the object.
func (d *disruptor) adoptUnstored() {
	for _, n := range d.Nodes {
		// Timestamps are rounded down to the second, and a node is marked just after its replacement is requested.
		const slack = 2 * time.Second
		replacements := lists.Filter(d.launchedFor[n], func(replacement *simulation.Node) bool {
			return !n.Marks.UnneededSince.IsZero() && n.Marks.UnneededSince.Before(replacement.Request.CreationTimestamp.Add(slack))
		})
		if d.begun[n] == nil && (n.Marks.Draining() || len(replacements) > 0) {
			d.begun[n] = &Disruption{Reason: plan.Because(n.Marks.For, "found under way"), Phase: v1alpha1.DisruptionLaunching, Replacements: replacements}
		}
	}
}

// findReplacements maps each node to the machines that were launched in its place.
func findReplacements(s *simulation.Simulation) map[*simulation.Node][]*simulation.Node {
	replacements := map[*simulation.Node][]*simulation.Node{}
	for _, replacement := range s.Nodes {
		if replacement.Request == nil || !replacement.AcceptsPods() {
			continue
		}
		for _, name := range replacement.Request.Spec.Replaces {
			if n := s.ByName[name]; n != nil && n.Group != nil {
				replacements[n] = append(replacements[n], replacement)
			}
		}
	}
	return replacements
}

// startingFor returns the machines that were launched in the node's place and can't take pods yet.
func (d *disruptor) startingFor(n *simulation.Node) []*simulation.Node {
	return lists.Filter(d.launchedFor[n], isStarting)
}

func isStarting(n *simulation.Node) bool { return n.Stage == simulation.Starting || n.AwaitsLabels }

// record adds a node to a Disruption of this plan. A Disruption that gets no node is deleted.
func (d *disruptor) record(disruption *Disruption, n *simulation.Node) {
	if d.DryRun || n.Request == nil {
		return
	}
	if len(disruption.Nodes) == 0 {
		d.disruptions = append(d.disruptions, disruption)
	}
	disruption.Nodes = append(disruption.Nodes, n)
}
