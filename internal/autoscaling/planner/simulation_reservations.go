package planner

import (
	"slices"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/placement"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// The scheduler may already be following the last plan's reservations, so each plan keeps to them where it can.

// reserved is one of the last plan's reservations, with the number of pods that it still lacks.
type reserved struct {
	node     *node
	unfilled int
}

func (s *simulation) findReservations() {
	if s.snapshot.Reservations == nil || len(s.snapshot.Reservations.Nodes) == 0 {
		return
	}
	byRequest := map[string]*node{}
	for _, n := range s.nodes {
		if n.request != nil {
			byRequest[n.request.Name] = n
		}
	}
	s.reserved = map[placement.Class][]*reserved{}
	for _, stored := range s.snapshot.Reservations.Nodes {
		n := byRequest[stored.NodeRequest]
		if stored.NodeRequest == "" {
			n = s.byName[stored.Node]
		}
		if n == nil {
			continue
		}
		n.reservations = stored.Reservations
		running := s.countRunning(n)
		for _, r := range stored.Reservations {
			if class := r.Class(); r.Pods > running[class] {
				s.reserved[class] = append(s.reserved[class], &reserved{node: n, unfilled: r.Pods - running[class]})
				n.expectsMoves = n.expectsMoves || r.Moving
			}
		}
	}
}

func (s *simulation) countRunning(n *node) map[placement.Class]int {
	counts := map[placement.Class]int{}
	for _, pod := range n.Pods {
		if n.runs(pod) && pod.DeletionTimestamp == nil {
			counts[s.classOf(pod)]++
		}
	}
	return counts
}

func (s *simulation) classOf(pod *scheduling.Pod) placement.Class {
	size, known := s.sizes[pod.Resources]
	if !known {
		size = placement.SizeOf(s.cluster.RequestsOf(pod))
		s.sizes[pod.Resources] = size
	}
	return placement.Class{Workload: placement.WorkloadOf(pod.Pod), Size: size}
}

// placeAsReserved binds pods to the nodes that hold reservations for them, and returns the other pods.
func (s *simulation) placeAsReserved(pods []*scheduling.Pod, allowed func(*scheduling.Pod, *node) bool) (left []*scheduling.Pod) {
	// A pod with an affinity or a spread constraint may fit only once another has been bound.
	for progress := len(s.reserved) > 0; progress; {
		before := len(pods)
		_, pods = partition(pods, func(pod *scheduling.Pod) bool {
			return slices.ContainsFunc(s.reserved[s.classOf(pod)], func(r *reserved) bool {
				bound := r.unfilled > 0 && r.node.acceptsPods() && allowed(pod, r.node) && s.tryBind(pod, r.node)
				if bound {
					setUndoable(s, &r.unfilled, r.unfilled-1)
				}
				return bound
			})
		})
		progress = len(pods) < before
	}
	return pods
}

// followsPlan reports whether the scheduler will put the pod where the plan does, in whatever order it takes the pods.
func (s *simulation) followsPlan(pod *scheduling.Pod) bool {
	return s.snapshot.Reservations != nil && pod.Spec.SchedulerName == v1alpha1.Scheduler && !pod.InterPod.DependsOnOtherPods()
}
