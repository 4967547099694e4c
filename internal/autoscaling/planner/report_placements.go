package planner

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/podtide/podtide/internal/autoscaling/placement"
	"github.com/podtide/podtide/internal/autoscaling/plan"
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
func (s *simulation) reportPlacements(launched []*node) {
	// If every group is paused, Podtide only reports.
	reserving := s.snapshot.Reservations != nil && slices.ContainsFunc(s.groups, func(g *group) bool { return !g.Spec.Paused })
	cutOff := s.minPodPriority()
	stranded := s.strandedPods(launched, cutOff)
	add := func(n *node, to plan.Placement, on placement.NodeReservations, paused bool) {
		pods, _ := partition(n.plannedPods(), func(pod *scheduling.Pod) bool {
			from := s.byName[pod.Spec.NodeName]
			return !isSpare(pod) && (from == nil || !from.postponed)
		})
		for _, pod := range pods {
			to.Pod = pod.Key()
			s.plan.Placements = append(s.plan.Placements, to)
		}
		if !reserving || paused || (!n.acceptsPods() && !n.postponed) || s.couldRunAny(n, stranded) {
			return
		}
		pods, _ = partition(pods, func(pod *scheduling.Pod) bool { return s.deservesReservation(pod, n, cutOff) })
		if on.Reservations = s.reservationsOn(n, pods); len(on.Reservations) > 0 {
			s.plan.Reservations = append(s.plan.Reservations, on)
		}
	}
	for _, n := range s.nodes {
		on := placement.NodeReservations{Node: n.name()}
		if n.request != nil {
			on = placement.NodeReservations{NodeRequest: n.request.Name}
		}
		add(n, plan.Placement{Node: n.name()}, on, false)
	}
	for i, n := range launched {
		add(n, plan.Placement{Launch: &i}, placement.NodeReservations{NodeRequest: s.plan.Launch[i].Name}, s.plan.Launch[i].Paused)
	}
	slices.SortFunc(s.plan.Placements, func(a, b plan.Placement) int { return cmp.Compare(a.Pod, b.Pod) })
	// A launch keeps its place in the list once it has a NodeRequest, so that an unchanged plan causes no write.
	slices.SortFunc(s.plan.Reservations, func(a, b placement.NodeReservations) int {
		return cmp.Or(cmp.Compare(a.NodeRequest, b.NodeRequest), cmp.Compare(a.Node, b.Node))
	})
}

// strandedPods returns one of each class of pods that a reservation keeps waiting and that get no other capacity either, as
// when their group is at its maxSize. They would run without reservations, so those give way.
func (s *simulation) strandedPods(launched []*node, cutOff int32) (stranded []*scheduling.Pod) {
	refused, _ := partition(s.pending, func(pod *scheduling.Pod) bool {
		return placement.WasRefused(pod.Pod) && corev1helpers.PodPriority(pod.Pod) >= cutOff
	})
	if len(refused) == 0 {
		return nil
	}
	placed, seen := map[*scheduling.Pod]bool{}, map[scheduling.EquivalenceClass]bool{}
	for _, n := range slices.Concat(s.nodes, launched) {
		for _, pod := range n.plannedPods() {
			placed[pod] = n.stage != planned || !n.group.Spec.Paused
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
func (s *simulation) couldRunAny(n *node, pods []*scheduling.Pod) bool {
	if len(pods) == 0 || n.object == nil {
		return false
	}
	free := slices.Clone(n.Free)
	for _, pod := range n.Pods {
		if !n.runs(pod) {
			free.Add(pod.Resources.Requests, 1)
		}
	}
	return IsReady(n.object) && slices.ContainsFunc(pods, func(pod *scheduling.Pod) bool {
		return free.Fits(pod.Resources.Requests) && pod.NodeConstraints.Matches(n.Node)
	})
}

func (s *simulation) deservesReservation(pod *scheduling.Pod, n *node, cutOff int32) bool {
	switch from := s.byName[pod.Spec.NodeName]; {
	case from != nil:
		return from.group == nil || !from.group.Spec.Paused
	case pod.Status.NominatedNodeName != "", corev1helpers.PodPriority(pod.Pod) < cutOff:
		return false
	case n.stage != ready, pod.CreationTimestamp.IsZero():
		// A warm-up placeholder was never created. Its Schedule limits how long it lasts.
		return true
	}
	since := latest(pod.CreationTimestamp.Time, n.object.CreationTimestamp.Time)
	if condition := readyCondition(n.object); condition != nil {
		since = latest(since, condition.LastTransitionTime.Time)
	}
	s.requeueAt(since.Add(bindTimeout))
	return s.now.Sub(since).Abs() < bindTimeout
}

func (s *simulation) reservationsOn(n *node, pods []*scheduling.Pod) []placement.Reservation {
	if len(pods) == 0 && len(n.reservations) == 0 {
		return nil
	}
	// A new node's DaemonSet pods may not exist yet, and their capacity must not look unreserved.
	for _, pod := range n.Pods {
		if len(pods) > 0 && !n.runs(pod) && podutil.IsOwnedByDaemonSet(pod.Pod) && pod.Name != "" {
			pods = append(pods, pod)
		}
	}
	running, byClass := s.countRunning(n), map[placement.Class]placement.Reservation{}
	for _, pod := range pods {
		class := s.classOf(pod)
		r, known := byClass[class]
		if !known {
			r = placement.Reservation{Workload: class.Workload, Requests: s.cluster.RequestsOf(pod), Pods: running[class], Priority: corev1helpers.PodPriority(pod.Pod)}
		}
		r.Pods++
		r.Moving = r.Moving || (pod.Spec.NodeName != "" && !podutil.IsOwnedByDaemonSet(pod.Pod))
		byClass[class] = r
	}
	for _, r := range n.reservations {
		if class := r.Class(); r.Moving && r.Pods > max(byClass[class].Pods, running[class]) {
			limit := s.now.Add(recreateTimeout).UTC().Truncate(time.Second)
			if r.KeepUntil.Time = plan.NotAfter(cmp.Or(r.KeepUntil.Time, limit), limit); r.KeepUntil.After(s.now) {
				byClass[class] = r
				s.requeueAt(r.KeepUntil.Time)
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
