package cache

import (
	"hash/maphash"
	"maps"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The smallest map takes hundreds of bytes, and most of a cluster's are copies of a few others.
var (
	stringMaps    mapTable[map[string]string, string, string]
	resourceLists mapTable[corev1.ResourceList, corev1.ResourceName, resource.Quantity]
)

// ShareMaps replaces a trimmed object's labels, selectors and resource lists with equal maps that other objects hold.
// It changes no value, but those maps must be read-only from then on.
func ShareMaps(object any) {
	switch object := object.(type) {
	case *corev1.Pod:
		stringMaps.share(&object.Labels, &object.Annotations)
		shareResources(&object.Spec)
	case *corev1.Node:
		resourceLists.share(&object.Status.Capacity, &object.Status.Allocatable)
	case *appsv1.Deployment:
		stringMaps.share(&object.Labels, &object.Spec.Template.Labels, &object.Spec.Template.Annotations)
		shareSelector(object.Spec.Selector)
		shareResources(&object.Spec.Template.Spec)
	case *appsv1.ReplicaSet:
		shareResources(&object.Spec.Template.Spec)
	case *appsv1.StatefulSet:
		shareResources(&object.Spec.Template.Spec)
	case *policyv1.PodDisruptionBudget:
		stringMaps.share(&object.Labels)
		shareSelector(object.Spec.Selector)
	}
}

func shareResources(spec *corev1.PodSpec) {
	resourceLists.share(&spec.Overhead)
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			resourceLists.share(&containers[i].Resources.Requests, &containers[i].Resources.Limits)
		}
	}
}

func shareSelector(selector *metav1.LabelSelector) {
	if selector != nil {
		stringMaps.share(&selector.MatchLabels)
	}
}

// mapTable holds recent maps by the hash of their content. Its size is fixed, and a collision only means less sharing.
type mapTable[M ~map[K]V, K, V comparable] [16384]atomic.Pointer[M]

func (t *mapTable[M, K, V]) share(fields ...*M) {
	type pair struct {
		key   K
		value V
	}
	for _, field := range fields {
		if len(*field) == 0 {
			continue
		}
		var hash uint64
		for key, value := range *field {
			hash += maphash.Comparable(seed, pair{key, value})
		}
		slot := &t[hash%uint64(len(t))]
		if known := slot.Load(); known != nil && maps.Equal(*known, *field) {
			*field = *known
		} else {
			slot.Store(new(*field))
		}
	}
}
