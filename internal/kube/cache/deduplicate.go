package cache

import (
	"hash/maphash"
	"reflect"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// deduplicator lets the replicas of a workload hold one copy of what they have in common, which is nearly everything.
// It changes no pod's value, but the pods must be read-only from then on. The zero value is safe for concurrent use.
type deduplicator struct {
	// recent holds the latest pod of each owner, by hash. Its size is fixed, so deletions need no handling.
	// A hash collision only means less sharing.
	recent [4096]atomic.Pointer[corev1.Pod]
}

var seed = maphash.MakeSeed()

// share replaces parts of a pod with the equal parts of an earlier one.
func (s *deduplicator) share(pod *corev1.Pod) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return
	}
	slot := &s.recent[maphash.Comparable(seed, [2]string{pod.Namespace, owner.Name})%uint64(len(s.recent))]
	defer slot.Store(pod)
	previous := slot.Load()
	if previous == nil || previous == pod {
		return
	}
	share(&pod.OwnerReferences, &previous.OwnerReferences)
	spec, other := &pod.Spec, &previous.Spec
	share(&spec.Containers, &other.Containers)
	share(&spec.InitContainers, &other.InitContainers)
	share(&spec.Volumes, &other.Volumes)
	share(&spec.NodeSelector, &other.NodeSelector)
	share(&spec.Affinity, &other.Affinity)
	share(&spec.Tolerations, &other.Tolerations)
	share(&spec.TopologySpreadConstraints, &other.TopologySpreadConstraints)
}

func share[T any](own, other *T) {
	if reflect.DeepEqual(own, other) {
		*own = *other
	}
}
