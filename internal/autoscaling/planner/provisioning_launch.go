package planner

import (
	"cmp"
	"slices"

	"github.com/podtide/podtide/internal/autoscaling/binpack"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// How hard the packer tries: for pending pods, and for each of the many replacements that a shrink pass weighs.
const (
	supplyEffort  = 12_000_000
	replaceEffort = 300_000
)

// market is what one purchase may choose from.
type market struct {
	// offers are in order of price.
	offers []*offer
	effort int
	// from is the index of the first planned node that the purchase may add pods to.
	from int
}

// buy plans machines for the pods and returns those that none would help. Binding a pod can
// open a place for another on an existing node, through affinity or spread, so those are tried again too.
func (s *state) buy(pods []*scheduling.Pod, m market, existing []*node) (left []*scheduling.Pod) {
	if len(pods) == 0 {
		return nil
	}
	var templates, plainTemplates []*scheduling.Node
	for _, o := range m.offers {
		if s.budgets.afford(o) {
			templates = append(templates, o.template)
			if !o.accelerated {
				plainTemplates = append(plainTemplates, o.template)
			}
		}
	}
	s.cluster.Expect(templates)
	pods = s.buyCompanions(slices.Clone(pods), m)
	// GPU machines come first, so that other pods can have the CPU that they leave over.
	accelerated, plain := partition(pods, func(pod *scheduling.Pod) bool { return pod.Footprint.Accelerators > 0 })
	accelerated = s.buyUntilStuck(s.place(accelerated, s.planned[m.from:]), m, existing)
	// A zone that only GPU machines reach is no reason to buy one.
	s.cluster.Expect(plainTemplates)
	left = append(s.buyUntilStuck(s.place(plain, s.planned[m.from:]), m, existing), accelerated...)
	// Where a pod cannot be spread as far as its author meant, it may still go where the scheduler allows.
	s.cluster.Expect(nil)
	if slices.ContainsFunc(left, func(pod *scheduling.Pod) bool { return pod.Ties.Waits() }) {
		left = s.buyUntilStuck(s.placeAgain(left, m, existing), m, existing)
	}
	return left
}

func (s *state) buyUntilStuck(pods []*scheduling.Pod, m market, existing []*node) []*scheduling.Pod {
	for len(pods) > 0 {
		before := len(pods)
		pods = s.placeAgain(s.buyPacked(pods, m), m, existing)
		// What one packing leaves over is a small part of it, and gets a like part of the effort.
		m.effort = m.effort / before * len(pods)
		if len(pods) == before {
			pods = s.buySingly(pods, m)
		}
		if len(pods) == before {
			break
		}
	}
	return pods
}

func (s *state) placeAgain(pods []*scheduling.Pod, m market, existing []*node) []*scheduling.Pod {
	waiting, rest := partition(pods, func(pod *scheduling.Pod) bool { return pod.Ties.Waits() })
	return s.place(append(s.place(waiting, existing), rest...), s.planned[m.from:])
}

// buyPacked asks the packer, which sees only sizes, and then binds each pod under every rule.
// So whatever the packer says, the plan holds only bindings that the scheduler would make.
func (s *state) buyPacked(pods []*scheduling.Pod, m market) (left []*scheduling.Pod) {
	order := s.newOrder(m)
	left = order.add(pods)

	type slot struct {
		node *node
		room int
	}
	slots := make([][]slot, len(order.problem.Items))
	from := len(s.planned)
	for _, load := range binpack.Solve(order.problem) {
		for range load.Times {
			n := s.open(order.offers[load.Bin])
			for _, take := range load.Takes {
				slots[take.Item] = append(slots[take.Item], slot{n, take.Count})
			}
		}
	}
	// A pod that its own slots turn away looks at a few more, and then waits for the next round.
	const patience = 32
	for _, line := range order.lines {
		open := slots[line.item]
		at := slices.IndexFunc(open[:min(len(open), patience)], func(slot slot) bool { return s.tryBind(line.pod, slot.node) })
		if at < 0 {
			left = append(left, line.pod)
			continue
		}
		if open[at].room--; open[at].room == 0 {
			open[at] = open[0]
			slots[line.item] = open[1:]
		}
	}
	s.closeUnused(from)
	return left
}

// buySingly serves the pods that the packer cannot, such as those that must share a node with another.
func (s *state) buySingly(pods []*scheduling.Pod, m market) (left []*scheduling.Pod) {
	hopeless := map[scheduling.Shape]bool{}
	for _, pod := range pods {
		if hopeless[pod.Shape] || !s.buyFor(pod, m) {
			hopeless[pod.Shape] = true
			left = append(left, pod)
		}
	}
	return left
}

func (s *state) buyFor(pod *scheduling.Pod, m market) bool {
	ours := s.planned[m.from:]
	if slices.ContainsFunc(ours, func(n *node) bool { return s.tryBind(pod, n) }) {
		return true
	}
	alone := []*scheduling.Pod{pod}
	if s.buyOneFor(alone, m.offers) != nil {
		return true
	}
	l := s.loadOf(alone)
	suitable := slices.ContainsFunc(m.offers, func(o *offer) bool { return s.holds(o, l) })
	return suitable && slices.ContainsFunc(ours, func(n *node) bool { return s.growFor(pod, n, m) })
}

// buyOneFor plans the best single machine that takes all the pods, and returns nil if there is none.
func (s *state) buyOneFor(pods []*scheduling.Pod, offers []*offer) *node {
	l := s.loadOf(pods)
	var bestInSite []*offer
	for _, o := range offers {
		if !s.holds(o, l) || !s.budgets.afford(o) {
			continue
		}
		if at := slices.IndexFunc(bestInSite, func(other *offer) bool { return other.site == o.site }); at < 0 {
			bestInSite = append(bestInSite, o)
		} else if s.compareTiers(o, bestInSite[at], l) < 0 {
			bestInSite[at] = o
		}
	}
	slices.SortStableFunc(bestInSite, func(a, b *offer) int {
		return cmp.Or(s.compareTiers(a, b, l), cmp.Compare(a.PricePerHour, b.PricePerHour))
	})
	for _, o := range bestInSite {
		mark := s.cluster.Mark()
		if n := s.open(o); len(s.place(pods, []*node{n})) == 0 {
			return n
		}
		s.cluster.Rollback(mark)
	}
	return nil
}

// growFor trades a planned machine for a larger one that takes the pod as well.
func (s *state) growFor(pod *scheduling.Pod, n *node, m market) bool {
	if !s.cluster.TiesAllow(pod, n.Node) {
		return false
	}
	load := s.loadOf(append(n.incoming(), pod))
	for _, o := range m.offers {
		if !s.mayBecome(n, o, load) {
			continue
		}
		mark := s.cluster.Mark()
		s.become(n, o)
		if s.tryBind(pod, n) {
			return true
		}
		s.cluster.Rollback(mark)
	}
	return false
}
