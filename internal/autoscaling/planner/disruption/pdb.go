package disruption

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/podtide/podtide/internal/autoscaling/plan"
)

const codePDB = "pod-disruption-budget"

// pdbIndex finds a pod's PodDisruptionBudgets without trying all of its namespace's.
type pdbIndex map[pdbKey][]compiledPDB

// pdbKey is a namespace and label that a pod must have to match a PodDisruptionBudget. An empty name matches any pod there.
type pdbKey struct{ namespace, name, value string }

// anyValue is not a valid label value.
const anyValue = "*"

type compiledPDB struct {
	*policyv1.PodDisruptionBudget
	selector labels.Selector
}

func indexPDBs(list []policyv1.PodDisruptionBudget) pdbIndex {
	pdbs := pdbIndex{}
	for i := range list {
		selector, err := metav1.LabelSelectorAsSelector(list[i].Spec.Selector)
		if err != nil || list[i].Spec.Selector == nil {
			continue
		}
		for _, key := range pdbs.rarestKeys(list[i].Namespace, selector) {
			pdbs[key] = append(pdbs[key], compiledPDB{&list[i], selector})
		}
	}
	return pdbs
}

// rarestKeys returns keys of which a matching pod has exactly one. They come from the requirement that is least used so far.
func (pdbs pdbIndex) rarestKeys(namespace string, selector labels.Selector) []pdbKey {
	best, fewest := []pdbKey{{namespace: namespace}}, math.MaxInt
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		values := r.Values().List()
		switch r.Operator() {
		case selection.Equals, selection.In:
		case selection.Exists:
			values = []string{anyValue}
		default:
			continue
		}
		keys, used := make([]pdbKey, len(values)), 0
		for i, value := range values {
			keys[i] = pdbKey{namespace, r.Key(), value}
			used += len(pdbs[keys[i]])
		}
		if used < fewest {
			best, fewest = keys, used
		}
	}
	return best
}

// whyEvictionRefused says why the Eviction API would refuse the pod now.
func (pdbs pdbIndex) whyEvictionRefused(pod *corev1.Pod) *plan.Reason {
	if len(pdbs) == 0 || pod.Status.Phase == corev1.PodPending {
		return nil
	}
	var matching []compiledPDB
	try := func(name, value string) {
		for _, pdb := range pdbs[pdbKey{pod.Namespace, name, value}] {
			if pdb.selector.Matches(labels.Set(pod.Labels)) {
				matching = append(matching, pdb)
			}
		}
	}
	try("", "")
	for name, value := range pod.Labels {
		try(name, value)
		try(name, anyValue)
	}
	slices.SortFunc(matching, func(a, b compiledPDB) int { return cmp.Compare(a.Name, b.Name) })
	switch {
	case len(matching) > 1:
		return new(plan.Because(codePDB, "pod %s/%s matches both PodDisruptionBudget %s and %s, so the Eviction API refuses to evict it; change their selectors so that only one matches",
			pod.Namespace, pod.Name, matching[0].Name, matching[1].Name))
	case len(matching) == 1 && !matching[0].allows(pod):
		return new(plan.Because(codePDB, "PodDisruptionBudget %s/%s allows no disruption", pod.Namespace, matching[0].Name))
	}
	return nil
}

func (b compiledPDB) allows(pod *corev1.Pod) bool {
	if b.Status.DisruptionsAllowed > 0 {
		return true
	}
	alwaysAllowed := b.Spec.UnhealthyPodEvictionPolicy != nil && *b.Spec.UnhealthyPodEvictionPolicy == policyv1.AlwaysAllow
	return isPodUnready(pod) && (alwaysAllowed || (b.Status.DesiredHealthy > 0 && b.Status.CurrentHealthy >= b.Status.DesiredHealthy))
}
