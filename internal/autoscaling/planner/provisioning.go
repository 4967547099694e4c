package planner

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// supply finds room for each pending pod: on a node that exists or is on its way if it can, else on a new machine.
func (s *state) supply() {
	demand, passing := s.sortPending()
	targets := s.targets(func(*node) bool { return true })
	demand = s.place(s.placeAsRequested(demand, targets), targets)
	// These get no machine, but a node that the scheduler is about to use must not be taken for empty.
	s.refuseLowPriority(s.place(passing, targets))
	spare := s.place(s.spare, targets)
	s.backOff(slices.Concat(demand, spare))
	for _, n := range targets {
		for _, pod := range n.incoming() {
			if !isSpare(pod) {
				s.plan.Placed[pod.Key()] = n.name()
			}
		}
	}

	// What a paused group would buy is only reported, so it gets only what the others leave.
	for _, paused := range []bool{false, true} {
		m := market{effort: supplyEffort, from: len(s.planned)}
		for _, g := range s.groups {
			if g.Spec.Paused == paused {
				s.topUp(g)
			}
		}
		if len(demand)+len(spare) == 0 && len(s.planned) == m.from {
			continue
		}
		m.offers, _ = partition(s.available(), func(o *offer) bool { return o.group.Spec.Paused == paused })
		if len(m.offers) == 0 {
			continue
		}
		demand = s.buyByPriority(demand, m, targets)
		hardestFirst(demand) // Buying leaves the rest in no order.
		spare = s.buy(spare, m, nil)
		s.closeUnused(m.from)
		s.settle(s.planned[m.from:], m)
	}
	if len(demand) > 0 {
		s.explain(demand)
	}
	s.findShortfalls(spare)
}

// sortPending returns the pods that a machine may be bought for, and those that only take room that is there.
func (s *state) sortPending() (demand, passing []*scheduling.Pod) {
	const schedulerPatience = time.Minute
	cutOff := s.minPodPriority()
	for _, pod := range s.pending {
		judged := s.snapshot.FromFiles || podutil.IsUnschedulable(pod.Pod)
		switch nominated, tied := s.byName[pod.Status.NominatedNodeName], s.whyTiedToNoNode(pod); {
		case len(pod.Spec.SchedulingGates) > 0:
			s.refuse(pod, because("scheduling-gated", "waits for its scheduling gate %s to be removed", pod.Spec.SchedulingGates[0].Name))
		case nominated != nil:
			s.cluster.Bind(pod, nominated.Node)
			s.plan.Placed[pod.Key()] = nominated.name()
		case tied != nil:
			s.refuse(pod, *tied)
		case !judged:
			// A pod whose scheduler is not running would otherwise hold a node for ever.
			if until := pod.CreationTimestamp.Add(schedulerPatience); until.After(s.now) {
				s.lookAgainAt(until)
				s.unjudged = true
				passing = append(passing, pod)
			} else if reason := s.whyStalled(pod); reason != nil {
				s.stalled = append(s.stalled, pod)
				s.refuse(pod, *reason)
			}
		case podutil.IsOwnedByDaemonSet(pod.Pod):
			s.refuse(pod, because(plan.CodeDaemonRoom, "is a DaemonSet pod, so a new node would not help"))
		case pod.Blocked != nil:
			s.refuse(pod, *pod.Blocked)
		case corev1helpers.PodPriority(pod.Pod) < cutOff:
			passing = append(passing, pod)
		default:
			demand = append(demand, pod)
		}
	}
	hardestFirst(demand)
	hardestFirst(passing)
	return demand, passing
}

func (s *state) refuseLowPriority(pods []*scheduling.Pod) {
	cutOff := s.minPodPriority()
	for _, pod := range pods {
		if priority := corev1helpers.PodPriority(pod.Pod); priority < cutOff {
			s.refuse(pod, because("low-priority", "has priority %d, and machines are launched only for priority %d and above (minPodPriority of a ClusterLimit)", priority, cutOff))
		}
	}
}

