package forecast

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// place puts each pod on the node that the plan gives it. The plan names no node for an evicted pod, so these go,
// largest first, to the fullest node that they fit on. It returns the pods that fit nowhere.
func (b *layoutBuilder) place(plan *plan.Plan) (unplaced []string) {
	destinations, evicted := map[string]*layoutNode{}, map[string]bool{}
	for pod, node := range plan.Placed {
		destinations[pod] = b.byName[node]
	}
	for i, launch := range plan.Launch {
		for _, pod := range launch.Pods {
			destinations[pod] = b.launched[i]
		}
	}
	for _, move := range plan.Move {
		for _, pod := range move.Pods {
			evicted[pod] = true
		}
	}
	var moving []*scheduling.Pod
	for _, pod := range b.pods {
		switch n := cmp.Or(destinations[pod.Key()], b.byName[pod.Spec.NodeName]); {
		case n == nil:
		case n.Action != NodeRemoved && (!evicted[pod.Key()] || n.Name != pod.Spec.NodeName):
			b.bind(pod, n)
		case podutil.IsOwnedByNode(pod.Pod):
			b.cluster.Bind(pod, n.simulated)
		default:
			moving = append(moving, pod)
		}
	}
	for _, n := range b.nodes {
		b.addMissingDaemonPods(n)
		if n.Action != NodeRemoved {
			b.cluster.Add(n.simulated)
		}
	}
	slices.SortFunc(moving, func(a, b *scheduling.Pod) int {
		return cmp.Or(cmp.Compare(b.Resources.Accelerators, a.Resources.Accelerators), slices.Compare(b.Resources.Requests, a.Resources.Requests),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	start := b.cluster.Checkpoint()
	left := b.moveAll(moving)
	if len(left) > 0 {
		// The planner drains one node at a time, and a tight plan may fit only in that order.
		b.cluster.Rollback(start)
		byNode := slices.Clone(moving)
		slices.SortStableFunc(byNode, func(a, b *scheduling.Pod) int { return cmp.Compare(a.Spec.NodeName, b.Spec.NodeName) })
		if other := b.moveAll(byNode); len(other) <= len(left) {
			left = other
		} else {
			b.cluster.Rollback(start)
			b.moveAll(moving)
		}
	}
	for _, pod := range left {
		unplaced = append(unplaced, pod.Key())
	}
	return unplaced
}

// moveAll returns the pods that fit nowhere. It makes two passes, because one pod's affinity or spread may depend on a later pod.
func (b *layoutBuilder) moveAll(pods []*scheduling.Pod) []*scheduling.Pod {
	for _, pod := range pods {
		delete(b.at, pod)
	}
	return slices.DeleteFunc(slices.DeleteFunc(slices.Clone(pods), b.moveToFullest), b.moveToFullest)
}

func (b *layoutBuilder) bind(pod *scheduling.Pod, n *layoutNode) {
	b.cluster.Bind(pod, n.simulated)
	b.at[pod] = n
}

func (b *layoutBuilder) moveToFullest(pod *scheduling.Pod) (moved bool) {
	var best *layoutNode
	for _, n := range b.nodes {
		if !n.unschedulable && (best == nil || n.simulated.FullnessWith(pod) > best.simulated.FullnessWith(pod)) && b.cluster.Fits(pod, n.simulated) {
			best = n
		}
	}
	if best != nil {
		b.bind(pod, best)
	}
	return best != nil
}

// addMissingDaemonPods adds the DaemonSet pods that a node should have and does not, as the planner counts them.
func (b *layoutBuilder) addMissingDaemonPods(n *layoutNode) {
	for _, daemon := range b.daemons {
		present := slices.ContainsFunc(n.simulated.Pods, func(pod *scheduling.Pod) bool {
			owner := metav1.GetControllerOfNoCopy(pod.Pod)
			return owner != nil && owner.Kind == "DaemonSet" && owner.Name == daemon.Name && pod.Namespace == daemon.Namespace
		})
		if present || cmp.Or(daemon.Spec.NodeName, n.Name) != n.Name || !daemon.NodeConstraints.DaemonRunsOn(n.simulated) {
			continue
		}
		b.cluster.Bind(daemon, n.simulated)
		if n.Action != NodeLaunched {
			n.Before = append(n.Before, PodLayout{Pod: daemon.Pod, Action: PodDaemon})
		}
		if n.Action != NodeRemoved {
			n.After = append(n.After, PodLayout{Pod: daemon.Pod, Action: PodDaemon})
		}
	}
}
