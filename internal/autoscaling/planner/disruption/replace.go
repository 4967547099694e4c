package disruption

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner/provisioning"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	"github.com/podtide/podtide/internal/text"
)

// provisionReplacements plans machines for the pods of disrupted nodes, and to keep the nodes' groups at minSize.
func (d *disruptor) provisionReplacements(nodes []*simulation.Node, pods []*scheduling.Pod, options []*simulation.LaunchOption) (replacements []*simulation.Node, left []*scheduling.Pod) {
	scope := provisioning.LaunchScope{Options: options, MaxSteps: provisioning.ReplacementSteps, FirstLaunch: len(d.Planned)}
	left = d.ProvisionFor(pods, scope, nil)
	for _, n := range nodes {
		d.ProvisionMinSize(n.Group)
	}
	d.ChooseCheapestOptions(d.Planned[scope.FirstLaunch:], scope)
	return d.Planned[scope.FirstLaunch:], left
}

// replaceNode finds room for the pods of one drained node: on other nodes if useNodes is set, and then on new machines.
func (d *disruptor) replaceNode(n *simulation.Node, pods []*scheduling.Pod, options []*simulation.LaunchOption, useNodes bool) (replacements []*simulation.Node, left []*scheduling.Pod) {
	from := len(d.Planned)
	if pods = d.placeOnOwnType(n, pods, options, useNodes); useNodes {
		pods = d.reschedule(pods)
	}
	_, left = d.provisionReplacements([]*simulation.Node{n}, d.Place(pods, d.Planned[from:]), options)
	return d.Planned[from:], left
}

// launchInPlaceOf plans machines for the pods of a node that goes whether or not they all find a place.
func (d *disruptor) launchInPlaceOf(n *simulation.Node, pods []*scheduling.Pod) {
	replacements, _ := d.replaceNode(n, pods, d.AvailableOptions(), true)
	for _, replacement := range replacements {
		replacement.Replaces = []string{n.Name}
	}
}

// tier is what a replacement must preserve, whatever it would save. It may not come from a lower-priority group, or add a GPU.
// Dropping an unused GPU is allowed at any priority.
type tier struct {
	priority    int32
	accelerated bool
}

func tierOf(n *simulation.Node) tier {
	return tier{priority: n.Group.Spec.Priority, accelerated: n.Accelerators > 0}
}

func (t tier) accepts(o *simulation.LaunchOption) bool {
	if o.Accelerated != t.accelerated {
		return t.accelerated
	}
	return o.Group.Spec.Priority >= t.priority
}

// replaceWithCheaper consolidates nodes onto cheaper machines, and returns the nodes that it keeps.
func (d *disruptor) replaceWithCheaper(nodes []*simulation.Node) (kept []*simulation.Node) {
	nodes, kept = lists.Partition(nodes, func(n *simulation.Node) bool { return isReplaceable(n) && !n.Offering.PriceEstimated })
	var priced []*simulation.LaunchOption
	if len(nodes) > 0 {
		d.estimated, priced = lists.Partition(d.trustedOptions(), func(o *simulation.LaunchOption) bool { return o.PriceEstimated })
		// A full reservation's price would make every node look wasteful.
		priced = slices.DeleteFunc(priced, func(o *simulation.LaunchOption) bool { return o.Reserved != nil && !d.Limits.Allow(o) })
	}
	for len(nodes) > 0 {
		t := tierOf(nodes[0])
		var alike []*simulation.Node
		alike, nodes = lists.Partition(nodes, func(n *simulation.Node) bool { return tierOf(n) == t })
		options := lists.Filter(priced, t.accepts)
		for _, n := range d.replaceMultiNode(alike, options) {
			if !d.replaceSingleNode(n, options) {
				kept = append(kept, n)
			}
		}
	}
	return kept
}

func isReplaceable(n *simulation.Node) bool {
	return n.Price > 0 && minSaving(n.Group) < 1 && n.Offering.Reserved == nil
}

// MaxReplacementPrice is the most that the machines which replace the nodes may cost, if the purpose is to save money.
func MaxReplacementPrice(nodes []*simulation.Node) float64 {
	return command{nodes: nodes}.saving() - leastSaving(nodes)
}

func (d *disruptor) replaceSingleNode(n *simulation.Node, options []*simulation.LaunchOption) bool {
	checkpoint := d.Cluster.Checkpoint()
	cheaper, _ := slices.BinarySearchFunc(options, n.Price, func(o *simulation.LaunchOption, price float64) int { return cmp.Compare(o.PricePerHour, price) })
	cmd, possible := d.trySingleNode(n, options[:cheaper])
	if possible = possible && cmd.saving() >= leastSaving(cmd.nodes)-roundingError && d.isWorthwhile(cmd) && d.replacementGain(cmd) > 0; possible {
		d.ChooseCheapestOptions(cmd.replacements, provisioning.LaunchScope{Options: options})
	}
	if !possible || !d.isSafe(&cmd) {
		d.Cluster.Rollback(checkpoint)
		return false
	}
	cmd.reason = cmd.replacementReason()
	d.commit(cmd)
	return true
}

// trySingleNode simulates draining the node, and plans the best single machine for the pods that fit nowhere else. It runs for
// every node, so it avoids the cost of bin packing.
func (d *disruptor) trySingleNode(n *simulation.Node, options []*simulation.LaunchOption) (cmd command, possible bool) {
	if neededForPods(n) != nil {
		return cmd, false
	}
	sameGroup := atMinSize(n.Group)
	cmd = command{nodes: []*simulation.Node{n}, pods: d.simulateDrain(n)}
	pods := d.reschedule(cmd.pods)
	if sameGroup {
		options = lists.Filter(options, func(o *simulation.LaunchOption) bool { return o.Group == n.Group })
	}
	replacement := d.LaunchOneFor(pods, options)
	cmd.replacements = []*simulation.Node{replacement}
	return cmd, replacement != nil
}

func (cmd command) replacementReason() plan.Reason {
	machines := make([]string, len(cmd.replacements))
	for i, n := range cmd.replacements {
		machines[i] = n.Option.Machine
	}
	whose := "its pods"
	if len(cmd.nodes) > 1 {
		whose = fmt.Sprintf("the pods of these %d nodes", len(cmd.nodes))
	}
	// The saving on a small machine can round to $0.00 an hour.
	return plan.Because(plan.CodeReplaced, "%s fit on %s, saving %s an hour (%s a month)", whose, text.List(machines),
		text.Money(cmd.saving()), text.Monthly(cmd.saving()))
}
