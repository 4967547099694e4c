package planner

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// LiveNode takes the Nodes that share one provider ID, and returns the live one, or nil, and the stale ones. A machine
// that registers again under a new name leaves its old Node behind, which may still look Ready for a while.
func LiveNode(nodes []*corev1.Node) (live *corev1.Node, stale []*corev1.Node) {
	if len(nodes) == 0 {
		return nil, nil
	}
	sorted := slices.SortedFunc(slices.Values(nodes), func(a, b *corev1.Node) int {
		return cmp.Or(
			compareBools(isUnreachable(a), isUnreachable(b)),
			b.CreationTimestamp.Compare(a.CreationTimestamp.Time),
			compareBools(!IsReady(a), !IsReady(b)),
			cmp.Compare(a.Name, b.Name),
		)
	})
	return sorted[0], sorted[1:]
}

// isUnreachable reports whether the node's kubelet has stopped reporting.
//
//chaos:guard a machine is paired with its live Node
func isUnreachable(node *corev1.Node) bool {
	condition := readyCondition(node)
	return condition != nil && condition.Status == corev1.ConditionUnknown
}

// blockedByMachineIdentity says why a Ready node must stay while it is unclear which machine its removal would terminate.
func (n *node) blockedByMachineIdentity() *plan.Reason {
	switch {
	case n.stage != ready:
	case n.staleNode != "":
		return new(because("re-registered", "shares its provider id with node %s, and stays until that Node is gone", n.staleNode))
	case n.request != nil && slices.Contains(n.group.Status.UnlistedMachines, ProviderID(n.request)):
		return new(because("unlisted", "the cloud does not list its machine in group %s, so Podtide could not terminate it; delete NodeRequest %s to stop managing it", n.group.Name, n.request.Name))
	}
	return nil
}
