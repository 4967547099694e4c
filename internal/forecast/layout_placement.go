package forecast

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// place puts each pod on the node that the plan gives it. It returns the evicted pods for which the plan has none.
func (b *layoutBuilder) place(plan *plan.Plan) (unplaced []string) {
	destinations, evicted := map[string]*layoutNode{}, map[string]bool{}
	for _, p := range plan.Placements {
		if destinations[p.Pod] = b.byName[p.Node]; p.Launch != nil {
			destinations[p.Pod] = b.launched[*p.Launch]
		}
	}
	for _, move := range plan.Move {
		for _, pod := range move.Pods {
			evicted[pod] = true
		}
	}
	for _, pod := range b.pods {
		switch from, to := b.byName[pod.Spec.NodeName], destinations[pod.Key()]; {
		case from != nil && from.Action != NodeRemoved && !evicted[pod.Key()]:
			b.bind(pod, from)
		case to != nil:
			b.bind(pod, to)
		case from == nil:
		case podutil.IsOwnedByNode(pod.Pod):
			b.cluster.Bind(pod, from.simulated)
		default:
			unplaced = append(unplaced, pod.Key())
		}
	}
	for _, n := range b.nodes {
		b.addMissingDaemonPods(n)
	}
	return unplaced
}

func (b *layoutBuilder) bind(pod *scheduling.Pod, n *layoutNode) {
	b.cluster.Bind(pod, n.simulated)
	b.at[pod] = n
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
