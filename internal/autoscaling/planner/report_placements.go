package planner

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
	"github.com/podtide/podtide/internal/autoscaling/placement"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

const (
	// bindTimeout is how long a ready node's capacity stays reserved for a pending pod. The scheduler may have a rule that Podtide
	// doesn't model, and then other pods must not wait for ever.
	bindTimeout = 3 * time.Minute
	// recreateTimeout is how long a reservation outlives an evicted pod.
	recreateTimeout = 30 * time.Second
)

// reportPlacements adds where each pending or moved pod goes to the plan. launched holds the nodes of Plan.Launch.
func (r *reporter) reportPlacements(launched []*simulation.Node) {
	// If every group is paused, Podtide only reports.
	reserving := r.Snapshot.Reservations != nil && slices.ContainsFunc(r.Groups, func(g *simulation.Group) bool { return !g.Spec.Paused })
	cutOff := r.MinPodPriority()
	var stranded []*scheduling.Pod
	if reserving {
		stranded = r.strandedPods(launched, cutOff)
	}
	add := func(n *simulation.Node, to plan.Placement, on placement.NodeReservations) {
		pods := lists.Filter(n.PlannedPods(), func(pod *scheduling.Pod) bool {
			from := r.ByName[pod.Spec.NodeName]
			return pod.Demand != scheduling.DemandSpare && pod.Demand != scheduling.DemandUpcoming && (from == nil || !from.Postponed)
		})
		for _, pod := range pods {
			if to.Pod, to.OtherScheduler = pod.Key(), ""; r.SchedulerOf(pod) != v1alpha1.Scheduler {
				to.OtherScheduler = r.SchedulerOf(pod)
			}
			r.Plan.Placements = append(r.Plan.Placements, to)
		}
		if !reserving || n.IsPausedLaunch() || (!n.AcceptsPods() && !n.Postponed) || (r.couldRunAny(n, stranded) && !slices.ContainsFunc(pods, r.isInGang)) {
			return
		}
		pods = lists.Filter(pods, func(pod *scheduling.Pod) bool { return r.deservesReservation(pod, n, cutOff) })
		if on.Reservations = r.reservationsOn(n, pods); len(on.Reservations) > 0 {
			r.Plan.Reservations = append(r.Plan.Reservations, on)
		}
	}
	for _, n := range r.Nodes {
		on := placement.NodeReservations{Node: n.MachineName()}
		if n.Request != nil {
			on = placement.NodeReservations{NodeRequest: n.Request.Name}
		}
		add(n, plan.Placement{Node: n.MachineName()}, on)
	}
	for i, n := range launched {
		add(n, plan.Placement{Launch: &i}, placement.NodeReservations{NodeRequest: r.Plan.Launch[i].Name})
	}
	slices.SortFunc(r.Plan.Placements, func(a, b plan.Placement) int { return cmp.Compare(a.Pod, b.Pod) })
	// A launch keeps its place in the list once it has a NodeRequest, so that an unchanged plan causes no write.
	slices.SortFunc(r.Plan.Reservations, func(a, b placement.NodeReservations) int {
		return cmp.Or(cmp.Compare(a.NodeRequest, b.NodeRequest), cmp.Compare(a.Node, b.Node))
	})
}

// isInGang reports whether the pod's reservation never gives way, since a gang that loses one node can use none of the others.
func (r *reporter) isInGang(pod *scheduling.Pod) bool {
	return pod.Demand == scheduling.DemandGang || r.GangOf(pod) != ""
}

// strandedPods returns one of each class of pods that a reservation keeps waiting and that get no other capacity either, as
// when their group is at its maxSize. They would run without reservations, so those give way.
func (r *reporter) strandedPods(launched []*simulation.Node, cutOff int32) (stranded []*scheduling.Pod) {
	refused := lists.Filter(r.Pending, func(pod *scheduling.Pod) bool {
		return placement.WasRefused(pod.Pod) && corev1helpers.PodPriority(pod.Pod) >= cutOff
	})
	if len(refused) == 0 {
		return nil
	}
	placed, seen := map[*scheduling.Pod]bool{}, map[scheduling.EquivalenceClass]bool{}
	for _, n := range slices.Concat(r.Nodes, launched) {
		for _, pod := range n.PlannedPods() {
			placed[pod] = !n.IsPausedLaunch()
		}
	}
	for _, pod := range refused {
		if !placed[pod] && !seen[pod.EquivalenceClass] {
			stranded, seen[pod.EquivalenceClass] = append(stranded, pod), true
		}
	}
	return stranded
}

