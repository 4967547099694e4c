package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	"github.com/podtide/podtide/internal/text"
)

func (s *state) findReplacements() map[*node][]*node {
	replacements := map[*node][]*node{}
	for _, replacement := range s.nodes {
		if replacement.request == nil || !replacement.takesPods() {
			continue
		}
		for _, name := range replacement.request.Spec.Replaces {
			n := s.byName[name]
			if n == nil || n.group == nil {
				continue
			}
			// A node whose marks were once taken away is judged afresh.
			since := n.marks.UnneededSince
			unbroken := !since.IsZero() && since.Before(replacement.request.CreationTimestamp.Add(BootTimeout(replacement.group.NodeGroup)))
			if replacement.stage == starting || unbroken {
				replacements[n] = append(replacements[n], replacement)
			}
		}
	}
	return replacements
}

func (k *shrinker) moveToReplacements(n *node, pods []*scheduling.Pod) (left []*scheduling.Pod) {
	replacements, _ := partition(k.replacements[n], (*node).takesPods)
	return k.move(k.place(k.placeAsRequested(pods, replacements), replacements))
}

// continueReplacement starts to drain a node once every machine bought to replace it is ready.
func (k *shrinker) continueReplacement(n *node) bool {
	if len(k.replacements[n]) == 0 || n.awaitsPods() != nil || n.group.atMinSize() {
		return false
	}
	if k.keepIfBlocked(n) {
		return true
	}
	mark := k.cluster.Mark()
	if left := k.moveToReplacements(n, k.vacate(n)); len(left) > 0 {
		k.cluster.Rollback(mark)
		k.keep(n, because("needed", "pod %s no longer fits on the machine that was launched to replace this node", left[0].Key()))
		return true
	}
	code := plan.CodeReplaced
	if k.expired(n) {
		code = plan.CodeExpired
	}
	var names, awaited []string
	for _, replacement := range k.replacements[n] {
		names = append(names, replacement.name())
		k.traffic.add(risk{tight: true, groups: []*group{n.group, replacement.group}})
		if replacement.stage == starting || replacement.awaitsLabels {
			awaited = append(awaited, replacement.name())
		}
	}
	k.claimed[n.group]++
	switch refusal := k.overBudget(n.group, k.draining); {
	case len(awaited) > 0:
		k.remove(n, because(code, "waits for its replacement %s to be ready", text.List(awaited)), k.unneeded(n, code))
	case refusal != nil:
		k.keepMarked(n, because(refusal.Code, "its replacement is ready, but %s", refusal.Message), k.unneeded(n, code))
	default:
		k.draining[n.group]++
		k.remove(n, because(code, "replaced by %s", text.List(names)), k.cordoned(n, code))
	}
	return true
}

// buyReplacements plans machines for the pods of vacated nodes, and for any minSize that their going breaks.
func (k *shrinker) buyReplacements(nodes []*node, pods []*scheduling.Pod, offers []*offer) (bought []*node, left []*scheduling.Pod) {
	usable, _ := partition(offers, func(o *offer) bool { return !o.group.Spec.Paused || nodes[0].group.Spec.Paused })
	m := market{offers: usable, effort: replaceEffort, from: len(k.planned)}
	left = k.buy(pods, m, nil)
	for _, n := range nodes {
		k.topUp(n.group)
	}
	k.settle(k.planned[m.from:], m)
	return k.planned[m.from:], left
}

// standing is what a replacement must respect of a node, whatever it saves.
type standing struct {
	priority    int32
	accelerated bool
	paused      bool
}

func (n *node) standing() standing {
	return standing{priority: n.group.Spec.Priority, accelerated: scheduling.Accelerators(n.Status.Allocatable) > 0, paused: n.group.Spec.Paused}
}

func (st standing) accepts(o *offer) bool {
	if o.group.Spec.Paused && !st.paused {
		return false
	}
	if o.accelerated != st.accelerated {
		return st.accelerated
	}
	return o.group.Spec.Priority >= st.priority
}

// replaceWithCheaper trades nodes for cheaper machines, and returns the nodes that it leaves.
func (k *shrinker) replaceWithCheaper(nodes []*node) (kept []*node) {
	nodes, kept = partition(nodes, func(n *node) bool { return n.mayBeTraded() && !n.bought.PriceEstimated })
	var priced []*offer
	if len(nodes) > 0 {
		k.estimated, priced = partition(k.available(), func(o *offer) bool { return o.PriceEstimated })
	}
	for len(nodes) > 0 {
		st := nodes[0].standing()
		var alike []*node
		alike, nodes = partition(nodes, func(n *node) bool { return n.standing() == st })
		offers, _ := partition(priced, st.accepts)
		for _, n := range k.replaceSeveral(alike, offers) {
			if !k.replaceOne(n, offers) {
				kept = append(kept, n)
			}
		}
	}
	return kept
}

func (n *node) mayBeTraded() bool { return n.price > 0 && n.group.minSaving() < 1 }

func (g *group) minSaving() float64 {
	return float64(cmp.Or(g.Spec.ScaleDown.MinSavingPercent, 10)) / 100
}

// sureSaving is zero also if a new machine's price is an estimate, or the cloud may put it where its pods cannot run.
func (k *shrinker) sureSaving(d departure) float64 {
	if slices.ContainsFunc(d.bought, func(n *node) bool { return n.offer.PriceEstimated || k.needsZone(n) }) {
		return 0
	}
	return d.saving()
}

// saving is what the trade saves each hour, or zero if that is too little to be worth moving pods for.
func (d departure) saving() float64 {
	before, after, least := 0.0, 0.0, 0.0
	for _, n := range d.nodes {
		before += n.price
		least += n.price * n.group.minSaving()
	}
	for _, n := range d.bought {
		after += n.price
	}
	if before-after < least-1e-9 {
		return 0
	}
	return before - after
}

