package forecast

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// defaultPDBStatuses computes disruptionsAllowed for each PodDisruptionBudget that has no status. Every bound pod counts as healthy.
func defaultPDBStatuses(pdbs []policyv1.PodDisruptionBudget, pods []*corev1.Pod, hasStatus func(client.Object) bool) {
	var index *podIndex
	for i := range pdbs {
		pdb := &pdbs[i]
		if hasStatus == nil || hasStatus(pdb) {
			continue
		}
		if index == nil {
			index = indexPods(pods)
		}
		matching := index.matching(pdb.Namespace, pdb.Spec.Selector)
		expected := len(matching)
		healthy := len(slices.DeleteFunc(matching, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" }))
		needed, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(pdb.Spec.MinAvailable, &intstr.IntOrString{}), expected, true)
		if pdb.Spec.MaxUnavailable != nil {
			unavailable, _ := intstr.GetScaledValueFromIntOrPercent(pdb.Spec.MaxUnavailable, expected, true)
			needed = max(expected-unavailable, 0)
		}
		pdb.Status.DisruptionsAllowed = int32(max(healthy-needed, 0))
	}
}
