// Package warmup creates placeholder pods for workloads that are about to wake, so that the planner launches and keeps their nodes.
// It is pure. Tenants can edit the saved replica counts, so placeholders never exceed a ResourceQuota or a Schedule's warmUpLimit.
package warmup

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/podrecord"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

const (
	defaultTimeout = 10 * time.Minute
	// holdTime is how long before a workload's pods need capacity that the planner stops removing it. Draining and terminating
	// a node only to launch it again within this time would save next to nothing.
	holdTime = 15 * time.Minute
)

// WakeTime returns the start of the window whose pods need placeholders, or the zero time if there is none. They do from
// holdTime before warm-up, or before the window if the Schedule has no warm-up.
func WakeTime(schedule *hours.Schedule, now time.Time) time.Time {
	if schedule == nil || schedule.Err != nil || schedule.Spec.WakeOnRequest {
		return time.Time{}
	}
	warmUp := schedule.Spec.WarmUp.Or(0)
	state, next := schedule.Calendar.At(now)
	if state == v1alpha1.StateAwake && warmUp > 0 {
		state, next = schedule.Calendar.At(now.Add(-timeout(schedule)))
	}
	if state == v1alpha1.StateAwake || now.Before(next.Add(-warmUp-holdTime)) {
		return time.Time{}
	}
	return next
}

// IsWarmingUp reports whether machines are launched for a Schedule's placeholders. That lasts from warmUp before a window
// until warmUpTimeout after its start.
func IsWarmingUp(schedule *hours.Schedule, now time.Time) bool {
	wakeTime := WakeTime(schedule, now)
	return !wakeTime.IsZero() && schedule.Spec.WarmUp.Or(0) > 0 && !now.Before(wakeTime.Add(-schedule.Spec.WarmUp.Or(0)))
}

func timeout(schedule *hours.Schedule) time.Duration {
	return schedule.Spec.WarmUpTimeout.Or(defaultTimeout)
}

// IsDue reports whether a workload is still asleep and will wake at the given start of a window.
func IsDue(e hours.Entry, wakeTime time.Time) bool {
	w, d := e.Workload, e.Decision
	if wakeTime.IsZero() || d.Schedule == "" || d.AwakeReplicas <= w.Replicas || w.Template == nil || len(w.Template.Spec.Containers) == 0 || w.Template.Spec.NodeName != "" {
		return false
	}
	// A ScaledObject's target never has ActionWake. It is in working hours and waits for KEDA to scale it up.
	return d.Action == hours.ActionWake || d.Reason.Code == hours.CodeWorkingHours || d.State == v1alpha1.StateAsleep && d.NextChange.Equal(wakeTime)
}

// Candidate is a workload for which IsDue is true.
type Candidate struct {
	hours.Entry
	Schedule *hours.Schedule
	// Pod is one of its pods after admission, without a StatefulSet's claims.
	Pod *corev1.Pod
}

// Demand holds the placeholder pods of one workload.
type Demand struct {
	// Owner identifies the workload, as podrecord.Owner does. Pods counts its existing pods and its placeholders.
	Owner        string
	Pods         int
	Placeholders []*corev1.Pod
	Kind         scheduling.Demand
	// WakeTime is when the workload wakes. Its nodes are kept until its pods exist, or at the latest until Expires.
	WakeTime, Expires time.Time
}

// Cluster holds the objects that limit how many placeholders there are, and where they can run.
type Cluster struct {
	Pods   []*corev1.Pod
	Claims []corev1.PersistentVolumeClaim
	Quotas []corev1.ResourceQuota
}

// Demands creates placeholders round-robin over the namespaces, so that one namespace cannot use up a shared limit.
// capped has a warning for each workload that reached a limit.
func Demands(candidates []Candidate, cluster Cluster, now time.Time) (demands []Demand, capped []string) {
	existing, limits := countPods(cluster.Pods), newLimitSet(cluster)
	claims := map[types.NamespacedName]bool{}
	for i := range cluster.Claims {
		claims[types.NamespacedName{Namespace: cluster.Claims[i].Namespace, Name: cluster.Claims[i].Name}] = true
	}
	demands = make([]Demand, len(candidates))
	ordinals := make([]int, len(candidates))
	var warming, upcoming []int
	for i, c := range candidates {
		owner, wakeTime := podrecord.Owner(c.Workload), WakeTime(c.Schedule, now)
		demands[i] = Demand{Owner: owner, Pods: existing.counts[owner], WakeTime: wakeTime, Expires: wakeTime.Add(timeout(c.Schedule))}
		if ordinals[i] = podutil.FirstOrdinal(c.Workload.Object); IsWarmingUp(c.Schedule, now) {
			demands[i].Kind, warming = scheduling.DemandWarmUp, append(warming, i)
		} else {
			demands[i].Kind, upcoming = scheduling.DemandUpcoming, append(upcoming, i)
		}
	}
	addPlaceholder := func(i int) bool {
		c, demand := candidates[i], &demands[i]
		if demand.Pods >= int(c.Decision.AwakeReplicas) {
			return false
		}
		if limit := limits.reserve(c); limit != "" {
			if demand.Kind == scheduling.DemandWarmUp {
				capped = append(capped, fmt.Sprintf("%s %s/%s: warm-up covers %d of its %d pods, which is all that %s allows",
					c.Workload.Kind.Kind, c.Pod.Namespace, c.Workload.Object.GetName(), demand.Pods, c.Decision.AwakeReplicas, limit))
			}
			return false
		}
		for existing.names[types.NamespacedName{Namespace: c.Pod.Namespace, Name: c.podName(ordinals[i])}] {
			ordinals[i]++
		}
		demand.Placeholders, demand.Pods = append(demand.Placeholders, c.placeholder(ordinals[i], claims)), demand.Pods+1
		ordinals[i]++
		return true
	}
	// Placeholders that launch machines have the first claim on a limit.
	takeTurns(candidates, warming, addPlaceholder)
	takeTurns(candidates, upcoming, addPlaceholder)
	return slices.DeleteFunc(demands, func(d Demand) bool { return len(d.Placeholders) == 0 }), capped
}

