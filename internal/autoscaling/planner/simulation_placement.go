package planner

import (
	"cmp"
	"slices"

	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// targets returns the nodes that pods may be put on, best first: ready before starting,
// needed before unneeded, and then the fullest, as a packing scheduler would choose.
func (s *state) targets(wanted func(*node) bool) []*node {
	targets, _ := partition(s.nodes, func(n *node) bool { return n.takesPods() && wanted(n) })
	usage := make(map[*node]float64, len(targets))
	for _, n := range targets {
		usage[n] = n.Usage()
	}
	slices.SortStableFunc(targets, func(a, b *node) int {
		return cmp.Or(
			cmp.Compare(a.stage, b.stage),
			compareBools(!a.marks.UnneededSince.IsZero(), !b.marks.UnneededSince.IsZero()),
			cmp.Compare(usage[b], usage[a]),
		)
	})
	return targets
}

func (s *state) tryBind(pod *scheduling.Pod, n *node) bool {
	if !s.cluster.Fits(pod, n.Node) {
		return false
	}
	s.cluster.Bind(pod, n.Node)
	return true
}

// place binds each pod to the first of the nodes that takes it, and returns the pods that none takes.
func (s *state) place(pods []*scheduling.Pod, nodes []*node) (left []*scheduling.Pod) {
	if len(nodes) == 0 {
		return pods
	}
	return placeWith(pods, func(*scheduling.Footprint) []*node { return nodes }, s.tryBind)
}

func placeWith(pods []*scheduling.Pod, candidates func(*scheduling.Footprint) []*node, try func(*scheduling.Pod, *node) bool) (left []*scheduling.Pod) {
	const nowhere = -1
	// Alike pods carry on from where the last one went, so that a burst takes time in proportion to its size.
	next := map[scheduling.Shape]int{}
	for {
		left = nil
		worthRetrying := false
		for _, pod := range pods {
			at := next[pod.Shape]
			if at != nowhere {
				nodes := candidates(pod.Footprint)
				at = firstFrom(at, len(nodes), func(i int) bool { return nodes[i].Free.Holds(pod.Footprint.Requests) && try(pod, nodes[i]) })
				next[pod.Shape] = at
			}
			if at == nowhere {
				left = append(left, pod)
				worthRetrying = worthRetrying || pod.Ties.Waits()
			}
		}
		if !worthRetrying || len(left) == len(pods) {
			return left
		}
		pods = left
		for shape := range next {
			if shape.Ties.Waits() {
				delete(next, shape)
			}
		}
	}
}

// firstFrom goes once round the indexes below n, from start, and returns the first that passes, or -1.
func firstFrom(start, n int, passes func(int) bool) int {
	for i := start; i < n; i++ {
		if passes(i) {
			return i
		}
	}
	for i := range start {
		if passes(i) {
			return i
		}
	}
	return -1
}

// roomIndex finds the few nodes of a full cluster that have room for a pod. A target only ever loses room,
// so what each had at the start is enough to rule it out.
type roomIndex struct {
	nodes []*node
	free  []scheduling.Resources
	found map[*scheduling.Footprint][]*node
}

func indexRoom(nodes []*node) *roomIndex {
	index := &roomIndex{nodes: nodes, found: map[*scheduling.Footprint][]*node{}}
	for _, n := range nodes {
		index.free = append(index.free, slices.Clone(n.Free))
	}
	return index
}

func (x *roomIndex) candidates(footprint *scheduling.Footprint) []*node {
	found, known := x.found[footprint]
	if known {
		return found
	}
	for i, free := range x.free {
		if free.Holds(footprint.Requests) {
			found = append(found, x.nodes[i])
		}
	}
	// A long list would save little time, and there may be thousands of them.
	if len(found) > len(x.nodes)/4 {
		found = x.nodes
	}
	x.found[footprint] = found
	return found
}
