package planner

import (
	"slices"
	"strings"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// rebalance moves some of a node's pods to free capacity on other nodes, and keeps the node. It is cordoned during the move, or
// a bin-packing scheduler would put the pods straight back.
func (d *disruptor) rebalance(n *node) bool {
	daemon := d.unfitDaemonPod(n)
	pods, reason := []*scheduling.Pod(nil), plan.Reason{}
	if d.mayRebalance(n, daemon) {
		pods, reason = d.chooseMoves(n, daemon)
	}
	if len(pods) == 0 {
		if daemon != nil {
			d.markUnschedulable(daemon, because(plan.CodeDaemonRoom, "does not fit on node %s, and a new node would not help a DaemonSet pod; Podtide evicts other pods for it "+
				"once they fit elsewhere; or give the DaemonSet a higher priority so that it preempts them", n.Name))
		}
		return false
	}
	setUndoable(d.simulation, &n.disrupted, true)
	d.budgetUsed[n.group]++
	uids := make([]string, len(pods))
	for i, pod := range pods {
		uids[i] = string(pod.UID)
	}
	d.plan.Move = append(d.plan.Move, plan.Move{Node: n.Name, Pods: keys(pods), Reason: reason, Paused: n.group.Spec.Paused})
	d.setMarks(n, reason, plan.Marks{DrainingSince: d.now, For: reason.Code, MovingPods: strings.Join(uids, ",")})
	return true
}

func (d *disruptor) mayRebalance(n *node, daemon *scheduling.Pod) bool {
	if wanted := n.group.Spec.Rebalance; daemon == nil && !wanted.TopologySpread && !n.wouldOverload(nil) {
		return false
	}
	if cooled := n.group.cooldownEnd(d.now); cooled.After(d.now) && !d.skipsWaits(n.group) {
		d.requeueAt(cooled)
		return false
	}
	return n.neededForPods() == nil && !n.cordonedByOthers() && d.overDisruptionBudget(n.group, d.budgetUsed) == nil
}

func (d *disruptor) chooseMoves(n *node, daemon *scheduling.Pod) ([]*scheduling.Pod, plan.Reason) {
	movable, _ := partition(n.reschedulablePods(), func(pod *scheduling.Pod) bool { return d.blockers.forEviction(pod, n, true) == nil })
	sortForPlacement(movable)
	switch usage := n.Usage(); {
	case daemon != nil:
		return d.moveUntil(n, movable, func() bool { return d.unfitDaemonPod(n) == nil }),
			because(plan.CodeDaemonRoom, "frees capacity for the DaemonSet pod %s", daemon.Key())
	case n.wouldOverload(nil):
		return d.moveUntil(n, movable, func() bool { return !n.wouldOverload(nil) }),
			because(plan.CodeOverloaded, "%.0f%% requested, above the group's rebalance.overloadedAbovePercent of %d%%", 100*usage, n.group.Spec.Rebalance.OverloadedAbovePercent)
	}
	var moved []*scheduling.Pod
	for _, pod := range movable {
		if pod.InterPod.Skewed(n.Node) && d.moveAsScheduled(pod, n) {
			moved = append(moved, pod)
		}
	}
	return moved, because(plan.CodeSkewed, "brings pods back within their topology spread")
}

// moveUntil moves pods until enough returns true. It prefers a single pod, trying the least important first. If even moving all
// of them is not enough, it moves none.
func (d *disruptor) moveUntil(n *node, movable []*scheduling.Pod, enough func() bool) (moved []*scheduling.Pod) {
	checkpoint := d.cluster.Checkpoint()
	for _, pod := range slices.Backward(movable) {
		if d.moveAsScheduled(pod, n) && enough() {
			return []*scheduling.Pod{pod}
		}
		d.cluster.Rollback(checkpoint)
	}
	for _, pod := range slices.Backward(movable) {
		if !d.moveAsScheduled(pod, n) {
			continue
		}
		if moved = append(moved, pod); enough() {
			return moved
		}
	}
	d.cluster.Rollback(checkpoint)
	return nil
}

// moveAsScheduled moves a pod to the node that its scheduler would likely choose: the emptiest for the default scheduler,
// otherwise the fullest. It refuses if that would overload the node, since the pod would then be moved again and again.
func (d *disruptor) moveAsScheduled(pod *scheduling.Pod, from *node) bool {
	checkpoint := d.cluster.Checkpoint()
	d.cluster.Unbind(pod, from.Node)
	from.disrupted = true
	chosen := d.likelyNode(pod, nil, usesDefaultScheduler(pod))
	from.disrupted = false
	if chosen == nil || chosen.wouldOverload(pod) {
		d.cluster.Rollback(checkpoint)
		return false
	}
	d.cluster.Bind(pod, chosen.Node)
	return true
}

// wouldOverload reports whether the node is above its group's overloadedAbovePercent once the pod, which may be nil, is added.
func (n *node) wouldOverload(pod *scheduling.Pod) bool {
	if n.group == nil || n.group.Spec.Rebalance.OverloadedAbovePercent == 0 {
		return false
	}
	with := scheduling.Node{Allocatable: n.Allocatable, Free: slices.Clone(n.Free)}
	if pod != nil {
		with.Free.Add(pod.Resources.Requests, -1)
	}
	return 100*with.Usage() > float64(n.group.Spec.Rebalance.OverloadedAbovePercent)+1e-9
}

// unfitDaemonPod returns a pending DaemonSet pod that the node has too little free capacity for, or nil.
func (s *simulation) unfitDaemonPod(n *node) *scheduling.Pod {
	for _, pod := range n.Pods {
		// In a live cluster only a real pod counts, since a placeholder's pod may never be created.
		if pod.Spec.NodeName != "" || !podutil.IsOwnedByDaemonSet(pod.Pod) || (daemonTarget(pod.Pod) != n.Name && !s.snapshot.FromFiles) {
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
