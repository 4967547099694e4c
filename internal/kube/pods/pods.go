// Package pods holds the pod helpers that all of Podtide shares: whether a pod has finished, what owns it,
// and what it requests. It is pure, and is imported as podutil.
package pods

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// IsFinished reports whether a pod has succeeded or failed, and so uses no resources on its node.
func IsFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// IsActive reports whether a pod has not finished and is not being deleted.
func IsActive(pod *corev1.Pod) bool { return !IsFinished(pod) && pod.DeletionTimestamp == nil }

// IsUnschedulable reports whether a scheduler has tried the pod and found no node for it.
func IsUnschedulable(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable
	})
}

// IsOwnedByDaemonSet reports whether a pod's controller is a DaemonSet.
func IsOwnedByDaemonSet(pod *corev1.Pod) bool { return controllerKind(pod) == "DaemonSet" }

// IsOwnedByNode reports whether a pod exists only because its node does: it is a static pod or a DaemonSet's pod.
func IsOwnedByNode(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	kind := controllerKind(pod)
	return mirror || kind == "DaemonSet" || kind == "Node"
}

// RevisionLabels hold the hash that a Deployment or an Argo Rollout adds to its own name to name a ReplicaSet.
var RevisionLabels = []string{appsv1.DefaultDeploymentUniqueLabelKey, "rollouts-pod-template-hash"}

// TrimRevision removes that hash from the name of a pod's controller.
func TrimRevision(pod *corev1.Pod, controller string) string {
	for _, label := range RevisionLabels {
		if hash := pod.Labels[label]; hash != "" {
			controller = strings.TrimSuffix(controller, "-"+hash)
		}
	}
	return controller
}

func controllerKind(pod *corev1.Pod) string {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return owner.Kind
	}
	return ""
}

// Requests is what the scheduler and the kubelet charge a pod: init containers, sidecars, overhead,
// pod-level resources and a resize in progress included.
func Requests(pod *corev1.Pod) corev1.ResourceList {
	return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: IsResizing(&pod.Status)})
}

// OnlyContainersRequest reports whether Requests depends on nothing but the pod's containers and init containers.
func OnlyContainersRequest(pod *corev1.Pod) bool {
	return pod.Spec.Resources == nil && pod.Spec.Overhead == nil && !IsResizing(&pod.Status)
}

// IsResizing reports whether an in-place resize is under way. Only then do the resources in a pod's status differ from its spec.
func IsResizing(status *corev1.PodStatus) bool {
	return slices.ContainsFunc(status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodResizePending || c.Type == corev1.PodResizeInProgress
	})
}
