package scheduling

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// HostPorts lists the ports held for the pod's whole life: those of its containers and its sidecars.
func HostPorts(pod *corev1.Pod) []corev1.ContainerPort {
	var ports []corev1.ContainerPort
	add := func(container *corev1.Container) {
		for _, port := range container.Ports {
			if port.HostPort > 0 {
				ports = append(ports, corev1.ContainerPort{HostIP: port.HostIP, HostPort: port.HostPort, Protocol: cmp.Or(port.Protocol, corev1.ProtocolTCP)})
			}
		}
	}
	for i := range pod.Spec.InitContainers {
		if policy := pod.Spec.InitContainers[i].RestartPolicy; policy != nil && *policy == corev1.ContainerRestartPolicyAlways {
			add(&pod.Spec.InitContainers[i])
		}
	}
	for i := range pod.Spec.Containers {
		add(&pod.Spec.Containers[i])
	}
	return ports
}

// addHostPorts compiles host ports. A port on one address conflicts with the same address and with 0.0.0.0, and a port on
// 0.0.0.0 conflicts with every address.
func (t *topology) addHostPorts(interPod *InterPodConstraints, ports []corev1.ContainerPort) {
	const wildcard = "0.0.0.0"
	for _, port := range ports {
		name := fmt.Sprintf("%d/%s", port.HostPort, port.Protocol)
		on := func(address string) *TopologyCounter {
			counter, _ := t.counter("port "+name+" "+address, keyNode, Reason{Code: "host-port", Message: "needs host port " + name + ", which another pod holds"})
			return counter
		}
		address := cmp.Or(port.HostIP, wildcard)
		interPod.countedIn = append(interPod.countedIn, on("any"), on(address))
		if address == wildcard {
			interPod.conflicts = append(interPod.conflicts, on("any"))
		} else {
			interPod.conflicts = append(interPod.conflicts, on(wildcard), on(address))
		}
	}
}
