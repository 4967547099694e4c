package pods

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ApplyDefaults applies the API server's defaults that affect scheduling to a spec from a template or a file:
// a missing request defaults to the limit, and with hostNetwork every container port is a host port.
func ApplyDefaults(spec *corev1.PodSpec) {
	requested := map[corev1.ResourceName]bool{}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			container := &containers[i]
			requestLimits(&container.Resources, nil)
			for name := range container.Resources.Requests {
				requested[name] = !strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
			}
			for p := range container.Ports {
				if port := &container.Ports[p]; spec.HostNetwork && port.HostPort == 0 {
					port.HostPort = port.ContainerPort
				}
			}
		}
	}
	if spec.Resources != nil {
		// If containers request a resource, their sum is the pod's request. Huge pages cannot be overcommitted,
		// so for them the pod's limit always is.
		requestLimits(spec.Resources, requested)
	}
}

func requestLimits(resources *corev1.ResourceRequirements, except map[corev1.ResourceName]bool) {
	for name, limit := range resources.Limits {
		if _, set := resources.Requests[name]; set || except[name] {
			continue
		}
		if resources.Requests == nil {
			resources.Requests = corev1.ResourceList{}
		}
		resources.Requests[name] = limit.DeepCopy()
	}
}

// DaemonPod returns a placeholder for any one of a DaemonSet's pods.
func DaemonPod(set *appsv1.DaemonSet) *corev1.Pod {
	pod := &corev1.Pod{Spec: *set.Spec.Template.Spec.DeepCopy()}
	pod.Namespace, pod.Name, pod.Labels = set.Namespace, set.Name, set.Spec.Template.Labels
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Name: set.Name, Controller: new(true)}}
	ApplyDefaults(&pod.Spec)
	return pod
}
