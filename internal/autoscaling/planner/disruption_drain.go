package planner

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// CordonSettles is how long after a cordon nothing is evicted or ended: a scheduler that chose
// the node just before may still be binding its pod.
const CordonSettles = time.Second

// DrainTimeout is how long a group's node may refuse to empty.
func DrainTimeout(group *v1alpha1.NodeGroup) time.Duration {
	return group.Spec.ScaleDown.DrainTimeout.Or(10 * time.Minute)
}

// continueDrain makes the decision again for a cordoned node. Pods are evicted only in a plan that has just done so.
func (k *shrinker) continueDrain(n *node) bool {
	if !n.marks.Draining() {
		return false
	}
	pods := n.residents()
	if !n.marks.Removing() {
		pods, _ = partition(pods, func(pod *scheduling.Pod) bool { return n.marks.Moves(pod.UID) })
	}
	timeout := DrainTimeout(n.group.NodeGroup)
	deadline := n.marks.DrainingSince.Add(timeout)
	k.lookAgainAt(deadline)
	unevicted := slices.IndexFunc(pods, func(pod *scheduling.Pod) bool { return pod.DeletionTimestamp == nil })
	overdue := !deadline.After(k.now) && !k.snapshot.FromFiles
	if overdue && unevicted >= 0 {
		reason := because("drain-timed-out", "pod %s could not be evicted within %s", pods[unevicted].Key(), timeout)
		k.keepMarked(n, reason, plan.Marks{KeptUntil: k.now.Add(timeout)})
		return true
	}
	if !n.marks.Removing() && (overdue || (len(pods) == 0 && !k.movedPodsLinger(n))) {
		k.keep(n, because("moved", "its pods have been moved"))
		return true
	}

	mark := k.cluster.Mark()
	if reason := k.whyStopDrain(n, pods); reason != nil {
		k.cluster.Rollback(mark)
		k.keep(n, *reason)
		return true
	}
	switch n.marks.For {
	case plan.CodeEmpty:
	case plan.CodeUnready:
		k.repairs++
	default:
		k.draining[n.group]++
		k.claimed[n.group]++
	}
	reason := because(n.marks.For, "%s; draining since %s", n.marks.For, timestamp(n.marks.DrainingSince))
	if n.marks.Removing() {
		k.remove(n, reason, n.marks)
	} else {
		k.plan.Move = append(k.plan.Move, plan.Move{Node: n.Name, Pods: keys(pods), Reason: reason})
		k.mark(n, reason, n.marks)
	}
	k.allowEvictions(n, pods)
	return true
}

// movedPodsLinger reports whether lifting the cordon now could let a moved pod's successor straight back.
func (k *shrinker) movedPodsLinger(n *node) bool {
	for uid := range k.terminating {
		if n.marks.Moves(uid) {
			return true
		}
	}
	return k.unjudged || slices.ContainsFunc(n.Pods, func(pod *scheduling.Pod) bool { return n.marks.Moves(pod.UID) })
}

func (k *shrinker) whyStopDrain(n *node, pods []*scheduling.Pod) *plan.Reason {
	switch {
	case n.group.Spec.Paused:
		return new(because("paused", "group %s is paused", n.group.Name))
	case n.marks.For == plan.CodeUnready && n.stage == ready:
		return new(because("recovered", "is Ready again"))
	case n.marks.For == plan.CodeEmpty && len(pods) > 0:
		return new(because("needed", "is no longer empty: pod %s was scheduled on it before it was cordoned", pods[0].Key()))
	}
	if reason := k.guard.pins(n); reason != nil && n.marks.Removing() {
		return reason
	}
	if n.marks.For == plan.CodeUnready {
		// Its pods are down already, so they lose nothing if they have to wait for a machine.
		k.vacate(n)
		return nil
	}
	// Once evictions have begun, they are what uses up a PodDisruptionBudget; the Eviction API guards the rest.
	begun := k.now.Sub(n.marks.DrainingSince) >= CordonSettles
	for _, pod := range pods {
		if reason := k.guard.blocksPod(pod, n, !begun); reason != nil && pod.DeletionTimestamp == nil {
			return reason
		}
	}
	if n.marks.Removing() {
		if n.group.atMinSize() {
			return new(n.group.minSizeReason())
		}
		k.vacate(n)
	} else {
		for _, pod := range pods {
			k.cluster.Unbind(pod, n.Node)
		}
	}
	needRoom, _ := partition(pods, func(pod *scheduling.Pod) bool { return !k.guard.successorStarted(pod) })
	hardestFirst(needRoom)
	if n.marks.For != plan.CodeEmpty {
		r := k.riskOf(needRoom)
		k.traffic.add(risk{tight: r.tight, groups: append(r.groups, n.group)})
	}
	if left := k.moveToReplacements(n, needRoom); len(left) > 0 {
		return new(because("needed", "pod %s no longer fits on another node", left[0].Key()))
	}
	return nil
}

func (k *shrinker) allowEvictions(n *node, pods []*scheduling.Pod) {
	if settled := n.marks.DrainingSince.Add(CordonSettles); settled.After(k.now) {
		k.lookAgainAt(settled)
		return
	}
	if n.request == nil || !n.object.Spec.Unschedulable {
		return
	}
	drain := plan.Drain{Node: n.object, Request: n.request, Remove: n.marks.Removing(), Pods: map[types.UID]bool{}, StartFirst: map[types.UID]types.NamespacedName{}}
	for _, pod := range pods {
		drain.Pods[pod.UID] = true
		if deployment := k.guard.startsFirst(pod, n.group); deployment != nil && n.marks.For != plan.CodeUnready {
			drain.StartFirst[pod.UID] = types.NamespacedName{Namespace: deployment.Namespace, Name: deployment.Name}
		}
	}
	k.plan.Drains = append(k.plan.Drains, drain)
}

func keys(pods []*scheduling.Pod) []string {
	names := make([]string, len(pods))
	for i, pod := range pods {
		names[i] = pod.Key()
	}
	slices.Sort(names)
	return names
}
