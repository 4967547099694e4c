// Package warmup makes stand-ins for the pods that sleeping workloads will have when they wake, so that the planner
// buys and holds their nodes. It is pure. Tenants can write the counts, so stand-ins never exceed a quota or a Schedule's limit.
package warmup

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/podrecord"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

const (
	defaultTimeout = 10 * time.Minute
	uidPrefix      = "warm-up/"
)

// Opening returns when the window opens that a Schedule is warming up or holding nodes for, or the zero time.
func Opening(schedule *hours.Schedule, now time.Time) time.Time {
	if schedule == nil || schedule.Err != nil || schedule.Spec.WarmUp.Or(0) <= 0 || schedule.Spec.WakeOnRequest {
		return time.Time{}
	}
	state, next := schedule.Calendar.At(now)
	if state == v1alpha1.StateAwake {
		state, next = schedule.Calendar.At(now.Add(-timeout(schedule)))
	}
	if state == v1alpha1.StateAwake || now.Before(next.Add(-schedule.Spec.WarmUp.Or(0))) {
		return time.Time{}
	}
	return next
}

func timeout(schedule *hours.Schedule) time.Duration {
	return schedule.Spec.WarmUpTimeout.Or(defaultTimeout)
}

// IsDue reports whether a workload is to wake when its Schedule's window opens, and has not yet.
func IsDue(e hours.Entry, opens time.Time) bool {
	w, d := e.Workload, e.Decision
	if opens.IsZero() || d.Schedule == "" || d.AwakeReplicas <= w.Replicas || w.Template == nil || len(w.Template.Spec.Containers) == 0 || w.Template.Spec.NodeName != "" {
		return false
	}
	// A ScaledObject's target is within its hours, and has no write of its own, until KEDA raises it.
	return d.Action == hours.ActionWake || d.Reason.Code == hours.CodeWorkingHours || d.State == v1alpha1.StateAsleep && d.NextChange.Equal(opens)
}

// Candidate is a workload that is Due.
type Candidate struct {
	hours.Entry
	Schedule *hours.Schedule
	// Pod is one of its pods as it would be stored, but without a StatefulSet's claims.
	Pod *corev1.Pod
}

// Demand is the stand-ins for one workload.
type Demand struct {
	// Owner is as lastrun.Owner gives it, and Pods how many the workload has once awake, as far as the limits allow.
	Owner        string
	Pods         int
	Placeholders []*corev1.Pod
	// The nodes are held from now until the pods exist, or until Ends.
	Opens, Expires time.Time
}

// Cluster is what limits and places stand-ins.
type Cluster struct {
	Pods   []*corev1.Pod
	Claims []corev1.PersistentVolumeClaim
	Quotas []corev1.ResourceQuota
}

// Demands hands out what the limits allow a pod at a time, to each namespace in turn, so that one that asks for
// too much leaves the others theirs. It also says which workloads were cut short, and by what.
func Demands(candidates []Candidate, cluster Cluster, now time.Time) (demands []Demand, capped []string) {
	existing, limits := indexPods(cluster.Pods), newLimitSet(cluster)
	claims := map[types.NamespacedName]bool{}
	for i := range cluster.Claims {
		claims[types.NamespacedName{Namespace: cluster.Claims[i].Namespace, Name: cluster.Claims[i].Name}] = true
	}
	demands = make([]Demand, len(candidates))
	ordinals := make([]int, len(candidates))
	var queues [][]int
	queueIndex := map[string]int{}
	for i, s := range candidates {
		owner, opens := podrecord.Owner(s.Workload), Opening(s.Schedule, now)
		demands[i] = Demand{Owner: owner, Pods: existing.counts[owner], Opens: opens, Expires: opens.Add(timeout(s.Schedule))}
		ordinals[i] = s.firstOrdinal()
		if _, known := queueIndex[s.Pod.Namespace]; !known {
			queueIndex[s.Pod.Namespace], queues = len(queues), append(queues, nil)
		}
		queues[queueIndex[s.Pod.Namespace]] = append(queues[queueIndex[s.Pod.Namespace]], i)
	}
	for len(queues) > 0 {
		for t, queue := range queues {
			i := queue[0]
			s, demand := candidates[i], &demands[i]
			if queues[t] = queue[1:]; demand.Pods >= int(s.Decision.AwakeReplicas) {
				continue
			}
			if limit := limits.reserve(s); limit != "" {
				capped = append(capped, fmt.Sprintf("%s %s/%s: warm-up covers %d of its %d pods, which is all that %s allows",
					s.Workload.Kind.Kind, s.Pod.Namespace, s.Workload.Object.GetName(), demand.Pods, s.Decision.AwakeReplicas, limit))
				continue
			}
			for existing.names[types.NamespacedName{Namespace: s.Pod.Namespace, Name: s.podName(ordinals[i])}] {
				ordinals[i]++
			}
			demand.Placeholders, demand.Pods = append(demand.Placeholders, s.placeholder(ordinals[i], claims)), demand.Pods+1
			ordinals[i]++
			queues[t] = append(queues[t], i)
		}
		queues = slices.DeleteFunc(queues, func(queue []int) bool { return len(queue) == 0 })
	}
	return slices.DeleteFunc(demands, func(d Demand) bool { return len(d.Placeholders) == 0 }), capped
}

