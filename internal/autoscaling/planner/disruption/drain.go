package disruption

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// continueDrain validates a drain in progress against the current snapshot. Pods are evicted only by a plan that has just done
// so.
func (d *disruptor) continueDrain(n *simulation.Node) bool {
	if !n.Marks.Draining() {
		return false
	}
	pods := n.ReschedulablePods()
	if !n.Marks.Removing() {
		pods = lists.Filter(pods, func(pod *scheduling.Pod) bool { return n.Marks.Moves(pod.UID) })
	}
	timeout := nodestate.DrainTimeout(n.Group.NodeGroup)
	deadline := n.Marks.DrainingSince.Add(timeout)
	d.RequeueAt(deadline)
	unevicted := slices.IndexFunc(pods, func(pod *scheduling.Pod) bool { return pod.DeletionTimestamp == nil })
	overdue := !deadline.After(d.Now) && !d.Snapshot.FromFiles
	if overdue && unevicted >= 0 {
		reason := plan.Because("drain-timed-out", "pod %s could not be evicted within %s", pods[unevicted].Key(), timeout)
		d.keepMarked(n, reason, plan.Marks{KeptUntil: d.Now.Add(timeout)})
		return true
	}
	if !n.Marks.Removing() && (overdue || (len(pods) == 0 && !d.movedPodsCouldReturn(n))) {
		d.keep(n, plan.Because("moved", "its pods have been moved"))
		return true
	}

	checkpoint := d.Cluster.Checkpoint()
	if reason := d.whyStopDrain(n, pods); reason != nil {
		d.Cluster.Rollback(checkpoint)
		d.keep(n, *reason)
		return true
	}
	d.begun[n].Phase = v1alpha1.DisruptionDraining
	d.record(d.begun[n], n)
	switch n.Marks.For {
	case plan.CodeEmpty:
	case plan.CodeUnready:
		d.repairs++
	default:
		d.draining[n.Group]++
		d.budgetUsed[n.Group]++
	}
	reason := plan.Because(n.Marks.For, "%s; draining since %s", n.Marks.For, plan.Timestamp(n.Marks.DrainingSince))
	if n.Marks.Removing() {
		d.remove(n, reason, n.Marks)
	} else {
		d.Plan.Move = append(d.Plan.Move, plan.Move{Node: n.Name, Pods: keys(pods), Reason: reason})
		d.setMarks(n, reason, n.Marks)
	}
	d.allowEvictions(n, pods)
	return true
}

// movedPodsCouldReturn reports whether a moved pod could be recreated on the same node if it were uncordoned now.
func (d *disruptor) movedPodsCouldReturn(n *simulation.Node) bool {
	for uid := range d.TerminatingPods {
		if n.Marks.Moves(uid) {
			return true
		}
	}
	return d.HasUntriedPods || slices.ContainsFunc(n.Pods, func(pod *scheduling.Pod) bool { return n.Marks.Moves(pod.UID) })
}

func (d *disruptor) whyStopDrain(n *simulation.Node, pods []*scheduling.Pod) *plan.Reason {
	switch {
	case d.DryRun:
		return new(plan.Because("paused", "group %s is paused", n.Group.Name))
	case n.Marks.For == plan.CodeUnready && n.Stage == simulation.Ready:
		return new(plan.Because("recovered", "is Ready again"))
	case n.Marks.For == plan.CodeEmpty && len(pods) > 0:
		return new(plan.Because("needed", "is no longer empty: pod %s was scheduled on it before it was cordoned", pods[0].Key()))
	}
	if reason := cmp.Or(d.blockers.forRemoval(n), d.whyRolloutStops(n, d.begun[n])); reason != nil && n.Marks.Removing() {
		return reason
	}
	if n.Marks.For == plan.CodeUnready {
		// Its pods are already down, so they lose nothing by waiting for a new machine.
		d.simulateDrain(n)
		return nil
	}
	// Once evictions begin, they themselves use up the PodDisruptionBudgets. So stop checking those, and let the Eviction API
	// enforce them. The nodes of a replacement are drained one after another, so there they may have begun on another node.
	replacements := d.begun[n].Replacements
	begun := d.Now.Sub(n.Marks.DrainingSince) >= nodestate.CordonGracePeriod || len(replacements) > 0
	for _, pod := range pods {
		if reason := d.blockers.forEviction(pod, n, !begun); reason != nil && pod.DeletionTimestamp == nil {
			return reason
		}
	}
	if n.Marks.Removing() {
		if atMinSize(n.Group) {
			return new(minSizeReason(n.Group))
		}
		d.simulateDrain(n)
	} else {
		d.UnbindAll(pods, n)
	}
	toPlace := lists.Filter(pods, func(pod *scheduling.Pod) bool { return !d.blockers.replacementPodStarted(pod) })
	simulation.SortForPlacement(toPlace)
	if n.Marks.For != plan.CodeEmpty {
		r := d.riskOf(toPlace)
		d.movesInFlight.add(risk{tight: r.tight, steered: d.allFollowPlan(toPlace), groups: append(r.groups, n.Group)})
	}
	if left := d.moveTo(replacements, toPlace); len(left) > 0 {
		return new(plan.Because("needed", "pod %s no longer fits on another node", left[0].Key()))
	}
	return nil
}

func (d *disruptor) allowEvictions(n *simulation.Node, pods []*scheduling.Pod) {
	if graceEnd := n.Marks.DrainingSince.Add(nodestate.CordonGracePeriod); graceEnd.After(d.Now) {
		d.RequeueAt(graceEnd)
		return
	}
	if n.Request == nil || !n.Object.Spec.Unschedulable {
		return
	}
	drain := plan.Drain{Node: n.Object, Request: n.Request, Remove: n.Marks.Removing(), Pods: map[types.UID]bool{}, StartFirst: map[types.UID]types.NamespacedName{}}
	for _, pod := range pods {
		drain.Pods[pod.UID] = true
		if deployment := d.blockers.startsFirst(pod, n.Group); deployment != nil && n.Marks.For != plan.CodeUnready {
			drain.StartFirst[pod.UID] = types.NamespacedName{Namespace: deployment.Namespace, Name: deployment.Name}
		}
	}
	d.Plan.Drains = append(d.Plan.Drains, drain)
}

func keys(pods []*scheduling.Pod) []string {
	names := make([]string, len(pods))
	for i, pod := range pods {
		names[i] = pod.Key()
	}
	slices.Sort(names)
	return names
}
