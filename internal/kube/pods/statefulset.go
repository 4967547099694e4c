package pods

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// FirstOrdinal returns the index of a workload's first replica. Only a StatefulSet can start from another than 0.
func FirstOrdinal(workload metav1.Object) int {
	if set, isStatefulSet := workload.(*appsv1.StatefulSet); isStatefulSet && set.Spec.Ordinals != nil {
		return int(set.Spec.Ordinals.Start)
	}
	return 0
}

// SetStatefulSetLabels adds the labels that identify one replica of a StatefulSet. It does not write to the pod's current label map.
func SetStatefulSetLabels(pod *corev1.Pod, ordinal int) {
	pod.Labels = labels.Merge(pod.Labels, labels.Set{appsv1.StatefulSetPodNameLabel: pod.Name, appsv1.PodIndexLabel: strconv.Itoa(ordinal)})
}

// MountStatefulSetClaims gives a replica a volume for each of the set's volumeClaimTemplates, in place of any of the same name.
// It leaves out a claim for which exists is false.
func MountStatefulSetClaims(pod *corev1.Pod, set *appsv1.StatefulSet, exists func(claim string) bool) {
	for _, template := range set.Spec.VolumeClaimTemplates {
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == template.Name })
		if claim := template.Name + "-" + pod.Name; exists(claim) {
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
				Name: template.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}},
			})
		}
	}
}
