package planner

import (
	"cmp"
	"slices"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// shrinker gives each of the groups' nodes exactly one verdict: it is removed, relieved of some pods, or kept.
type shrinker struct {
	*state
	guard   *guard
	targets *roomIndex
	// replacements are the machines already bought to replace a node.
	replacements map[*node][]*node
	// draining counts each group's nodes whose pods are being moved; claimed adds those that wait for a replacement.
	draining    map[*group]int
	claimed     map[*group]int
	repairs     int
	traffic     traffic
	workloads   string
	restingCost v1alpha1.Price
	growing     map[*group]bool
	// unsure holds the nodes whose pods have room elsewhere that the scheduler might not use.
	unsure map[*node]bool
	// estimated holds the available offers whose price is an estimate, cheapest first.
	estimated []*offer
	// awake remembers the state of the Schedules that budgets name.
	awake map[string]bool
}

func (s *state) shrink() {
	k := &shrinker{
		state: s,
		guard: newGuard(s),
		// A node that is past its age would only have to pass pods on.
		targets:      indexRoom(s.targets(func(n *node) bool { return n.stage == ready && !n.awaitsLabels && !s.expired(n) })),
		replacements: s.findReplacements(),
		draining:     map[*group]int{},
		claimed:      map[*group]int{},
		traffic:      traffic{},
		workloads:    s.workloadsFingerprint(),
		restingCost:  s.costAtRest(),
		unsure:       map[*node]bool{},
		growing:      map[*group]bool{},
		awake:        map[string]bool{},
	}
	for _, n := range slices.Concat(s.nodes, s.planned) {
		k.growing[n.group] = k.growing[n.group] || n.stage == starting || n.stage == planned
	}
	k.replaceInterrupted()
	nodes := k.candidates()
	if reason := s.tooManyUnready(); reason != nil {
		for _, n := range nodes {
			k.keep(n, *reason)
		}
		return
	}
	k.reserveForLeaving()
	// A paused group's moves are only reported, so they must hold up no real one.
	paused, active := partition(nodes, func(n *node) bool { return n.group.Spec.Paused })
	k.decide(active)
	k.decide(paused)
}

func (k *shrinker) decide(nodes []*node) {
	// What is under way comes first, so that the room it was promised is still its own.
	for _, decide := range []func(*node) bool{
		k.continueDrain,
		k.keepIfPinned,
		k.repair,
		k.continueReplacement,
		k.replaceIfExpired,
		k.rebalance,
		k.removeIfEmpty,
		k.keepIfBlocked,
		k.removeIfUnderused,
	} {
		nodes = slices.DeleteFunc(nodes, decide)
	}
	for _, n := range k.replaceWithCheaper(nodes) {
		k.keep(n, k.whyNeeded(n))
	}
}

// reserveForLeaving keeps room for the pods that are being evicted from machines which are past recall.
func (k *shrinker) reserveForLeaving() {
	for _, n := range k.nodes {
		if n.stage != leaving || n.object == nil {
			continue
		}
		pods := n.residents()
		for _, pod := range pods {
			k.cluster.Unbind(pod, n.Node)
		}
		hardestFirst(pods)
		k.moveToReplacements(n, pods)
	}
}

// candidates returns the groups' running nodes: those already found unneeded first, so that a choice
// is not dropped halfway through its wait, and then those whose idle room costs most.
func (k *shrinker) candidates() []*node {
	var nodes []*node
	waste := map[*node]float64{}
	for _, n := range k.nodes {
		switch {
		case n.group == nil || n.object == nil:
		case n.orphan && n.stage != starting:
			k.keep(n, n.orphanReason())
		case n.stage == leaving:
			k.plan.Remove = append(k.plan.Remove, plan.Removal{Node: n.Name, Group: n.group.Name, PricePerHour: n.price, Reason: because(plan.CodeDeleted, "its NodeRequest is deleted or has failed")})
			k.draining[n.group]++
			k.claimed[n.group]++
		case n.stage == starting:
			k.keep(n, because("starting", "waiting for %s", Awaited(n.group.NodeGroup, n.request, n.object, n.bought.Allocatable)))
		default:
			nodes = append(nodes, n)
			// A node of unknown price is still ordered by how idle it is.
			waste[n] = max(n.price, 1e-9) * (1 - n.Usage())
		}
	}
	slices.SortStableFunc(nodes, func(a, b *node) int {
		return cmp.Or(compareBools(a.marks.UnneededSince.IsZero(), b.marks.UnneededSince.IsZero()), cmp.Compare(waste[b], waste[a]))
	})
	return nodes
}

func (k *shrinker) keepIfPinned(n *node) bool {
	reason := k.guard.pins(n)
	if reason == nil && n.marks.KeptUntil.After(k.now) && !k.snapshot.FromFiles {
		k.lookAgainAt(n.marks.KeptUntil)
		reason = new(because("drain-timed-out", "its last drain timed out; the next attempt is after %s", timestamp(n.marks.KeptUntil)))
	}
	if reason != nil {
		k.keep(n, *reason)
	}
	return reason != nil
}

func (k *shrinker) removeIfEmpty(n *node) bool {
	if len(n.residents()) > 0 {
		return false
	}
	switch reason := n.awaitsPods(); {
	case reason != nil:
		k.keep(n, *reason)
	case len(n.incoming()) > 0:
		k.keep(n, because(codeSpare, "holds the group's spare capacity"))
	case n.group.atMinSize():
		k.keep(n, n.group.minSizeReason())
	default:
		k.vacate(n)
		k.depart(departure{nodes: []*node{n}, reason: plan.Reason{Code: plan.CodeEmpty, Message: "empty"}})
	}
	return true
}

func (k *shrinker) keepIfBlocked(n *node) bool {
	reason := k.guard.blocks(n)
	if reason != nil {
		k.keep(n, *reason)
	}
	return reason != nil
}

func (k *shrinker) removeIfUnderused(n *node) bool {
	if n.awaitsPods() != nil || n.group.atMinSize() {
		return false
	}
	mark, usage := k.cluster.Mark(), n.Usage()
	d := departure{nodes: []*node{n}, pods: k.vacate(n)}
	//chaos:guard a node stays if its pods fit nowhere else
	if len(k.move(d.pods)) > 0 || !k.isSafe(&d) {
		k.cluster.Rollback(mark)
		return false
	}
	d.reason = because(plan.CodeUnderused, "underused: %.0f%% requested, and its pods fit on other nodes", 100*usage)
	k.depart(d)
	return true
}

// isSafe rehearses a departure that is only for the sake of money, and records its risk.
func (k *shrinker) isSafe(d *departure) (safe bool) {
	d.risk, safe = k.rehearse(d.pods, d.bought)
	if safe && d.risk.tight {
		safe = !slices.ContainsFunc(d.nodes, func(n *node) bool { return k.hasGivenUp(n.group) })
	}
	if !safe && len(d.nodes) == 1 {
		k.unsure[d.nodes[0]] = true
	}
	return safe
}

// awaitsPods says why the node must stay if this plan puts real pods on it.
func (n *node) awaitsPods() *plan.Reason {
	for _, pod := range n.incoming() {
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

// vacate takes a node out of the plan's future and returns the pods that must go elsewhere, hardest first.
// The node itself stays in the cluster, because while it drains the scheduler still counts it in a spread.
func (k *shrinker) vacate(n *node) []*scheduling.Pod {
	set(k.state, &n.going, true)
	set(k.state, &n.group.staying, n.group.staying-1)
	pods := append(n.residents(), n.incoming()...)
	for _, pod := range pods {
		k.cluster.Unbind(pod, n.Node)
	}
	hardestFirst(pods)
	return pods
}

// move binds pods to other ready nodes, and returns those that found none.
func (k *shrinker) move(pods []*scheduling.Pod) (left []*scheduling.Pod) {
	return placeWith(pods, k.targets.candidates, func(pod *scheduling.Pod, n *node) bool {
		return !n.going && !n.wouldOverload(pod) && k.tryBind(pod, n)
	})
}

func (k *shrinker) whyNeeded(n *node) plan.Reason {
	if reason := n.awaitsPods(); reason != nil {
		return *reason
	}
	if n.group.atMinSize() {
		return n.group.minSizeReason()
	}
	switch estimate := k.keptForEstimate(n); {
	case k.unsure[n] && k.hasGivenUp(n.group):
		return because("no-progress", "recent consolidations in group %s saved nothing, so those that leave little free capacity are suspended until a workload is deployed or scaled", n.group.Name)
	case n.price == 0 && !k.unsure[n]:
		return because("needed", "its pods fit on no other node, and its price is unknown or zero")
	case estimate != nil && !k.unsure[n]:
		return *estimate
	case k.budgets[n.group.budget] < 1 && !k.unsure[n]:
		return because("needed", "its pods fit on no other node, and group %s is at its maxSize, so a cheaper replacement cannot be launched", n.group.Name)
	case k.unsure[n]:
		return because("too-tight", "its pods barely fit elsewhere, and one could stay pending if the scheduler placed them in another order")
	}
	return because("needed", "its pods fit on no other node, and on no cheaper machine")
}

func (g *group) atMinSize() bool { return g.staying <= g.floor() }

func (g *group) minSizeReason() plan.Reason {
	return because(codeMinSize, "group %s is at its minSize of %d", g.Name, g.floor())
}
