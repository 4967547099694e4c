package planner

import (
	"slices"

	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// buyCompanions buys a machine for each pending pod that others must share a node with, together with the first of those.
// The packer would fill such a pod's node and leave them no room. It returns the pods that it leaves, in their order.
func (s *state) buyCompanions(pods []*scheduling.Pod, m market) (left []*scheduling.Pod) {
	placed := map[*scheduling.Pod]bool{}
	sought := map[*scheduling.Ties][]*scheduling.Pod{}
	// lastJoined is where the last pod of each shape went, and so where the next is likeliest to fit.
	lastJoined := map[scheduling.Shape]int{}
	for _, follower := range pods {
		if !follower.Ties.SeeksOnNode() || placed[follower] {
			continue
		}
		targets, known := sought[follower.Ties]
		if !known {
			targets, _ = partition(pods, func(pod *scheduling.Pod) bool { return !pod.Ties.SeeksOnNode() && follower.Ties.Seeks(pod.Ties) })
		}
		for len(targets) > 0 && placed[targets[0]] {
			targets = targets[1:]
		}
		if sought[follower.Ties] = targets; len(targets) == 0 {
			continue
		}
		ours := s.planned[m.from:]
		if at := firstFrom(lastJoined[follower.Shape], len(ours), func(i int) bool { return s.tryBind(follower, ours[i]) }); at >= 0 {
			placed[follower], lastJoined[follower.Shape] = true, at
		} else if s.buyOneFor([]*scheduling.Pod{targets[0], follower}, m.offers) != nil {
			placed[follower], placed[targets[0]], lastJoined[follower.Shape] = true, true, len(ours)
		}
	}
	return slices.DeleteFunc(pods, func(pod *scheduling.Pod) bool { return placed[pod] })
}
