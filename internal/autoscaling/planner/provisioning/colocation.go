package provisioning

import (
	"slices"

	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// provisionColocated handles pods whose pod affinity requires the same node as another pending pod, by launching one machine
// for the pair. Bin packing would fill the target's node and leave no capacity beside it. It returns the remaining pods, in
// order.
func (p *Provisioner) provisionColocated(pods []*scheduling.Pod, scope LaunchScope) (left []*scheduling.Pod) {
	placed := map[*scheduling.Pod]bool{}
	targetsOf := map[*scheduling.InterPodConstraints][]*scheduling.Pod{}
	// lastNode is where the last pod of each equivalence class went, and so where the next one most likely fits.
	lastNode := map[scheduling.EquivalenceClass]int{}
	for _, dependent := range pods {
		if !dependent.InterPod.NeedsColocation() || placed[dependent] {
			continue
		}
		targets, known := targetsOf[dependent.InterPod]
		if !known {
			targets = lists.Filter(pods, func(pod *scheduling.Pod) bool {
				return !pod.InterPod.NeedsColocation() && dependent.InterPod.HasAffinityTo(pod.InterPod)
			})
		}
		for len(targets) > 0 && placed[targets[0]] {
			targets = targets[1:]
		}
		if targetsOf[dependent.InterPod] = targets; len(targets) == 0 {
			continue
		}
		ours := p.Planned[scope.FirstLaunch:]
		if at := lists.FirstFrom(lastNode[dependent.EquivalenceClass], len(ours), func(i int) bool { return p.TryBind(dependent, ours[i]) }); at >= 0 {
			placed[dependent], lastNode[dependent.EquivalenceClass] = true, at
		} else if p.LaunchOneFor([]*scheduling.Pod{targets[0], dependent}, scope.Options) != nil {
			placed[dependent], placed[targets[0]], lastNode[dependent.EquivalenceClass] = true, true, len(ours)
		}
	}
	return slices.DeleteFunc(pods, func(pod *scheduling.Pod) bool { return placed[pod] })
}
