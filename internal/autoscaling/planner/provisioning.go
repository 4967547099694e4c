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

// provision places each pending pod on an existing or starting node if it can, and otherwise plans a launch for it.
func (s *simulation) provision() {
	demand, noLaunch := s.classifyPending()
	targets := s.targets(func(*node) bool { return true })
	anywhere := func(*scheduling.Pod, *node) bool { return true }
	demand, noLaunch = s.placeAsReserved(demand, anywhere), s.placeAsReserved(noLaunch, anywhere)
	demand = s.place(s.placeAsRequested(demand, targets), targets)
	// These pods get no new machine. They are placed so that a node which the scheduler is about to use doesn't look empty.
	s.reportLowPriority(s.place(noLaunch, targets))
	spare := s.place(s.spare, targets)
	s.backOff(slices.Concat(demand, spare))

	// A paused group's launches are only reported, so it is planned only for the pods that no active group can take.
	for _, paused := range []bool{false, true} {
		scope := launchScope{maxSteps: provisioningSteps, firstLaunch: len(s.planned)}
		for _, g := range s.groups {
			if g.Spec.Paused == paused {
				s.provisionMinSize(g)
			}
		}
		if len(demand)+len(spare) == 0 && len(s.planned) == scope.firstLaunch {
			continue
		}
		scope.options, _ = partition(s.availableOptions(), func(o *launchOption) bool { return o.group.Spec.Paused == paused })
		if len(scope.options) == 0 {
			continue
		}
		demand = s.provisionByPriority(demand, scope, targets)
		sortForPlacement(demand) // Provisioning returns the remaining pods unsorted.
		spare = s.provisionFor(spare, scope, nil)
		s.dropEmptyLaunches(scope.firstLaunch)
		s.mergeHostSpreadLaunches(scope.firstLaunch)
		s.chooseCheapestOptions(s.planned[scope.firstLaunch:], scope)
	}
	if len(demand) > 0 {
		s.explain(demand)
	}
	s.findShortfalls(spare)
}

// classifyPending returns the pods that may cause a launch, and those that may only use existing capacity.
func (s *simulation) classifyPending() (demand, noLaunch []*scheduling.Pod) {
	const schedulerTimeout = time.Minute
	cutOff := s.minPodPriority()
	for _, pod := range s.pending {
		tried := s.snapshot.FromFiles || podutil.IsUnschedulable(pod.Pod)
		switch nominated, nodeGone := s.byName[pod.Status.NominatedNodeName], s.whySelectedNodeGone(pod); {
		case len(pod.Spec.SchedulingGates) > 0:
			s.markUnschedulable(pod, because("scheduling-gated", "waits for its scheduling gate %s to be removed", pod.Spec.SchedulingGates[0].Name))
		case nominated != nil:
			s.cluster.Bind(pod, nominated.Node)
		case nodeGone != nil:
			s.markUnschedulable(pod, *nodeGone)
		case !tried:
			// Reserve capacity only briefly, or a pod whose scheduler is not running would keep a node forever.
			if until := pod.CreationTimestamp.Add(schedulerTimeout); until.After(s.now) {
				s.requeueAt(until)
				s.hasUntriedPods = true
				noLaunch = append(noLaunch, pod)
			} else if reason := s.whyStalled(pod); reason != nil {
				s.stalled = append(s.stalled, pod)
				s.markUnschedulable(pod, *reason)
			}
		case podutil.IsOwnedByDaemonSet(pod.Pod):
			s.markUnschedulable(pod, because(plan.CodeDaemonRoom, "is a DaemonSet pod, so a new node would not help"))
		case pod.Blocked != nil:
			s.markUnschedulable(pod, *pod.Blocked)
		case corev1helpers.PodPriority(pod.Pod) < cutOff:
			noLaunch = append(noLaunch, pod)
		default:
			demand = append(demand, pod)
		}
	}
	sortForPlacement(demand)
	sortForPlacement(noLaunch)
	return demand, noLaunch
}

func (s *simulation) reportLowPriority(pods []*scheduling.Pod) {
	cutOff := s.minPodPriority()
	for _, pod := range pods {
		if priority := corev1helpers.PodPriority(pod.Pod); priority < cutOff {
			s.markUnschedulable(pod, because("low-priority", "has priority %d, and machines are launched only for priority %d and above (minPodPriority of a ClusterLimit)", priority, cutOff))
		}
	}
}

func (s *simulation) markUnschedulable(pod *scheduling.Pod, reason plan.Reason, reasons ...plan.GroupReason) {
	s.plan.Unschedulable = append(s.plan.Unschedulable, plan.Unschedulable{Pod: pod.Key(), Reason: reason, Groups: reasons, Object: pod.Pod})
}

// placeAsRequested binds pods to the machines that were launched for them. Placing them from scratch might miss the original
// packing, and launch more machines.
func (s *simulation) placeAsRequested(pods []*scheduling.Pod, nodes []*node) (left []*scheduling.Pod) {
	launchedFor := map[string]*node{}
	for _, n := range nodes {
		if n.request != nil && len(pods) > 0 {
			for _, key := range n.request.Spec.Pods {
				if other := launchedFor[key]; other == nil || other.request.CreationTimestamp.Before(&n.request.CreationTimestamp) {
					launchedFor[key] = n
				}
			}
		}
	}
	for progress := len(launchedFor) > 0; progress; {
		before := len(pods)
		pods = slices.DeleteFunc(pods, func(pod *scheduling.Pod) bool {
			n := launchedFor[pod.Key()]
			return n != nil && s.tryBind(pod, n)
		})
		progress = len(pods) < before
	}
	return pods
}

// provisionByPriority packs all of the pods together, which is cheapest. If a limit then leaves out a higher-priority pod, it
// starts over, one priority at a time from the highest.
func (s *simulation) provisionByPriority(pods []*scheduling.Pod, scope launchScope, existing []*node) (left []*scheduling.Pod) {
	checkpoint := s.cluster.Checkpoint()
	left = s.provisionFor(pods, scope, existing)
	if len(left) == 0 {
		return nil
	}
	lowest := corev1helpers.PodPriority(pods[len(pods)-1].Pod)
	if !slices.ContainsFunc(left, func(pod *scheduling.Pod) bool {
		return corev1helpers.PodPriority(pod.Pod) > lowest && s.fitsIgnoringLimits(pod)
	}) {
		return left
	}
	s.cluster.Rollback(checkpoint)
	left = nil
	for len(pods) > 0 {
		highest := corev1helpers.PodPriority(pods[0].Pod)
		var level []*scheduling.Pod
		level, pods = partition(pods, func(pod *scheduling.Pod) bool { return corev1helpers.PodPriority(pod.Pod) == highest })
		left = s.provisionFor(append(left, level...), scope, existing)
	}
	return left
}

func (s *simulation) fitsIgnoringLimits(pod *scheduling.Pod) bool {
	return slices.ContainsFunc(s.allOptions(), func(o *launchOption) bool { return o.failure == nil && s.cluster.Fits(pod, o.template) })
}

// provisionMinSize brings a group to its minSize with its cheapest machines.
func (s *simulation) provisionMinSize(g *group) {
	for g.plannedSize < int(g.Spec.MinSize) {
		options := s.allOptions()
		at := slices.IndexFunc(options, func(o *launchOption) bool { return o.group == g && o.failure == nil && s.limits.allow(o) })
		if at < 0 {
			return
		}
		s.addLaunch(options[at])
	}
}

// sparePlaceholders returns placeholder pods for each group's spare capacity. Unlike real pods, they have no namespace.
func (s *simulation) sparePlaceholders() []*corev1.Pod {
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
