package nodestate

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/offering"
)

// LiveNode takes the Nodes that share one provider ID, and returns the live one, or nil, and the stale ones. A machine
// that registers again under a new name leaves its old Node behind, which may still look Ready for a while.
func LiveNode(nodes []*corev1.Node) (live *corev1.Node, stale []*corev1.Node) {
	if len(nodes) == 0 {
		return nil, nil
	}
	sorted := slices.SortedFunc(slices.Values(nodes), func(a, b *corev1.Node) int {
		return cmp.Or(
			lists.CompareBools(IsUnreachable(a), IsUnreachable(b)),
			b.CreationTimestamp.Compare(a.CreationTimestamp.Time),
			lists.CompareBools(!IsReady(a), !IsReady(b)),
			cmp.Compare(a.Name, b.Name),
		)
	})
	return sorted[0], sorted[1:]
}

// IsUnreachable reports whether the node's kubelet has stopped reporting.
//
//chaos:guard a machine is paired with its live Node
func IsUnreachable(node *corev1.Node) bool {
	condition := ReadyCondition(node)
	return condition != nil && condition.Status == corev1.ConditionUnknown
}

// ProviderID returns the id of a request's machine, or "" if there is none yet.
func ProviderID(request *v1alpha1.NodeRequest) string {
	return offering.NormalizeProviderID(cmp.Or(request.Status.ProviderID, request.Spec.AdoptedProviderID, request.Annotations[v1alpha1.AnnotationProviderID]))
}

// SelectedNode returns the node that the scheduler has chosen for a claim that has no volume yet, or "".
// The claim's pods can be scheduled on no other.
func SelectedNode(claim *corev1.PersistentVolumeClaim) string {
	if claim == nil || claim.Spec.VolumeName != "" {
		return ""
	}
	return claim.Annotations[volumehelper.AnnSelectedNode]
}
