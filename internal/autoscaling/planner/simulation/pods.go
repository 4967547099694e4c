package simulation

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// Owner identifies a pod's controller. It uses the name because objects in files have no UIDs.
type Owner struct{ Kind, Namespace, Name string }

// OwnerOf returns the pod's controller, or the zero Owner.
func OwnerOf(pod *corev1.Pod) Owner {
	if ref := metav1.GetControllerOfNoCopy(pod); ref != nil {
		return Owner{Kind: ref.Kind, Namespace: pod.Namespace, Name: ref.Name}
	}
	return Owner{}
}

// DeploymentName returns the name of the Deployment that a pod's ReplicaSet would belong to, or "".
func DeploymentName(pod *corev1.Pod) string {
	controller := OwnerOf(pod)
	name, named := strings.CutSuffix(controller.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	if controller.Kind != "ReplicaSet" || !named {
		return ""
	}
	return name
}

// SortForPlacement orders pods as they should be placed: by priority, as the scheduler does, and then the largest first.
func SortForPlacement(pods []*scheduling.Pod) {
	slices.SortStableFunc(pods, func(a, b *scheduling.Pod) int {
		if byPriority := cmp.Compare(corev1helpers.PodPriority(b.Pod), corev1helpers.PodPriority(a.Pod)); byPriority != 0 || a.Resources == b.Resources {
			return byPriority
		}
		return cmp.Or(cmp.Compare(b.Resources.Accelerators, a.Resources.Accelerators), slices.Compare(b.Resources.Requests, a.Resources.Requests))
	})
}
