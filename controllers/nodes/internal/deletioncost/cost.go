package deletioncost

import (
	"hash/crc32"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// A ReplicaSet deletes its pods with the lowest cost first, and a pod without the annotation costs 0. Any order of nodes empties
// some of them if all ReplicaSets share it. Going by age needs one write for each pod, since that order never changes.
const (
	// tieBreakers orders the nodes that were created in the same minute.
	tieBreakers = 64
	// unneededOffset puts the nodes that are about to be removed before all others. Two of it still fit in the annotation's int32.
	unneededOffset = -1_000_000_000
)

var epoch = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)

// costByAge is lower for a newer node.
func costByAge(node *corev1.Node) int {
	minutes := max(int(node.CreationTimestamp.Sub(epoch).Minutes()), 0)
	return max(-1-minutes*tieBreakers-int(crc32.ChecksumIEEE([]byte(node.Name))%tieBreakers), unneededOffset)
}

// desiredCost returns the annotation's value for a pod on the node. It returns "" if the pod needs no write, which includes one
// whose cost somebody else has set.
func desiredCost(pod *corev1.Pod, node *corev1.Node) string {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind != "ReplicaSet" || pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil {
		return ""
	}
	cost := costByAge(node)
	desired, other := strconv.Itoa(cost), strconv.Itoa(cost+unneededOffset)
	if !plan.MarksOf(node).UnneededSince.IsZero() {
		desired, other = other, desired
	}
	if current, isSet := pod.Annotations[corev1.PodDeletionCost]; isSet && current != other {
		return ""
	}
	return desired
}
