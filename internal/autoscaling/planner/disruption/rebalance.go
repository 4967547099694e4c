package disruption

import (
	"slices"
	"strings"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// rebalance moves some of a node's pods to free capacity on other nodes, and keeps the node. It is cordoned during the move, or
// a bin-packing scheduler would put the pods straight back.
func (d *disruptor) rebalance(n *simulation.Node) bool {
	daemon := unfitDaemonPod(d.Simulation, n)
	pods, reason := []*scheduling.Pod(nil), plan.Reason{}
	if d.mayRebalance(n, daemon) {
		pods, reason = d.chooseMoves(n, daemon)
	}
	if len(pods) == 0 {
		if daemon != nil {
			d.MarkUnschedulable(daemon, plan.Because(plan.CodeDaemonRoom, "does not fit on node %s, and a new node would not help a DaemonSet pod; Podtide evicts other pods for it "+
				"once they fit elsewhere; or give the DaemonSet a higher priority so that it preempts them", n.Name))
		}
		return false
	}
	scheduling.SetUndoable(d.Cluster, &n.Disrupted, true)
	d.budgetUsed[n.Group]++
	uids := make([]string, len(pods))
	for i, pod := range pods {
		uids[i] = string(pod.UID)
	}
	d.Plan.Move = append(d.Plan.Move, plan.Move{Node: n.Name, Pods: keys(pods), Reason: reason, Paused: d.DryRun})
	d.record(&Disruption{Reason: reason, Phase: v1alpha1.DisruptionDraining}, n)
	d.setMarks(n, reason, plan.Marks{DrainingSince: d.Now, For: reason.Code, MovingPods: strings.Join(uids, ",")})
	return true
}

func (d *disruptor) mayRebalance(n *simulation.Node, daemon *scheduling.Pod) bool {
	if wanted := n.Group.Spec.Rebalance; daemon == nil && !wanted.TopologySpread && !wouldOverload(n, nil) {
		return false
	}
	if cooled := cooldownEnd(n.Group, d.Now); cooled.After(d.Now) && !d.SkipsWaits() {
		d.RequeueAt(cooled)
		return false
	}
	return neededForPods(n) == nil && !n.CordonedByOthers() && d.overDisruptionBudget(n.Group, plan.CodeUnderused, d.budgetUsed) == nil
}

func (d *disruptor) chooseMoves(n *simulation.Node, daemon *scheduling.Pod) ([]*scheduling.Pod, plan.Reason) {
	movable := lists.Filter(n.ReschedulablePods(), func(pod *scheduling.Pod) bool { return d.blockers.forEviction(pod, n, true) == nil })
	simulation.SortForPlacement(movable)
	switch usage := n.Usage(); {
	case daemon != nil:
		return d.moveUntil(n, movable, func() bool { return unfitDaemonPod(d.Simulation, n) == nil }),
			plan.Because(plan.CodeDaemonRoom, "frees capacity for the DaemonSet pod %s", daemon.Key())
	case wouldOverload(n, nil):
		return d.moveUntil(n, movable, func() bool { return !wouldOverload(n, nil) }),
			plan.Because(plan.CodeOverloaded, "%.0f%% requested, above the group's rebalance.overloadedAbovePercent of %d%%", 100*usage, n.Group.Spec.Rebalance.OverloadedAbovePercent)
	}
	var moved []*scheduling.Pod
	for _, pod := range movable {
		if pod.InterPod.Skewed(n.Node) && d.moveAsScheduled(pod, n) {
			moved = append(moved, pod)
		}
	}
	return moved, plan.Because(plan.CodeSkewed, "brings pods back within their topology spread")
}

// moveUntil moves pods until enough returns true. It prefers a single pod, trying the least important first. If even moving all
// of them is not enough, it moves none.
func (d *disruptor) moveUntil(n *simulation.Node, movable []*scheduling.Pod, enough func() bool) (moved []*scheduling.Pod) {
	checkpoint := d.Cluster.Checkpoint()
	for _, pod := range slices.Backward(movable) {
		if d.moveAsScheduled(pod, n) && enough() {
			return []*scheduling.Pod{pod}
		}
		d.Cluster.Rollback(checkpoint)
	}
	for _, pod := range slices.Backward(movable) {
		if !d.moveAsScheduled(pod, n) {
			continue
		}
		if moved = append(moved, pod); enough() {
			return moved
		}
	}
	d.Cluster.Rollback(checkpoint)
	return nil
}

// moveAsScheduled moves a pod to the node that its scheduler would likely choose: the emptiest for the default scheduler,
// otherwise the fullest. It refuses if that would overload the node, since the pod would then be moved again and again.
func (d *disruptor) moveAsScheduled(pod *scheduling.Pod, from *simulation.Node) bool {
	checkpoint := d.Cluster.Checkpoint()
	d.Cluster.Unbind(pod, from.Node)
	from.Disrupted = true
	chosen := d.likelyNode(pod, nil, d.usesDefaultScheduler(pod))
	from.Disrupted = false
	if chosen == nil || wouldOverload(chosen, pod) {
		d.Cluster.Rollback(checkpoint)
		return false
	}
	d.Cluster.Bind(pod, chosen.Node)
	return true
}

// wouldOverload reports whether the node is above its group's overloadedAbovePercent once the pod, which may be nil, is added.
func wouldOverload(n *simulation.Node, pod *scheduling.Pod) bool {
	if n.Group == nil || n.Group.Spec.Rebalance.OverloadedAbovePercent == 0 {
		return false
	}
	with := scheduling.Node{Allocatable: n.Allocatable, Free: slices.Clone(n.Free)}
	if pod != nil {
		with.Free.Add(pod.Resources.Requests, -1)
	}
	return 100*with.Usage() > float64(n.Group.Spec.Rebalance.OverloadedAbovePercent)+1e-9
}

// unfitDaemonPod returns a pending DaemonSet pod that the node has too little free capacity for, or nil.
func unfitDaemonPod(s *simulation.Simulation, n *simulation.Node) *scheduling.Pod {
	for _, pod := range n.Pods {
		// In a live cluster only a real pod counts, since a placeholder's pod may never be created.
		if pod.Spec.NodeName != "" || !podutil.IsOwnedByDaemonSet(pod.Pod) || (simulation.DaemonTarget(pod.Pod) != n.Name && !s.Snapshot.FromFiles) {
			continue
		}
		for i, amount := range pod.Resources.Requests {
			if amount > 0 && n.Free[i] < 0 {
				return pod
			}
		}
	}
	return nil
}
