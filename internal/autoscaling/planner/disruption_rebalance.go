package planner

import (
	"slices"
	"strings"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// rebalance moves some pods off a node that stays, to room that is already there. The node is cordoned
// meanwhile, or a packing scheduler would put them straight back.
func (k *shrinker) rebalance(n *node) bool {
	daemon := k.crowdedOutDaemon(n)
	pods, reason := []*scheduling.Pod(nil), plan.Reason{}
	if k.mayRebalance(n, daemon) {
		pods, reason = k.chooseMoves(n, daemon)
	}
	if len(pods) == 0 {
		if daemon != nil {
			k.refuse(daemon, because(plan.CodeDaemonRoom, "does not fit on node %s, and a new node would not help a DaemonSet pod; Podtide evicts other pods for it "+
				"once they fit elsewhere; or give the DaemonSet a higher priority so that it preempts them", n.Name))
		}
		return false
	}
	set(k.state, &n.going, true)
	k.claimed[n.group]++
	uids := make([]string, len(pods))
	for i, pod := range pods {
		uids[i] = string(pod.UID)
	}
	k.plan.Move = append(k.plan.Move, plan.Move{Node: n.Name, Pods: keys(pods), Reason: reason, Paused: n.group.Spec.Paused})
	k.mark(n, reason, plan.Marks{DrainingSince: k.now, For: reason.Code, MovingPods: strings.Join(uids, ",")})
	return true
}

func (k *shrinker) mayRebalance(n *node, daemon *scheduling.Pod) bool {
	if wanted := n.group.Spec.Rebalance; daemon == nil && !wanted.TopologySpread && !n.wouldOverload(nil) {
		return false
	}
	if cooled := n.group.cooledAt(k.now); cooled.After(k.now) && !k.waitsAreOver(n.group) {
		k.lookAgainAt(cooled)
		return false
	}
	return n.awaitsPods() == nil && !n.cordonedByOthers() && k.overBudget(n.group, k.claimed) == nil
}

func (k *shrinker) chooseMoves(n *node, daemon *scheduling.Pod) ([]*scheduling.Pod, plan.Reason) {
	movable, _ := partition(n.residents(), func(pod *scheduling.Pod) bool { return k.guard.blocksPod(pod, n, true) == nil })
	hardestFirst(movable)
	switch usage := n.Usage(); {
	case daemon != nil:
		return k.moveUntil(n, movable, func() bool { return k.crowdedOutDaemon(n) == nil }),
			because(plan.CodeDaemonRoom, "frees capacity for the DaemonSet pod %s", daemon.Key())
	case n.wouldOverload(nil):
		return k.moveUntil(n, movable, func() bool { return !n.wouldOverload(nil) }),
			because(plan.CodeOverloaded, "%.0f%% requested, above the group's rebalance.overloadedAbovePercent of %d%%", 100*usage, n.group.Spec.Rebalance.OverloadedAbovePercent)
	}
	var moved []*scheduling.Pod
	for _, pod := range movable {
		if pod.Ties.Skewed(n.Node) && k.moveAsScheduled(pod, n) {
			moved = append(moved, pod)
		}
	}
	return moved, because(plan.CodeSkewed, "brings pods back within their topology spread")
}

// moveUntil moves the least important single pod that is enough, else as many as it takes, else none.
func (k *shrinker) moveUntil(n *node, movable []*scheduling.Pod, enough func() bool) (moved []*scheduling.Pod) {
	mark := k.cluster.Mark()
	for _, pod := range slices.Backward(movable) {
		if k.moveAsScheduled(pod, n) && enough() {
			return []*scheduling.Pod{pod}
		}
		k.cluster.Rollback(mark)
	}
	for _, pod := range slices.Backward(movable) {
		if !k.moveAsScheduled(pod, n) {
			continue
		}
		if moved = append(moved, pod); enough() {
			return moved
		}
	}
	k.cluster.Rollback(mark)
	return nil
}

// moveAsScheduled moves a pod only if the node that its scheduler would likely choose is not overloaded by it:
// the emptiest for the default scheduler, else the fullest. Otherwise the pod would be passed round for ever.
func (k *shrinker) moveAsScheduled(pod *scheduling.Pod, from *node) bool {
	mark := k.cluster.Mark()
	k.cluster.Unbind(pod, from.Node)
	from.going = true
	chosen := k.likelyNode(pod, nil, usesDefaultScheduler(pod))
	from.going = false
	if chosen == nil || chosen.wouldOverload(pod) {
		k.cluster.Rollback(mark)
		return false
	}
	k.cluster.Bind(pod, chosen.Node)
	return true
}

// wouldOverload reports whether the node, with the pod if there is one, is above its group's threshold.
func (n *node) wouldOverload(pod *scheduling.Pod) bool {
	if n.group == nil || n.group.Spec.Rebalance.OverloadedAbovePercent == 0 {
		return false
	}
	with := scheduling.Node{Allocatable: n.Allocatable, Free: slices.Clone(n.Free)}
	if pod != nil {
		with.Free.Add(pod.Footprint.Requests, -1)
	}
	return 100*with.Usage() > float64(n.group.Spec.Rebalance.OverloadedAbovePercent)+1e-9
}

// crowdedOutDaemon returns a pending DaemonSet pod that the node lacks room for.
func (s *state) crowdedOutDaemon(n *node) *scheduling.Pod {
	for _, pod := range n.Pods {
		// In a live cluster a stand-in is not enough, since its real pod may never be created.
		if pod.Spec.NodeName != "" || !podutil.IsOwnedByDaemonSet(pod.Pod) || (daemonTarget(pod.Pod) != n.Name && !s.snapshot.FromFiles) {
			continue
		}
		for i, amount := range pod.Footprint.Requests {
			if amount > 0 && n.Free[i] < 0 {
				return pod
			}
		}
	}
	return nil
}
