package planner

import (
	"cmp"
	"slices"

	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// mergeHostSpreadLaunches cancels the launches that a spread over hosts turns out not to need. Packing must assume that some
// node has none of the workload's pods, which allows only maxSkew on each. But once every node has some, the scheduler accepts more.
func (s *simulation) mergeHostSpreadLaunches(from int) {
	candidates, _ := partition(s.planned[from:], func(n *node) bool {
		return slices.ContainsFunc(n.Pods, func(pod *scheduling.Pod) bool { return pod.InterPod.SpreadsOverHosts() })
	})
	slices.SortStableFunc(candidates, func(a, b *node) int { return cmp.Compare(a.Usage(), b.Usage()) })
	// Each attempt reads every planned node, so the first ones cancel many launches at once, and the last ones are limited.
	const maxSingleAttempts = 8
	for perZone := len(candidates) / 2; perZone > 0; {
		// If the pods are spread over zones too, the zones must shrink together, or one zone's nodes would get too many.
		taken := map[int]int{}
		batch, rest := partition(candidates, func(n *node) bool {
			taken[n.option.domain]++
			return taken[n.option.domain] <= perZone
		})
		if len(batch) > 0 && s.mergeLaunches(batch, from) {
			candidates = rest
		} else {
			perZone /= 2
		}
	}
	for _, n := range candidates[:min(len(candidates), maxSingleAttempts)] {
		s.mergeLaunches([]*node{n}, from)
	}
}

// podsToMerge are pods that may go to the same planned nodes.
type podsToMerge struct {
	pods    []*scheduling.Pod
	targets []*node
	// next is the index of the target to try first.
	next int
}

// mergeLaunches cancels the launches if their pods all fit on the other planned nodes from that index on.
func (s *simulation) mergeLaunches(nodes []*node, from int) bool {
	const anyDomain = -1
	checkpoint, cancelled := s.cluster.Checkpoint(), map[*node]bool{}
	for _, n := range nodes {
		cancelled[n] = true
	}
	_, others := partition(s.planned[from:], func(n *node) bool { return cancelled[n] })
	var queues []*podsToMerge
	byDomain := map[int]*podsToMerge{}
	for _, n := range nodes {
		pods, domain := n.plannedPods(), anyDomain
		// The pods stay in their zone if a constraint over zones could be affected.
		if s.summaryOf(pods).domainBound {
			domain = n.option.domain
		}
		if byDomain[domain] == nil {
			targets, _ := partition(others, func(other *node) bool { return domain == anyDomain || other.option.domain == domain })
			byDomain[domain] = &podsToMerge{targets: targets}
			queues = append(queues, byDomain[domain])
		}
		byDomain[domain].pods = append(byDomain[domain].pods, pods...)
		for _, pod := range pods {
			s.cluster.Unbind(pod, n.Node)
		}
		s.cancelLaunch(n)
	}
	if slices.ContainsFunc(nodes, func(n *node) bool { return n.group.plannedSize < int(n.group.Spec.MinSize) }) || !s.placeInTurn(queues) {
		s.cluster.Rollback(checkpoint)
		return false
	}
	setUndoable(s, &s.planned, slices.Concat(s.planned[:from], others))
	return true
}

// placeInTurn binds one pod of each queue at a time, as a spread over zones requires, and reports whether it bound them all.
func (s *simulation) placeInTurn(queues []*podsToMerge) bool {
	for _, q := range queues {
		sortForPlacement(q.pods)
	}
	for progress := true; progress; {
		progress = false
		for _, q := range queues {
			if len(q.pods) == 0 {
				continue
			}
			if at := firstFrom(q.next, len(q.targets), func(i int) bool { return s.tryBind(q.pods[0], q.targets[i]) }); at >= 0 {
				q.pods, q.next, progress = q.pods[1:], at, true
			}
		}
	}
	return !slices.ContainsFunc(queues, func(q *podsToMerge) bool { return len(q.pods) > 0 })
}