// hasStablePodNames reports whether the workload's pods are named NAME-ORDINAL.
func (s Candidate) hasStablePodNames() bool {
	return s.Workload.Kind == hours.StatefulSets || s.Workload.Kind == hours.Notebooks
}

func (s Candidate) firstOrdinal() int {
	if set, isSet := s.Workload.Object.(*appsv1.StatefulSet); isSet && set.Spec.Ordinals != nil {
		return int(set.Spec.Ordinals.Start)
	}
	return 0
}

// podName is the real pod's name where that is known, so that the real pod inherits the machine launched for its placeholder.
func (s Candidate) podName(ordinal int) string {
	if s.hasStablePodNames() {
		return fmt.Sprint(s.Workload.Object.GetName(), "-", ordinal)
	}
	return fmt.Sprint(s.Workload.Object.GetName(), "-warm-up-", ordinal)
}

func (s Candidate) placeholder(ordinal int, claims map[types.NamespacedName]bool) *corev1.Pod {
	pod := *s.Pod
	pod.Name = s.podName(ordinal)
	if s.hasStablePodNames() {
		podutil.SetStatefulSetLabels(&pod, ordinal)
	}
	pod.UID = types.UID(uidPrefix + pod.Namespace + "/" + pod.Name)
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable},
	}}
	// A claim that is made with its pod can be in any zone.
	pod.Spec.Volumes = slices.DeleteFunc(slices.Clone(pod.Spec.Volumes), func(v corev1.Volume) bool { return v.Ephemeral != nil })
	if set, isSet := s.Workload.Object.(*appsv1.StatefulSet); isSet {
		for _, template := range set.Spec.VolumeClaimTemplates {
			pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == template.Name })
			if name := template.Name + "-" + pod.Name; claims[types.NamespacedName{Namespace: pod.Namespace, Name: name}] {
				pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
					Name: template.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}},
				})
			}
		}
	}
	return &pod
}

// IsStandIn reports whether an object is a stand-in, and so is in no cluster.
func IsPlaceholder(object any) bool {
	pod, isPod := object.(*corev1.Pod)
	return isPod && strings.HasPrefix(string(pod.UID), uidPrefix)
}

// StandIns returns one for each pod that is still missing, and the demands that are not over.
// A real pod takes the place of a stand-in as soon as it exists, since from then on it holds a node itself.
func Placeholders(demands []Demand, pods []*corev1.Pod, now time.Time) (placeholders []*corev1.Pod, active []Demand) {
	if len(demands) == 0 {
		return nil, nil
	}
	existing := indexPods(pods)
	for _, demand := range demands {
		missing := demand.Pods - existing.counts[demand.Owner]
		if !now.Before(demand.Expires) || missing <= 0 && !now.Before(demand.Opens) {
			continue
		}
		active = append(active, demand)
		for _, pod := range demand.Placeholders {
			if missing > 0 && !existing.names[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] {
				placeholders, missing = append(placeholders, pod), missing-1
			}
		}
	}
	return placeholders, active
}

type podIndex struct {
	counts map[string]int
	names  map[types.NamespacedName]bool
}

func indexPods(pods []*corev1.Pod) podIndex {
	x := podIndex{map[string]int{}, make(map[types.NamespacedName]bool, len(pods))}
	for _, pod := range pods {
		if !podutil.IsFinished(pod) && pod.DeletionTimestamp == nil {
			x.counts[podrecord.OwnerOfPod(pod)]++
			x.names[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] = true
		}
	}
	return x
}
