package planner

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// CordonGracePeriod is how long Podtide waits after a cordon before it evicts or terminates anything. A scheduler that chose the
// node just before the cordon may still be binding its pod.
const CordonGracePeriod = time.Second

// DrainTimeout is how long a drain may take before Podtide gives up and uncordons the node.
func DrainTimeout(group *v1alpha1.NodeGroup) time.Duration {
	return group.Spec.ScaleDown.DrainTimeout.Or(10 * time.Minute)
}

// continueDrain validates a drain in progress against the current snapshot. Pods are evicted only by a plan that has just done
// so.
func (d *disruptor) continueDrain(n *node) bool {
	if !n.marks.Draining() {
		return false
	}
	pods := n.reschedulablePods()
	if !n.marks.Removing() {
		pods, _ = partition(pods, func(pod *scheduling.Pod) bool { return n.marks.Moves(pod.UID) })
	}
	timeout := DrainTimeout(n.group.NodeGroup)
	deadline := n.marks.DrainingSince.Add(timeout)
	d.requeueAt(deadline)
	unevicted := slices.IndexFunc(pods, func(pod *scheduling.Pod) bool { return pod.DeletionTimestamp == nil })
	overdue := !deadline.After(d.now) && !d.snapshot.FromFiles
	if overdue && unevicted >= 0 {
		reason := because("drain-timed-out", "pod %s could not be evicted within %s", pods[unevicted].Key(), timeout)
		d.keepMarked(n, reason, plan.Marks{KeptUntil: d.now.Add(timeout)})
		return true
	}
	if !n.marks.Removing() && (overdue || (len(pods) == 0 && !d.movedPodsCouldReturn(n))) {
		d.keep(n, because("moved", "its pods have been moved"))
		return true
	}

	checkpoint := d.cluster.Checkpoint()
	if reason := d.whyStopDrain(n, pods); reason != nil {
		d.cluster.Rollback(checkpoint)
		d.keep(n, *reason)
		return true
	}
	switch n.marks.For {
	case plan.CodeEmpty:
	case plan.CodeUnready:
		d.repairs++
	default:
		d.draining[n.group]++
		d.budgetUsed[n.group]++
	}
	reason := because(n.marks.For, "%s; draining since %s", n.marks.For, timestamp(n.marks.DrainingSince))
	if n.marks.Removing() {
		d.remove(n, reason, n.marks)
	} else {
		d.plan.Move = append(d.plan.Move, plan.Move{Node: n.Name, Pods: keys(pods), Reason: reason})
		d.setMarks(n, reason, n.marks)
	}
	d.allowEvictions(n, pods)
	return true
}

// movedPodsCouldReturn reports whether a moved pod could be recreated on the same node if it were uncordoned now.
func (d *disruptor) movedPodsCouldReturn(n *node) bool {
	for uid := range d.terminatingPods {
		if n.marks.Moves(uid) {
			return true
		}
	}
	return d.hasUntriedPods || slices.ContainsFunc(n.Pods, func(pod *scheduling.Pod) bool { return n.marks.Moves(pod.UID) })
}

func (d *disruptor) whyStopDrain(n *node, pods []*scheduling.Pod) *plan.Reason {
	switch {
	case n.group.Spec.Paused:
		return new(because("paused", "group %s is paused", n.group.Name))
	case n.marks.For == plan.CodeUnready && n.stage == ready:
		return new(because("recovered", "is Ready again"))
	case n.marks.For == plan.CodeEmpty && len(pods) > 0:
		return new(because("needed", "is no longer empty: pod %s was scheduled on it before it was cordoned", pods[0].Key()))
	}
	if reason := d.blockers.forRemoval(n); reason != nil && n.marks.Removing() {
		return reason
	}
	if n.marks.For == plan.CodeUnready {
		// Its pods are already down, so they lose nothing by waiting for a new machine.
		d.simulateDrain(n)
		return nil
	}
	// Once evictions begin, they themselves use up the PodDisruptionBudgets. So stop checking those, and let the Eviction API
	// enforce them.
	begun := d.now.Sub(n.marks.DrainingSince) >= CordonGracePeriod
	for _, pod := range pods {
		if reason := d.blockers.forEviction(pod, n, !begun); reason != nil && pod.DeletionTimestamp == nil {
			return reason
		}
	}
	if n.marks.Removing() {
		if n.group.atMinSize() {
			return new(n.group.minSizeReason())
		}
		d.simulateDrain(n)
	} else {
		for _, pod := range pods {
			d.cluster.Unbind(pod, n.Node)
		}
	}
	toPlace, _ := partition(pods, func(pod *scheduling.Pod) bool { return !d.blockers.replacementPodStarted(pod) })
	sortForPlacement(toPlace)
	if n.marks.For != plan.CodeEmpty {
		r := d.riskOf(toPlace)
		d.movesInFlight.add(risk{tight: r.tight, groups: append(r.groups, n.group)})
	}
	if left := d.moveToReplacements(n, toPlace); len(left) > 0 {
		return new(because("needed", "pod %s no longer fits on another node", left[0].Key()))
	}
	return nil
}

func (d *disruptor) allowEvictions(n *node, pods []*scheduling.Pod) {
	if graceEnd := n.marks.DrainingSince.Add(CordonGracePeriod); graceEnd.After(d.now) {
		d.requeueAt(graceEnd)
		return
	}
	if n.request == nil || !n.object.Spec.Unschedulable {
		return
	}
	drain := plan.Drain{Node: n.object, Request: n.request, Remove: n.marks.Removing(), Pods: map[types.UID]bool{}, StartFirst: map[types.UID]types.NamespacedName{}}
	for _, pod := range pods {
		drain.Pods[pod.UID] = true
		if deployment := d.blockers.startsFirst(pod, n.group); deployment != nil && n.marks.For != plan.CodeUnready {
			drain.StartFirst[pod.UID] = types.NamespacedName{Namespace: deployment.Namespace, Name: deployment.Name}
		}
	}
	d.plan.Drains = append(d.plan.Drains, drain)
}

func keys(pods []*scheduling.Pod) []string {
	names := make([]string, len(pods))
	for i, pod := range pods {
		names[i] = pod.Key()
	}
	slices.Sort(names)
	return names
}