func (s *state) refuse(pod *scheduling.Pod, reason plan.Reason, verdicts ...plan.GroupVerdict) {
	s.plan.Unschedulable = append(s.plan.Unschedulable, plan.Unschedulable{Pod: pod.Key(), Reason: reason, Groups: verdicts, Object: pod.Pod})
}

// placeAsRequested puts pods on the machines that were bought for them. Packing them afresh
// might not find that packing again, and would then buy more.
func (s *state) placeAsRequested(pods []*scheduling.Pod, nodes []*node) (left []*scheduling.Pod) {
	boughtFor := map[string]*node{}
	for _, n := range nodes {
		if n.request != nil && len(pods) > 0 {
			for _, key := range n.request.Spec.Pods {
				if other := boughtFor[key]; other == nil || other.request.CreationTimestamp.Before(&n.request.CreationTimestamp) {
					boughtFor[key] = n
				}
			}
		}
	}
	for progress := len(boughtFor) > 0; progress; {
		before := len(pods)
		pods = slices.DeleteFunc(pods, func(pod *scheduling.Pod) bool {
			n := boughtFor[pod.Key()]
			return n != nil && s.tryBind(pod, n)
		})
		progress = len(pods) < before
	}
	return pods
}

// buyByPriority buys for all the pods at once, which is cheapest. If a limit then leaves some out,
// it starts again from the highest priority, so that those left out are the least important.
func (s *state) buyByPriority(pods []*scheduling.Pod, m market, existing []*node) (left []*scheduling.Pod) {
	mark := s.cluster.Mark()
	left = s.buy(pods, m, existing)
	if len(left) == 0 {
		return nil
	}
	lowest := corev1helpers.PodPriority(pods[len(pods)-1].Pod)
	if !slices.ContainsFunc(left, func(pod *scheduling.Pod) bool {
		return corev1helpers.PodPriority(pod.Pod) > lowest && s.onlyLimitsRefuse(pod)
	}) {
		return left
	}
	s.cluster.Rollback(mark)
	left = nil
	for len(pods) > 0 {
		highest := corev1helpers.PodPriority(pods[0].Pod)
		var level []*scheduling.Pod
		level, pods = partition(pods, func(pod *scheduling.Pod) bool { return corev1helpers.PodPriority(pod.Pod) == highest })
		left = s.buy(append(left, level...), m, existing)
	}
	return left
}

func (s *state) onlyLimitsRefuse(pod *scheduling.Pod) bool {
	return slices.ContainsFunc(s.allOffers(), func(o *offer) bool { return o.failure == nil && s.cluster.Fits(pod, o.template) })
}

// topUp brings a group to its minSize with its cheapest machines.
func (s *state) topUp(g *group) {
	for g.staying < int(g.Spec.MinSize) {
		offers := s.allOffers()
		at := slices.IndexFunc(offers, func(o *offer) bool { return o.group == g && o.failure == nil && s.budgets.afford(o) })
		if at < 0 {
			return
		}
		s.open(offers[at])
	}
}

// spareStandIns are pods that take up each group's spare capacity. They have no namespace, which no real pod lacks.
func (s *state) spareStandIns() []*corev1.Pod {
	var pods []*corev1.Pod
	for _, g := range s.groups {
		if g.Spec.Spare == nil {
			continue
		}
		spec := corev1.PodSpec{
			NodeSelector: map[string]string{v1alpha1.LabelNodeGroup: g.Name},
			Containers:   []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: g.Spec.Spare.Requests}}},
		}
		for _, taint := range offering.Taints(g.Spec.Taints) {
			spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists})
		}
		for i := range g.Spec.Spare.Pods {
			pod := &corev1.Pod{Spec: spec}
			pod.Name = fmt.Sprint(g.Name, "-spare-", i)
			pods = append(pods, pod)
		}
	}
	return pods
}

func isSpare(pod *scheduling.Pod) bool { return pod.Namespace == "" }
