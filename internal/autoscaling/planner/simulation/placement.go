package simulation

import (
	"cmp"
	"maps"
	"slices"

	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// Targets returns the wanted nodes that pods may be placed on, best first: ready before starting, those that expect evicted pods
// or are to be avoided last, and then the fullest, as a bin-packing scheduler would choose. A machine whose GPUs are all free goes
// after the others, and a large one after a small one, so that it stays whole for a large pod or can be removed.
func (s *Simulation) Targets(wanted, avoided func(*Node) bool) []*Node {
	targets := lists.Filter(s.Nodes, func(n *Node) bool { return n.AcceptsPods() && wanted(n) })
	usage, idle := make(map[*Node]float64, len(targets)), map[*Node]int64{}
	for _, n := range targets {
		usage[n] = n.Usage()
		if count := n.IdleAccelerators(); count > 0 {
			idle[n] = count
		}
	}
	slices.SortStableFunc(targets, func(a, b *Node) int {
		return cmp.Or(
			cmp.Compare(a.Stage, b.Stage),
			lists.CompareBools(a.expectsMoves, b.expectsMoves),
			lists.CompareBools(avoided(a), avoided(b)),
			cmp.Compare(idle[a], idle[b]),
			cmp.Compare(usage[b], usage[a]),
		)
	})
	return targets
}

// TryBind binds the pod to the node if it fits there.
func (s *Simulation) TryBind(pod *scheduling.Pod, n *Node) bool {
	if !s.Cluster.Fits(pod, n.Node) {
		return false
	}
	s.Cluster.Bind(pod, n.Node)
	return true
}

// UnbindAll takes the pods off the node.
func (s *Simulation) UnbindAll(pods []*scheduling.Pod, n *Node) {
	for _, pod := range pods {
		s.Cluster.Unbind(pod, n.Node)
	}
}

// Place binds each pod to the first node that it fits on, and returns the pods that fit on none.
func (s *Simulation) Place(pods []*scheduling.Pod, nodes []*Node) (left []*scheduling.Pod) {
	if len(nodes) == 0 {
		return pods
	}
	return PlaceWith(pods, func(*scheduling.PodResources) []*Node { return nodes }, s.TryBind)
}

// PlaceWith is Place with the caller's own choice of nodes and way to bind.
func PlaceWith(pods []*scheduling.Pod, candidates func(*scheduling.PodResources) []*Node, try func(*scheduling.Pod, *Node) bool) (left []*scheduling.Pod) {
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
				at = lists.FirstFrom(at, len(nodes), func(i int) bool { return nodes[i].Free.Fits(pod.Resources.Requests) && try(pod, nodes[i]) })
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
		maps.DeleteFunc(next, func(class scheduling.EquivalenceClass, _ int) bool { return class.InterPod.DependsOnOtherPods() })
	}
}

// CapacityIndex finds the few nodes of a full cluster that a pod may fit on. A target's free capacity only goes down during a
// plan, so its initial value is enough to rule it out.
type CapacityIndex struct {
	nodes []*Node
	free  []scheduling.Resources
	found map[*scheduling.PodResources][]*Node
}

// IndexCapacity indexes the nodes, and keeps their order.
func IndexCapacity(nodes []*Node) *CapacityIndex {
	index := &CapacityIndex{nodes: nodes, found: map[*scheduling.PodResources][]*Node{}}
	for _, n := range nodes {
		index.free = append(index.free, slices.Clone(n.Free))
	}
	return index
}

// Candidates returns the nodes that may have room for the requests.
func (x *CapacityIndex) Candidates(resources *scheduling.PodResources) []*Node {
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