// takeTurns calls add for those candidates until it fails for each. The namespaces take turns, and so do the workloads in each.
func takeTurns(candidates []Candidate, indexes []int, add func(index int) bool) {
	var queues [][]int
	queueIndex := map[string]int{}
	for _, i := range indexes {
		namespace := candidates[i].Pod.Namespace
		if _, known := queueIndex[namespace]; !known {
			queueIndex[namespace], queues = len(queues), append(queues, nil)
		}
		queues[queueIndex[namespace]] = append(queues[queueIndex[namespace]], i)
	}
	for len(queues) > 0 {
		for t, queue := range queues {
			if queues[t] = queue[1:]; add(queue[0]) {
				queues[t] = append(queues[t], queue[0])
			}
		}
		queues = slices.DeleteFunc(queues, func(queue []int) bool { return len(queue) == 0 })
	}
}

// hasStablePodNames reports whether the workload's pods are named NAME-ORDINAL.
func (c Candidate) hasStablePodNames() bool {
	return c.Workload.Kind == hours.StatefulSets || c.Workload.Kind == hours.Notebooks
}

// podName is the real pod's name where that is known, so that the real pod inherits the machine launched for its placeholder.
func (c Candidate) podName(ordinal int) string {
	if c.hasStablePodNames() {
		return fmt.Sprint(c.Workload.Object.GetName(), "-", ordinal)
	}
	return fmt.Sprint(c.Workload.Object.GetName(), "-warm-up-", ordinal)
}

func (c Candidate) placeholder(ordinal int, claims map[types.NamespacedName]bool) *corev1.Pod {
	pod := *c.Pod
	pod.Name = c.podName(ordinal)
	if c.hasStablePodNames() {
		podutil.SetStatefulSetLabels(&pod, ordinal)
	}
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable},
	}}
	// An ephemeral claim is created with its pod, so it does not restrict the zone.
	pod.Spec.Volumes = slices.DeleteFunc(slices.Clone(pod.Spec.Volumes), func(v corev1.Volume) bool { return v.Ephemeral != nil })
	if set, isSet := c.Workload.Object.(*appsv1.StatefulSet); isSet {
		podutil.MountStatefulSetClaims(&pod, set, func(claim string) bool { return claims[types.NamespacedName{Namespace: pod.Namespace, Name: claim}] })
	}
	return &pod
}

// Placeholders returns a placeholder for each pod that is still missing, and the demands that are still active.
// A real pod replaces a placeholder as soon as it exists, because the planner then sees the real pod.
func Placeholders(demands []Demand, pods []*corev1.Pod, now time.Time) (placeholders []plan.Placeholder, active []Demand) {
	if len(demands) == 0 {
		return nil, nil
	}
	existing := countPods(pods)
	for _, demand := range demands {
		missing := demand.Pods - existing.counts[demand.Owner]
		if !now.Before(demand.Expires) || missing <= 0 && !now.Before(demand.WakeTime) {
			continue
		}
		active = append(active, demand)
		for _, pod := range demand.Placeholders {
			if missing > 0 && !existing.names[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] {
				placeholders, missing = append(placeholders, plan.Placeholder{Pod: pod, Demand: demand.Kind}), missing-1
			}
		}
	}
	return placeholders, active
}

// activePods holds the number of active pods for each owner, and their names.
type activePods struct {
	counts map[string]int
	names  map[types.NamespacedName]bool
}

func countPods(pods []*corev1.Pod) activePods {
	x := activePods{map[string]int{}, make(map[types.NamespacedName]bool, len(pods))}
	for _, pod := range pods {
		if podutil.IsActive(pod) {
			x.counts[podrecord.OwnerOfPod(pod)]++
			x.names[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] = true
		}
	}
	return x
}
