package planner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	"github.com/podtide/podtide/internal/text"
)

func (s *simulation) findReplacements() map[*node][]*node {
	replacements := map[*node][]*node{}
	for _, replacement := range s.nodes {
		if replacement.request == nil || !replacement.acceptsPods() {
			continue
		}
		for _, name := range replacement.request.Spec.Replaces {
			n := s.byName[name]
			if n == nil || n.group == nil {
				continue
			}
			// If the node's marks were cleared since the replacement started, it is evaluated from scratch.
			if since := n.marks.UnneededSince; replacement.stage == starting || (!since.IsZero() && since.Before(replacement.startedBy())) {
				replacements[n] = append(replacements[n], replacement)
			}
		}
	}
	return replacements
}

// startedBy returns a time by which the machine had finished starting.
func (n *node) startedBy() time.Time {
	limit := n.request.CreationTimestamp.Add(BootTimeout(n.group.NodeGroup))
	if ready := meta.FindStatusCondition(n.request.Status.Conditions, v1alpha1.ConditionReady); ready != nil && ready.Status == metav1.ConditionTrue {
		// A condition's time is rounded down to the second.
		return plan.NotAfter(ready.LastTransitionTime.Add(time.Second), limit)
	}
	return limit
}

func (d *disruptor) moveToReplacements(n *node, pods []*scheduling.Pod) (left []*scheduling.Pod) {
	replacements, _ := partition(d.replacements[n], (*node).acceptsPods)
	pods = d.placeAsReserved(pods, func(pod *scheduling.Pod, to *node) bool {
		return slices.Contains(replacements, to) || (d.isTarget(to) && !to.wouldOverload(pod))
	})
	return d.reschedule(d.place(d.placeAsRequested(pods, replacements), replacements))
}

// continueReplacement starts to drain a node once all of its replacements are ready.
func (d *disruptor) continueReplacement(n *node) bool {
	if len(d.replacements[n]) == 0 || n.neededForPods() != nil || n.group.atMinSize() {
		return false
	}
	if d.keepIfUndrainable(n) {
		return true
	}
	checkpoint := d.cluster.Checkpoint()
	if left := d.moveToReplacements(n, d.simulateDrain(n)); len(left) > 0 {
		d.cluster.Rollback(checkpoint)
		d.keep(n, because("needed", "pod %s no longer fits on the machine that was launched to replace this node", left[0].Key()))
		return true
	}
	code := plan.CodeReplaced
	if d.expired(n) {
		code = plan.CodeExpired
	}
	var names, awaited []string
	for _, replacement := range d.replacements[n] {
		names = append(names, replacement.name())
		d.movesInFlight.add(risk{tight: true, groups: []*group{n.group, replacement.group}})
		if replacement.stage == starting || replacement.awaitsLabels {
			awaited = append(awaited, replacement.name())
		}
	}
	d.budgetUsed[n.group]++
	switch overBudget := d.overDisruptionBudget(n.group, d.draining); {
	case len(awaited) > 0:
		d.remove(n, because(code, "waits for its replacement %s to be ready", text.List(awaited)), d.unneeded(n, code))
	case overBudget != nil:
		d.keepMarked(n, because(overBudget.Code, "its replacement is ready, but %s", overBudget.Message), d.unneeded(n, code))
	default:
		d.draining[n.group]++
		d.remove(n, because(code, "replaced by %s", text.List(names)), d.cordoned(n, code))
	}
	return true
}

// provisionReplacements plans machines for the pods of disrupted nodes, and to keep the nodes' groups at minSize.
func (d *disruptor) provisionReplacements(nodes []*node, pods []*scheduling.Pod, options []*launchOption) (replacements []*node, left []*scheduling.Pod) {
	usable, _ := partition(options, func(o *launchOption) bool { return !o.group.Spec.Paused || nodes[0].group.Spec.Paused })
	scope := launchScope{options: usable, maxSteps: replacementSteps, firstLaunch: len(d.planned)}
	left = d.provisionFor(pods, scope, nil)
	for _, n := range nodes {
		d.provisionMinSize(n.group)
	}
	d.chooseCheapestOptions(d.planned[scope.firstLaunch:], scope)
	return d.planned[scope.firstLaunch:], left
}

// tier is what a replacement must preserve, whatever it would save. It may not come from a lower-priority group, add a GPU, or
// come from a paused group in place of an active one. Dropping an unused GPU is allowed at any priority.
type tier struct {
	priority    int32
	accelerated bool
	paused      bool
}