// couldRunAny reports whether one of the pods might fit on the node as it is now, without the pods that are planned for it.
func (r *reporter) couldRunAny(n *simulation.Node, pods []*scheduling.Pod) bool {
	if len(pods) == 0 || n.Object == nil {
		return false
	}
	free := slices.Clone(n.Free)
	for _, pod := range n.Pods {
		if !n.Runs(pod) {
			free.Add(pod.Resources.Requests, 1)
		}
	}
	return nodestate.IsReady(n.Object) && slices.ContainsFunc(pods, func(pod *scheduling.Pod) bool {
		return free.Fits(pod.Resources.Requests) && pod.NodeConstraints.Matches(n.Node)
	})
}

func (r *reporter) deservesReservation(pod *scheduling.Pod, n *simulation.Node, cutOff int32) bool {
	switch from := r.ByName[pod.Spec.NodeName]; {
	case from != nil:
		return !from.Paused
	case pod.Status.NominatedNodeName != "", corev1helpers.PodPriority(pod.Pod) < cutOff:
		return false
	case n.Stage != simulation.Ready, pod.Demand == scheduling.DemandWarmUp, pod.Demand == scheduling.DemandGang:
		// A Schedule limits how long its warm-up lasts, and a ProvisioningRequest's booking expires.
		return true
	}
	since := lists.Latest(pod.CreationTimestamp.Time, n.Object.CreationTimestamp.Time, r.GangReadyAt(pod))
	if condition := nodestate.ReadyCondition(n.Object); condition != nil {
		since = lists.Latest(since, condition.LastTransitionTime.Time)
	}
	r.RequeueAt(since.Add(bindTimeout))
	return r.Now.Sub(since).Abs() < bindTimeout
}

func (r *reporter) reservationsOn(n *simulation.Node, pods []*scheduling.Pod) []placement.Reservation {
	if len(pods) == 0 && len(n.Reservations) == 0 {
		return nil
	}
	// A new node's DaemonSet pods may not exist yet, and their capacity must not look unreserved.
	for _, pod := range n.Pods {
		if len(pods) > 0 && !n.Runs(pod) && podutil.IsOwnedByDaemonSet(pod.Pod) && pod.Name != "" {
			pods = append(pods, pod)
		}
	}
	running, byClass := r.CountRunning(n), map[placement.Class]placement.Reservation{}
	for _, pod := range pods {
		class := r.ClassOf(pod)
		held, known := byClass[class]
		if !known {
			held = placement.Reservation{Workload: class.Workload, Requests: r.Cluster.RequestsOf(pod), Pods: running[class], Priority: corev1helpers.PodPriority(pod.Pod)}
		}
		held.Pods++
		held.Conflicts = held.Conflicts || pod.InterPod.ConflictsOnNode()
		held.Devices = held.Devices || pod.Resources.HasClaims()
		held.Moving = held.Moving || (pod.Spec.NodeName != "" && !podutil.IsOwnedByDaemonSet(pod.Pod))
		byClass[class] = held
	}
	for _, held := range n.Reservations {
		if class := held.Class(); held.Moving && held.Pods > max(byClass[class].Pods, running[class]) {
			limit := r.Now.Add(recreateTimeout).UTC().Truncate(time.Second)
			if held.KeepUntil.Time = plan.NotAfter(cmp.Or(held.KeepUntil.Time, limit), limit); held.KeepUntil.After(r.Now) {
				byClass[class] = held
				r.RequeueAt(held.KeepUntil.Time)
			}
		}
	}
	reservations := make([]placement.Reservation, 0, len(byClass))
	for _, class := range slices.SortedFunc(maps.Keys(byClass), func(a, b placement.Class) int {
		return cmp.Or(cmp.Compare(a.Workload, b.Workload), cmp.Compare(a.Size, b.Size))
	}) {
		reservations = append(reservations, byClass[class])
	}
	return reservations
}
