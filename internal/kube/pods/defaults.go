package pods

import corev1 "k8s.io/api/core/v1"

// ApplyDefaults gives a spec from a template or a file those defaults of the API server that bear on
// scheduling: a limit stands in for a missing request, and the host's network turns ports into host ports.
func ApplyDefaults(spec *corev1.PodSpec) {
	requested := map[corev1.ResourceName]bool{}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			container := &containers[i]
			requestLimits(&container.Resources, nil)
			for name := range container.Resources.Requests {
				requested[name] = true
			}
			for p := range container.Ports {
				if port := &container.Ports[p]; spec.HostNetwork && port.HostPort == 0 {
					port.HostPort = port.ContainerPort
				}
			}
		}
	}
	if spec.Resources != nil {
		// Where containers ask for a resource, their sum is the pod's request.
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