func (n *node) tier() tier {
	return tier{priority: n.group.Spec.Priority, accelerated: scheduling.Accelerators(n.Status.Allocatable) > 0, paused: n.group.Spec.Paused}
}

func (t tier) accepts(o *launchOption) bool {
	if o.group.Spec.Paused && !t.paused {
		return false
	}
	if o.accelerated != t.accelerated {
		return t.accelerated
	}
	return o.group.Spec.Priority >= t.priority
}

// replaceWithCheaper consolidates nodes onto cheaper machines, and returns the nodes that it keeps.
func (d *disruptor) replaceWithCheaper(nodes []*node) (kept []*node) {
	nodes, kept = partition(nodes, func(n *node) bool { return n.isReplaceable() && !n.offering.PriceEstimated })
	var priced []*launchOption
	if len(nodes) > 0 {
		d.estimated, priced = partition(d.availableOptions(), func(o *launchOption) bool { return o.PriceEstimated })
	}
	for len(nodes) > 0 {
		t := nodes[0].tier()
		var alike []*node
		alike, nodes = partition(nodes, func(n *node) bool { return n.tier() == t })
		options, _ := partition(priced, t.accepts)
		for _, n := range d.replaceMultiNode(alike, options) {
			if !d.replaceSingleNode(n, options) {
				kept = append(kept, n)
			}
		}
	}
	return kept
}

func (n *node) isReplaceable() bool { return n.price > 0 && n.group.minSaving() < 1 }

func (g *group) minSaving() float64 {
	return float64(cmp.Or(g.Spec.ScaleDown.MinSavingPercent, 10)) / 100
}

// certainSaving is the command's saving, or zero if a replacement's price is an estimate or the cloud may put it in a zone
// where its pods cannot run.
func (d *disruptor) certainSaving(cmd command) float64 {
	if slices.ContainsFunc(cmd.replacements, func(n *node) bool { return n.option.PriceEstimated || d.needsZone(n) }) {
		return 0
	}
	return cmd.saving()
}

// saving is what the command saves per hour, or zero if that is below the groups' minSavingPercent.
func (cmd command) saving() float64 {
	before, after, least := 0.0, 0.0, 0.0
	for _, n := range cmd.nodes {
		before += n.price
		least += n.price * n.group.minSaving()
	}
	for _, n := range cmd.replacements {
		after += n.price
	}
	if before-after < least-1e-9 {
		return 0
	}
	return before - after
}

func (d *disruptor) replaceSingleNode(n *node, options []*launchOption) bool {
	checkpoint := d.cluster.Checkpoint()
	cheaper, _ := slices.BinarySearchFunc(options, n.price, func(o *launchOption, price float64) int { return cmp.Compare(o.PricePerHour, price) })
	cmd, possible := d.trySingleNode(n, options[:cheaper])
	if possible = possible && d.certainSaving(cmd) > 0; possible {
		d.chooseCheapestOptions(cmd.replacements, launchScope{options: options})
	}
	if !possible || !d.isSafe(&cmd) {
		d.cluster.Rollback(checkpoint)
		return false
	}
	cmd.reason = cmd.replacementReason()
	d.commit(cmd)
	return true
}

// trySingleNode simulates draining the node, and plans the best single machine for the pods that fit nowhere else. It runs for
// every node, so it avoids the cost of bin packing.
func (d *disruptor) trySingleNode(n *node, options []*launchOption) (cmd command, possible bool) {
	if n.neededForPods() != nil {
		return cmd, false
	}
	sameGroup := n.group.atMinSize()
	cmd = command{nodes: []*node{n}, pods: d.simulateDrain(n)}
	pods := d.reschedule(cmd.pods)
	if sameGroup {
		options, _ = partition(options, func(o *launchOption) bool { return o.group == n.group })
	}
	replacement := d.launchOneFor(pods, options)
	cmd.replacements = []*node{replacement}
	return cmd, replacement != nil
}

// batchSizes are the numbers of nodes, most wasteful first, that multi-node consolidation tries to replace together.
var batchSizes = []int{1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32}

