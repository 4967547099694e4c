package cache

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// Transform returns a cache's transform. It trims each object, and deduplicates what objects have in common.
func Transform() func(any) (any, error) {
	var replicas deduplicator
	return func(object any) (any, error) {
		Trim(object)
		ShareMaps(object)
		if pod, isPod := object.(*corev1.Pod); isPod {
			replicas.share(pod)
		}
		return object, nil
	}
}

// Trim drops, in place, the fields that the planner never reads. Most of a pod's size is its env, probes and
// managed fields. A cache may trim a pod twice, and the second call must not write to fields that replicas share.
func Trim(object any) {
	if meta, hasMeta := object.(metav1.Object); hasMeta {
		meta.SetManagedFields(nil)
	}
	switch object := object.(type) {
	case *corev1.Pod:
		if _, applied := object.Annotations[corev1.LastAppliedConfigAnnotation]; applied { //nolint:staticcheck // Deleting an absent key still writes to the map.
			delete(object.Annotations, corev1.LastAppliedConfigAnnotation)
		}
		trimPodSpec(&object.Spec)
		trimPodStatus(&object.Status)
	case *corev1.Node:
		object.Status.Images = nil
		for i := range object.Status.Conditions {
			object.Status.Conditions[i].LastHeartbeatTime = metav1.Time{}
		}
	case *appsv1.DaemonSet:
		delete(object.Annotations, corev1.LastAppliedConfigAnnotation)
		trimPodSpec(&object.Spec.Template.Spec)
	case *appsv1.Deployment:
		delete(object.Annotations, corev1.LastAppliedConfigAnnotation)
		trimPodSpec(&object.Spec.Template.Spec)
		object.Status = appsv1.DeploymentStatus{}
	case *appsv1.ReplicaSet:
		trimReplicaSet(object)
	case *appsv1.StatefulSet:
		trimPodSpec(&object.Spec.Template.Spec)
		object.Labels, object.Annotations = nil, nil
		object.Spec = appsv1.StatefulSetSpec{Template: corev1.PodTemplateSpec{Spec: object.Spec.Template.Spec}, UpdateStrategy: object.Spec.UpdateStrategy}
		object.Status = appsv1.StatefulSetStatus{UpdateRevision: object.Status.UpdateRevision}
	}
}

// trimReplicaSet keeps only what determines its pods' requests. Most ReplicaSets are old revisions with no pods, and keep nothing.
func trimReplicaSet(set *appsv1.ReplicaSet) {
	full, atZero := set.Spec.Template.Spec, set.Spec.Replicas != nil && *set.Spec.Replicas == 0
	set.Labels, set.Annotations, set.Spec, set.Status = nil, nil, appsv1.ReplicaSetSpec{}, appsv1.ReplicaSetStatus{}
	if atZero {
		set.OwnerReferences = nil
		return
	}
	set.Spec.Template.Spec = corev1.PodSpec{NodeName: full.NodeName, Resources: full.Resources, InitContainers: full.InitContainers, Containers: full.Containers}
	trimPodSpec(&set.Spec.Template.Spec)
}

func trimPodSpec(spec *corev1.PodSpec) {
	spec.SecurityContext, spec.EphemeralContainers, spec.ImagePullSecrets, spec.DNSConfig, spec.HostAliases = nil, nil, nil, nil, nil
	spec.Volumes = compact(spec.Volumes, func(v corev1.Volume) bool {
		return v.Projected != nil || v.ConfigMap != nil || v.Secret != nil || v.DownwardAPI != nil
	})
	spec.InitContainers, spec.Containers = slices.Clone(spec.InitContainers), slices.Clone(spec.Containers)
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i, c := range containers {
			containers[i] = corev1.Container{
				Name: c.Name, Image: c.Image, Resources: c.Resources, RestartPolicy: c.RestartPolicy,
				Ports: compact(c.Ports, func(port corev1.ContainerPort) bool { return port.HostPort == 0 && !spec.HostNetwork }),
				VolumeMounts: compact(c.VolumeMounts, func(mount corev1.VolumeMount) bool {
					return !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
				}),
			}
		}
	}
}

func trimPodStatus(status *corev1.PodStatus) {
	status.EphemeralContainerStatuses, status.HostIPs, status.PodIPs = nil, nil, nil
	status.Conditions = compact(status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReadyToStartContainers || c.Type == corev1.PodInitialized || c.Type == corev1.ContainersReady
	})
	if !podutil.IsResizing(status) {
		status.InitContainerStatuses, status.ContainerStatuses, status.Resources, status.AllocatedResources = nil, nil, nil, nil
	}
	for _, statuses := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i, s := range statuses {
			statuses[i] = corev1.ContainerStatus{Name: s.Name, Resources: s.Resources, AllocatedResources: s.AllocatedResources}
		}
	}
}

// compact drops elements, and copies the rest so that the old array is freed.
func compact[T any](list []T, drop func(T) bool) []T {
	if list = slices.DeleteFunc(list, drop); len(list) == 0 {
		return nil
	}
	return slices.Clone(list)
}
