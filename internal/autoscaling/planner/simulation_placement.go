package planner

import (
	"cmp"
	"slices"

	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// targets returns the nodes that pods may be placed on, best first: ready before starting, those that expect evicted pods last,
// needed before unneeded, and then the fullest, as a bin-packing scheduler would choose.
func (s *simulation) targets(wanted func(*node) bool) []*node {
	targets, _ := partition(s.nodes, func(n *node) bool { return n.acceptsPods() && wanted(n) })
	usage := make(map[*node]float64, len(targets))
	for _, n := range targets {
		usage[n] = n.Usage()
	}
	slices.SortStableFunc(targets, func(a, b *node) int {
		return cmp.Or(
			cmp.Compare(a.stage, b.stage),
			compareBools(a.expectsMoves, b.expectsMoves),
			compareBools(!a.marks.UnneededSince.IsZero(), !b.marks.UnneededSince.IsZero()),
			cmp.Compare(usage[b], usage[a]),
		)
	})
	return targets
}

func (s *simulation) tryBind(pod *scheduling.Pod, n *node) bool {
	if !s.cluster.Fits(pod, n.Node) {
		return false
	}
	s.cluster.Bind(pod, n.Node)
	return true
}

// place binds each pod to the first node that it fits on, and returns the pods that fit on none.
func (s *simulation) place(pods []*scheduling.Pod, nodes []*node) (left []*scheduling.Pod) {
	if len(nodes) == 0 {
		return pods
	}
	return placeWith(pods, func(*scheduling.PodResources) []*node { return nodes }, s.tryBind)
}

func placeWith(pods []*scheduling.Pod, candidates func(*scheduling.PodResources) []*node, try func(*scheduling.Pod, *node) bool) (left []*scheduling.Pod) {
	const nowhere = -1
	// Each equivalence class resumes at the node where its last pod went, which keeps a burst of replicas linear in time.
	next := map[scheduling.EquivalenceClass]int{}
	for {
		left = nil
		retry := false
		for _, pod := range pods {
			at := next[pod.EquivalenceClass]
			if at != nowhere {
				nodes := candidates(pod.Resources)
				at = firstFrom(at, len(nodes), func(i int) bool { return nodes[i].Free.Fits(pod.Resources.Requests) && try(pod, nodes[i]) })
				next[pod.EquivalenceClass] = at
			}
			if at == nowhere {
				left = append(left, pod)
				retry = retry || pod.InterPod.DependsOnOtherPods()
			}
		}
		if !retry || len(left) == len(pods) {
			return left
		}
		pods = left
		for class := range next {
			if class.InterPod.DependsOnOtherPods() {
				delete(next, class)
			}
		}
	}
}

// firstFrom returns the first index below n that passes, starting at start and wrapping around, or -1.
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

// capacityIndex finds the few nodes of a full cluster that a pod may fit on. A target's free capacity only goes down during a
// plan, so its initial value is enough to rule it out.
type capacityIndex struct {
	nodes []*node
	free  []scheduling.Resources
	found map[*scheduling.PodResources][]*node
}

func indexCapacity(nodes []*node) *capacityIndex {
	index := &capacityIndex{nodes: nodes, found: map[*scheduling.PodResources][]*node{}}
	for _, n := range nodes {
		index.free = append(index.free, slices.Clone(n.Free))
	}
	return index
}

func (x *capacityIndex) candidates(resources *scheduling.PodResources) []*node {
	found, known := x.found[resources]
	if known {
		return found
	}
	for i, free := range x.free {
		if free.Fits(resources.Requests) {
			found = append(found, x.nodes[i])
		}
	}
	// A long list saves little time, and storing thousands of them would cost memory.
	if len(found) > len(x.nodes)/4 {
		found = x.nodes
	}
	x.found[resources] = found
	return found
}