// replaceMultiNode commits the one multi-node replacement that saves most compared with replacing its nodes one by one. It
// returns the other nodes.
func (d *disruptor) replaceMultiNode(nodes []*node, options []*launchOption) (rest []*node) {
	var batch []*node
	var singly []float64
	for _, n := range nodes {
		if len(batch) == slices.Max(batchSizes) {
			break
		}
		// Leave out a node whose pods fit on no machine, since it would make every batch fail.
		checkpoint := d.cluster.Checkpoint()
		if cmd, possible := d.trySingleNode(n, options); possible {
			batch, singly = append(batch, n), append(singly, d.certainSaving(cmd))
		}
		d.cluster.Rollback(checkpoint)
	}
	bestSize, bestGain, savedSingly := 0, 1e-9, 0.0
	for size := 1; size <= len(batch); size++ {
		savedSingly += singly[size-1]
		if size != len(batch) && !slices.Contains(batchSizes, size) {
			continue
		}
		checkpoint := d.cluster.Checkpoint()
		if cmd, possible := d.tryMultiNode(batch[:size], options); possible && d.certainSaving(cmd)-savedSingly > bestGain && d.isSafe(&cmd) {
			bestSize, bestGain = size, d.certainSaving(cmd)-savedSingly
		}
		d.cluster.Rollback(checkpoint)
	}
	if batch = d.trimBatch(batch[:bestSize], options); len(batch) > 0 {
		cmd, _ := d.tryMultiNode(batch, options)
		cmd.reason = cmd.replacementReason()
		cmd.risk, _ = d.simulateScheduler(cmd.pods, cmd.replacements)
		d.commit(cmd)
	}
	return slices.DeleteFunc(nodes, func(n *node) bool { return slices.Contains(batch, n) })
}

// trimBatch drops the nodes whose pods would only move to a machine that costs about the same. Evicting them gains too little,
// and their groups' waiting periods would delay the rest of the batch.
func (d *disruptor) trimBatch(batch []*node, options []*launchOption) []*node {
	if len(batch) < 2 {
		return batch
	}
	checkpoint := d.cluster.Checkpoint()
	defer d.cluster.Rollback(checkpoint)
	requestsOf := map[*node]scheduling.Resources{}
	for _, n := range batch {
		requestsOf[n] = d.summaryOf(n.reschedulablePods()).requests
	}
	whole, _ := d.tryMultiNode(batch, options)
	saving, needed := d.certainSaving(whole), slices.Clone(batch)
	for _, replacement := range whole.replacements {
		requests := d.summaryOf(replacement.plannedPods()).requests
		if at := slices.IndexFunc(needed, func(n *node) bool {
			return n.group == replacement.group && replacement.price > n.price*(1-n.group.minSaving())+1e-9 && slices.Equal(requestsOf[n], requests)
		}); at >= 0 {
			saving -= needed[at].price - replacement.price
			needed = slices.Delete(needed, at, at+1)
		}
	}
	if len(needed) == len(batch) || len(needed) == 0 {
		return batch
	}
	d.cluster.Rollback(checkpoint)
	if part, possible := d.tryMultiNode(needed, options); possible && d.certainSaving(part) > saving-1e-9 && d.isSafe(&part) {
		return needed
	}
	return batch
}

func (d *disruptor) tryMultiNode(nodes []*node, options []*launchOption) (cmd command, possible bool) {
	cmd.nodes = nodes
	for _, n := range nodes {
		cmd.pods = append(cmd.pods, d.simulateDrain(n)...)
	}
	sortForPlacement(cmd.pods)
	var left []*scheduling.Pod
	cmd.replacements, left = d.provisionReplacements(nodes, d.reschedule(cmd.pods), options)
	return cmd, len(left) == 0 && !slices.ContainsFunc(nodes, func(n *node) bool { return n.group.plannedSize < int(n.group.Spec.MinSize) })
}

func (cmd command) replacementReason() plan.Reason {
	// The saving on a small machine can round to $0.00 an hour.
	const hoursPerMonth = 730
	machines := make([]string, len(cmd.replacements))
	for i, n := range cmd.replacements {
		machines[i] = n.option.Machine
	}
	whose := "its pods"
	if len(cmd.nodes) > 1 {
		whose = fmt.Sprintf("the pods of these %d nodes", len(cmd.nodes))
	}
	return because(plan.CodeReplaced, "%s fit on %s, saving %s an hour (%s a month)", whose, cmp.Or(text.List(machines), "other nodes"),
		text.Money(cmd.saving()), text.Money(cmd.saving()*hoursPerMonth))
}
