package planner

import (
	"cmp"
	"slices"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// disruptor makes one decision for each node of a NodeGroup: remove it, move some of its pods, or keep it.
type disruptor struct {
	*simulation
	blockers *blockers
	targets  *capacityIndex
	// replacements maps a node to the machines already launched to replace it.
	replacements map[*node][]*node
	// draining counts each group's nodes that are being drained. budgetUsed also counts those that wait for a replacement.
	draining      map[*group]int
	budgetUsed    map[*group]int
	repairs       int
	movesInFlight movesInFlight
	workloads     string
	steadyCost    v1alpha1.Price
	// growing holds the groups that have a machine starting or planned.
	growing map[*group]bool
	// tooTight holds the nodes whose pods fit elsewhere, but with so little slack that one might stay pending.
	tooTight map[*node]bool
	// estimated holds the available options whose price is an estimate, cheapest first.
	estimated []*launchOption
	// awake caches the state of the Schedules that disruption budgets name.
	awake map[string]bool
}

func (s *simulation) disrupt() {
	d := &disruptor{
		simulation:    s,
		blockers:      newBlockers(s),
		targets:       indexCapacity(s.targets(s.isTarget)),
		replacements:  s.findReplacements(),
		draining:      map[*group]int{},
		budgetUsed:    map[*group]int{},
		movesInFlight: movesInFlight{},
		workloads:     s.workloadsFingerprint(),
		steadyCost:    s.steadyStateCost(),
		tooTight:      map[*node]bool{},
		growing:       map[*group]bool{},
		awake:         map[string]bool{},
	}
	for _, n := range slices.Concat(s.nodes, s.planned) {
		d.growing[n.group] = d.growing[n.group] || n.stage == starting || n.stage == planned
	}
	d.replaceInterrupted()
	nodes := d.candidates()
	if reason := s.tooManyUnready(); reason != nil {
		for _, n := range nodes {
			d.keep(n, *reason)
		}
		return
	}
	d.reserveForTerminating()
	// A paused group's disruptions are only reported, so it goes last and never blocks a real one.
	paused, active := partition(nodes, func(n *node) bool { return n.group.Spec.Paused })
	d.decide(active)
	d.decide(paused)
}

// isTarget reports whether running pods may be moved to the node. On an expired one they would soon be evicted again.
func (s *simulation) isTarget(n *node) bool {
	return n.stage == ready && !n.awaitsLabels && !s.expired(n)
}

func (d *disruptor) decide(nodes []*node) {
	// Each step returns true for the nodes that it decides. Drains in progress come first, so that no other disruption takes
	// the free capacity that they rely on.
	for _, decide := range []func(*node) bool{
		d.continueDrain,
		d.keepIfUnremovable,
		d.repair,
		d.continueReplacement,
		d.replaceIfExpired,
		d.rebalance,
		d.removeIfEmpty,
		d.keepIfUndrainable,
		d.removeIfUnderused,
	} {
		nodes = slices.DeleteFunc(nodes, decide)
	}
	for _, n := range d.replaceWithCheaper(nodes) {
		d.keep(n, d.whyNeeded(n))
	}
}

// reserveForTerminating reserves capacity for the pods that are being evicted from terminating machines.
func (d *disruptor) reserveForTerminating() {
	for _, n := range d.nodes {
		if n.stage != terminating || n.object == nil {
			continue
		}
		pods := n.reschedulablePods()
		for _, pod := range pods {
			d.cluster.Unbind(pod, n.Node)
		}
		sortForPlacement(pods)
		d.moveToReplacements(n, pods)
	}
}

// candidates returns the groups' running nodes in the order to try them, and records a decision for the others. Nodes already
// marked unneeded come first, so that a choice is not abandoned halfway through its wait. Then come those whose free capacity
// costs most.
func (d *disruptor) candidates() []*node {
	var nodes []*node
	waste := map[*node]float64{}
	for _, n := range d.nodes {
		switch {
		case n.group == nil || n.object == nil:
		case n.orphan && n.stage != starting:
			d.keep(n, n.orphanReason())
		case n.stage == terminating:
			d.plan.Remove = append(d.plan.Remove, plan.Removal{Node: n.Name, Group: n.group.Name, PricePerHour: n.price, Reason: because(plan.CodeDeleted, "its NodeRequest is deleted or has failed")})
			d.draining[n.group]++
			d.budgetUsed[n.group]++
		case n.stage == starting:
			d.keep(n, because("starting", "waiting for %s", WaitingFor(n.group.NodeGroup, n.request, n.object, n.offering.Allocatable)))
		default:
			nodes = append(nodes, n)
			// A node with no known price is still ordered by its free capacity.
			waste[n] = max(n.price, 1e-9) * (1 - n.Usage())
		}
	}
	slices.SortStableFunc(nodes, func(a, b *node) int {
		return cmp.Or(compareBools(a.marks.UnneededSince.IsZero(), b.marks.UnneededSince.IsZero()), cmp.Compare(waste[b], waste[a]))
	})
	return nodes
}

func (d *disruptor) keepIfUnremovable(n *node) bool {
	reason := d.blockers.forRemoval(n)
	if reason == nil && n.marks.KeptUntil.After(d.now) && !d.snapshot.FromFiles {
		d.requeueAt(n.marks.KeptUntil)
		reason = new(because("drain-timed-out", "its last drain timed out; the next attempt is after %s", timestamp(n.marks.KeptUntil)))
	}
	if reason != nil {
		d.keep(n, *reason)
	}
	return reason != nil
}

func (d *disruptor) removeIfEmpty(n *node) bool {
	if len(n.reschedulablePods()) > 0 {
		return false
	}
	switch reason := n.neededForPods(); {
	case reason != nil:
		d.keep(n, *reason)
	case len(n.plannedPods()) > 0:
		d.keep(n, because(codeSpare, "holds the group's spare capacity"))
	case n.group.atMinSize():
		d.keep(n, n.group.minSizeReason())
	default:
		d.simulateDrain(n)
		d.commit(command{nodes: []*node{n}, reason: plan.Reason{Code: plan.CodeEmpty, Message: "empty"}})
	}
	return true
}

func (d *disruptor) keepIfUndrainable(n *node) bool {
	reason := d.blockers.forDrain(n)
	if reason != nil {
		d.keep(n, *reason)
	}
	return reason != nil
}

func (d *disruptor) removeIfUnderused(n *node) bool {
	if n.neededForPods() != nil || n.group.atMinSize() {
		return false
	}
	checkpoint, usage := d.cluster.Checkpoint(), n.Usage()
	cmd := command{nodes: []*node{n}, pods: d.simulateDrain(n)}
	//chaos:guard a node stays if its pods fit nowhere else
	if len(d.reschedule(cmd.pods)) > 0 || !d.isSafe(&cmd) {
		d.cluster.Rollback(checkpoint)
		return false
	}
	cmd.reason = because(plan.CodeUnderused, "underused: %.0f%% requested, and its pods fit on other nodes", 100*usage)
	d.commit(cmd)
	return true
}

// isSafe reports whether a consolidation would leave no pod pending, and records its risk in the command.
func (d *disruptor) isSafe(cmd *command) (safe bool) {
	cmd.risk, safe = d.simulateScheduler(cmd.pods, cmd.replacements)
	if safe && cmd.risk.tight {
		safe = !slices.ContainsFunc(cmd.nodes, func(n *node) bool { return d.attemptsExhausted(n.group) })
	}
	if !safe && len(cmd.nodes) == 1 {
		d.tooTight[cmd.nodes[0]] = true
	}
	return safe
}

// neededForPods returns a reason to keep the node if this plan places pods on it, other than spare placeholders.
func (n *node) neededForPods() *plan.Reason {
	for _, pod := range n.plannedPods() {
		switch {
		case isSpare(pod):
		case pod.Spec.NodeName == "":
			return new(because("awaits-pods", "is needed for the pending pod %s", pod.Key()))
		default:
			return new(because("awaits-pods", "is needed for the pods that are moving from node %s", pod.Spec.NodeName))
		}
	}
	return nil
}

// simulateDrain marks the node as disrupted, unbinds its pods, and returns them in placement order. The node stays in the
// simulated cluster, because the scheduler still counts a draining node in topology spread.
func (d *disruptor) simulateDrain(n *node) []*scheduling.Pod {
	setUndoable(d.simulation, &n.disrupted, true)
	setUndoable(d.simulation, &n.group.plannedSize, n.group.plannedSize-1)
	pods := append(n.reschedulablePods(), n.plannedPods()...)
	for _, pod := range pods {
		d.cluster.Unbind(pod, n.Node)
	}
	sortForPlacement(pods)
	return pods
}

// reschedule binds pods to other ready nodes, and returns those that fit on none.
func (d *disruptor) reschedule(pods []*scheduling.Pod) (left []*scheduling.Pod) {
	return placeWith(pods, d.targets.candidates, func(pod *scheduling.Pod, n *node) bool {
		return !n.disrupted && !n.wouldOverload(pod) && d.tryBind(pod, n)
	})
}

func (d *disruptor) whyNeeded(n *node) plan.Reason {
	if reason := n.neededForPods(); reason != nil {
		return *reason
	}
	if n.group.atMinSize() {
		return n.group.minSizeReason()
	}
	switch estimate := d.keptForEstimate(n); {
	case d.tooTight[n] && d.attemptsExhausted(n.group):
		return because("no-progress", "recent consolidations in group %s saved nothing, so those that leave little free capacity are suspended until a workload is deployed or scaled", n.group.Name)
	case n.price == 0 && !d.tooTight[n]:
		return because("needed", "its pods fit on no other node, and its price is unknown or zero")
	case estimate != nil && !d.tooTight[n]:
		return *estimate
	case d.limits[n.group.limitIndex] < 1 && !d.tooTight[n]:
		return because("needed", "its pods fit on no other node, and group %s is at its maxSize, so a cheaper replacement cannot be launched", n.group.Name)
	case d.tooTight[n]:
		return because("too-tight", "its pods barely fit elsewhere, and one could stay pending if the scheduler placed them in another order")
	}
	return because("needed", "its pods fit on no other node, and on no cheaper machine")
}

func (g *group) atMinSize() bool { return g.plannedSize <= g.effectiveMinSize() }

func (g *group) minSizeReason() plan.Reason {
	return because(codeMinSize, "group %s is at its minSize of %d", g.Name, g.effectiveMinSize())
}
