package planner

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// disruptionBudgets finds a pod's PodDisruptionBudgets without trying all of its namespace's.
type disruptionBudgets map[budgetIndex][]disruptionBudget

// budgetIndex is a label that a matching pod must have. An empty name asks for none.
type budgetIndex struct{ namespace, name, value string }

type disruptionBudget struct {
	*policyv1.PodDisruptionBudget
	selector labels.Selector
}

func indexBudgets(list []policyv1.PodDisruptionBudget) disruptionBudgets {
	budgets := disruptionBudgets{}
	for i := range list {
		selector, err := metav1.LabelSelectorAsSelector(list[i].Spec.Selector)
		if err != nil || list[i].Spec.Selector == nil {
			continue
		}
		index := budgetIndex{namespace: list[i].Namespace}
		for name, value := range list[i].Spec.Selector.MatchLabels {
			if other := (budgetIndex{index.namespace, name, value}); index.name == "" || len(budgets[other]) < len(budgets[index]) {
				index = other
			}
		}
		budgets[index] = append(budgets[index], disruptionBudget{&list[i], selector})
	}
	return budgets
}

// forbid says why the Eviction API would refuse the pod now.
func (d disruptionBudgets) forbid(pod *corev1.Pod) *plan.Reason {
	if len(d) == 0 || pod.Status.Phase == corev1.PodPending {
		return nil
	}
	var matching []disruptionBudget
	try := func(name, value string) {
		for _, budget := range d[budgetIndex{pod.Namespace, name, value}] {
			if budget.selector.Matches(labels.Set(pod.Labels)) {
				matching = append(matching, budget)
			}
		}
	}
	try("", "")
	for name, value := range pod.Labels {
		try(name, value)
	}
	slices.SortFunc(matching, func(a, b disruptionBudget) int { return cmp.Compare(a.Name, b.Name) })
	switch {
	case len(matching) > 1:
		return new(because("pod-disruption-budget", "pod %s/%s matches both PodDisruptionBudget %s and %s, so the Eviction API refuses to evict it; change their selectors so that only one matches",
			pod.Namespace, pod.Name, matching[0].Name, matching[1].Name))
	case len(matching) == 1 && !matching[0].allows(pod):
		return new(because("pod-disruption-budget", "PodDisruptionBudget %s/%s allows no disruption", pod.Namespace, matching[0].Name))
	}
	return nil
}

func (b disruptionBudget) allows(pod *corev1.Pod) bool {
	if b.Status.DisruptionsAllowed > 0 {
		return true
	}
	alwaysAllowed := b.Spec.UnhealthyPodEvictionPolicy != nil && *b.Spec.UnhealthyPodEvictionPolicy == policyv1.AlwaysAllow
	return saysUnready(pod) && (alwaysAllowed || (b.Status.DesiredHealthy > 0 && b.Status.CurrentHealthy >= b.Status.DesiredHealthy))
}