func (k *shrinker) replaceOne(n *node, offers []*offer) bool {
	mark := k.cluster.Mark()
	cheaper, _ := slices.BinarySearchFunc(offers, n.price, func(o *offer, price float64) int { return cmp.Compare(o.PricePerHour, price) })
	d, possible := k.tryOneForOne(n, offers[:cheaper])
	if possible = possible && k.sureSaving(d) > 0; possible {
		k.settle(d.bought, market{offers: offers})
	}
	if !possible || !k.isSafe(&d) {
		k.cluster.Rollback(mark)
		return false
	}
	d.reason = d.tradeReason()
	k.depart(d)
	return true
}

// tryOneForOne vacates the node and plans the best single machine for the pods that fit nowhere else.
// It is asked of every node, so it does without the packer.
func (k *shrinker) tryOneForOne(n *node, offers []*offer) (d departure, possible bool) {
	if n.awaitsPods() != nil {
		return d, false
	}
	sameGroup := n.group.atMinSize()
	d = departure{nodes: []*node{n}, pods: k.vacate(n)}
	pods := k.move(d.pods)
	if sameGroup {
		offers, _ = partition(offers, func(o *offer) bool { return o.group == n.group })
	}
	bought := k.buyOneFor(pods, offers)
	d.bought = []*node{bought}
	return d, bought != nil
}

// batchSizes are how many of the most wasteful nodes are tried together.
var batchSizes = []int{1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32}

// replaceSeveral makes the one trade of several nodes at once that saves most over trading them singly, and returns the other nodes.
func (k *shrinker) replaceSeveral(nodes []*node, offers []*offer) (rest []*node) {
	var batch []*node
	var singly []float64
	for _, n := range nodes {
		if len(batch) == slices.Max(batchSizes) {
			break
		}
		// One node whose pods no machine would take would spoil every batch that it is in.
		mark := k.cluster.Mark()
		if d, possible := k.tryOneForOne(n, offers); possible {
			batch, singly = append(batch, n), append(singly, k.sureSaving(d))
		}
		k.cluster.Rollback(mark)
	}
	bestSize, bestGain, savedSingly := 0, 1e-9, 0.0
	for size := 1; size <= len(batch); size++ {
		savedSingly += singly[size-1]
		if size != len(batch) && !slices.Contains(batchSizes, size) {
			continue
		}
		mark := k.cluster.Mark()
		if d, possible := k.tryBatch(batch[:size], offers); possible && k.sureSaving(d)-savedSingly > bestGain && k.isSafe(&d) {
			bestSize, bestGain = size, k.sureSaving(d)-savedSingly
		}
		k.cluster.Rollback(mark)
	}
	if batch = k.withoutBystanders(batch[:bestSize], offers); len(batch) > 0 {
		d, _ := k.tryBatch(batch, offers)
		d.reason = d.tradeReason()
		d.risk, _ = k.rehearse(d.pods, d.bought)
		k.depart(d)
	}
	return slices.DeleteFunc(nodes, func(n *node) bool { return slices.Contains(batch, n) })
}

// withoutBystanders drops from a trade the nodes whose load would only go to a machine that costs much the same.
// Their pods would move for too little, and their groups' waits would hold up the rest.
func (k *shrinker) withoutBystanders(batch []*node, offers []*offer) []*node {
	if len(batch) < 2 {
		return batch
	}
	mark := k.cluster.Mark()
	defer k.cluster.Rollback(mark)
	loads := map[*node]scheduling.Resources{}
	for _, n := range batch {
		loads[n] = k.loadOf(n.residents()).requests
	}
	whole, _ := k.tryBatch(batch, offers)
	saving, needed := k.sureSaving(whole), slices.Clone(batch)
	for _, bought := range whole.bought {
		load := k.loadOf(bought.incoming()).requests
		if at := slices.IndexFunc(needed, func(n *node) bool {
			return n.group == bought.group && bought.price > n.price*(1-n.group.minSaving())+1e-9 && slices.Equal(loads[n], load)
		}); at >= 0 {
			saving -= needed[at].price - bought.price
			needed = slices.Delete(needed, at, at+1)
		}
	}
	if len(needed) == len(batch) || len(needed) == 0 {
		return batch
	}
	k.cluster.Rollback(mark)
	if part, possible := k.tryBatch(needed, offers); possible && k.sureSaving(part) > saving-1e-9 && k.isSafe(&part) {
		return needed
	}
	return batch
}

func (k *shrinker) tryBatch(nodes []*node, offers []*offer) (d departure, possible bool) {
	d.nodes = nodes
	for _, n := range nodes {
		d.pods = append(d.pods, k.vacate(n)...)
	}
	hardestFirst(d.pods)
	var left []*scheduling.Pod
	d.bought, left = k.buyReplacements(nodes, k.move(d.pods), offers)
	return d, len(left) == 0 && !slices.ContainsFunc(nodes, func(n *node) bool { return n.group.staying < int(n.group.Spec.MinSize) })
}

func (d departure) tradeReason() plan.Reason {
	// The saving on a small machine can round to $0.00 an hour.
	const hoursPerMonth = 730
	machines := make([]string, len(d.bought))
	for i, n := range d.bought {
		machines[i] = n.offer.Machine
	}
	whose := "its pods"
	if len(d.nodes) > 1 {
		whose = fmt.Sprintf("the pods of these %d nodes", len(d.nodes))
	}
	return because(plan.CodeReplaced, "%s fit on %s, saving %s an hour (%s a month)", whose, cmp.Or(text.List(machines), "other nodes"),
		text.Money(d.saving()), text.Money(d.saving()*hoursPerMonth))
}
