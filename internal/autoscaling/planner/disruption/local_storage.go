package disruption

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/autoscaling/nodestate"
)

// meshContainers are the proxies that service meshes inject, and their init containers.
var meshContainers = []string{
	"istio-proxy", "istio-init", "istio-validation", "linkerd-proxy", "linkerd-init",
	"consul-dataplane", "consul-connect-inject-init", "kuma-sidecar", "kuma-init",
}

// localStorageVolume returns a volume whose contents the pod would lose by moving, or "".
func localStorageVolume(pod *corev1.Pod) string {
	for i := range pod.Spec.Volumes {
		if volume := &pod.Spec.Volumes[i]; isLocalStorage(pod, volume) && !isSafeToEvictVolume(pod, volume.Name) {
			return volume.Name
		}
	}
	return ""
}

func isLocalStorage(pod *corev1.Pod, volume *corev1.Volume) bool {
	switch {
	case volume.EmptyDir != nil:
		mounted, others := mountedBy(pod, volume.Name, func(c *corev1.Container, _ *corev1.VolumeMount) bool { return !slices.Contains(meshContainers, c.Name) })
		namedByMesh := strings.HasPrefix(volume.Name, "istio-") || strings.HasPrefix(volume.Name, "linkerd-")
		return volume.EmptyDir.Medium == corev1.StorageMediumDefault && (others || (!mounted && !namedByMesh))
	case volume.HostPath != nil:
		mounted, written := mountedBy(pod, volume.Name, func(_ *corev1.Container, m *corev1.VolumeMount) bool { return !m.ReadOnly })
		isSocket := volume.HostPath.Type != nil && *volume.HostPath.Type == corev1.HostPathSocket
		return !isSocket && (written || !mounted)
	}
	return volume.Ephemeral != nil
}

// mountedBy reports whether any container mounts the volume, and whether any of those mounts matches.
func mountedBy(pod *corev1.Pod, volume string, matches func(*corev1.Container, *corev1.VolumeMount) bool) (mounted, matched bool) {
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for c := range containers {
			for m := range containers[c].VolumeMounts {
				if mount := &containers[c].VolumeMounts[m]; mount.Name == volume {
					mounted, matched = true, matched || matches(&containers[c], mount)
				}
			}
		}
	}
	return mounted, matched
}

func isSafeToEvictVolume(pod *corev1.Pod, volume string) bool {
	for name := range strings.SplitSeq(pod.Annotations[nodestate.AnnotationSafeToEvictVolumes], ",") {
		if strings.TrimSpace(name) == volume {
			return true
		}
	}
	return false
}
