package planner

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/podtide/podtide/internal/planner/fit"
)

// owner identifies a pod's controller. It goes by name because objects in files have no UIDs.
type owner struct{ kind, namespace, name string }

func ownerOf(pod *corev1.Pod) owner {
	if ref := metav1.GetControllerOfNoCopy(pod); ref != nil {
		return owner{kind: ref.Kind, namespace: pod.Namespace, name: ref.Name}
	}
	return owner{}
}

// deploymentName returns the name of the Deployment that a pod's ReplicaSet would belong to, or "".
func deploymentName(pod *corev1.Pod) string {
	controller := ownerOf(pod)
	name, named := strings.CutSuffix(controller.name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	if controller.kind != "ReplicaSet" || !named {
		return ""
	}
	return name
}

// IsFinished reports whether a pod has ended for good, and holds no room.
func IsFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// BelongsToNode reports whether a pod exists only because its node does, and so never keeps that node.
func BelongsToNode(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	kind := ownerOf(pod).kind
	return mirror || kind == "DaemonSet" || kind == "Node"
}

func isDaemon(pod *corev1.Pod) bool { return ownerOf(pod).kind == "DaemonSet" }

// JudgedUnschedulable reports whether a scheduler has tried the pod and found no node for it.
func JudgedUnschedulable(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable
	})
}

// hardestFirst orders pods as they should be placed: by priority, as the scheduler does, and then the largest first.
func hardestFirst(pods []*fit.Pod) {
	slices.SortStableFunc(pods, func(a, b *fit.Pod) int {
		if byPriority := cmp.Compare(corev1helpers.PodPriority(b.Pod), corev1helpers.PodPriority(a.Pod)); byPriority != 0 || a.Footprint == b.Footprint {
			return byPriority
		}
		return cmp.Or(cmp.Compare(b.Footprint.Accelerators, a.Footprint.Accelerators), slices.Compare(b.Footprint.Requests, a.Footprint.Requests))
	})
}

// partition splits a list in two, keeping its order.
func partition[T any](list []T, first func(T) bool) (yes, no []T) {
	for _, element := range list {
		if first(element) {
			yes = append(yes, element)
		} else {
			no = append(no, element)
		}
	}
	return yes, no
}
