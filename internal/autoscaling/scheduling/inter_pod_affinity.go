package scheduling

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

func requiredAffinity(pod *corev1.Pod) []corev1.PodAffinityTerm {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAffinity == nil {
		return nil
	}
	return pod.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

func requiredAntiAffinity(pod *corev1.Pod) []corev1.PodAffinityTerm {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return nil
	}
	return pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// addAffinity follows the scheduler in counting only the pods that match every one of the terms.
func (t *topology) addAffinity(ties *Ties, pod *corev1.Pod) {
	terms := requiredAffinity(pod)
	selectors := make([]podSelector, len(terms))
	identities := make([]string, len(terms))
	for i := range terms {
		selectors[i] = selectorOfTerm(pod, &terms[i])
		identities[i] = selectors[i].identity()
	}
	for i, term := range terms {
		refusal := Reason{Code: "pod-affinity", Message: fmt.Sprintf("needs a pod matching %q in the same %s", selectors[i].labels, term.TopologyKey)}
		tally, created := t.tally("affinity "+strings.Join(identities, "\x01"), t.keyFor(term.TopologyKey), refusal)
		if created {
			tally.sought = true
			t.selections.add(watch{selectors: selectors, tally: tally})
		}
		ties.seek = append(ties.seek, tally)
	}
	ties.seeksItself = t.selections.matches(selectors, pod)
}

func (t *Ties) finds(tally *Tally, node *Node) bool {
	if node.domains[tally.key] == noDomain {
		return false
	}
	if tally.around(node) > 0 {
		return true
	}
	return t.seeksItself && !slices.ContainsFunc(t.seek, func(other *Tally) bool { return len(other.counts) > 0 })
}

// addAntiAffinity keeps a term's owners from the pods it selects, and those pods from its owners.
func (t *topology) addAntiAffinity(ties *Ties, pod *corev1.Pod) {
	terms := requiredAntiAffinity(pod)
	for i, term := range terms {
		selector, key := selectorOfTerm(pod, &terms[i]), t.keyFor(term.TopologyKey)
		selected, created := t.tally("avoided "+selector.identity(), key, Reason{
			Code: "pod-anti-affinity", Message: fmt.Sprintf("may not share a %s with a pod matching %q", term.TopologyKey, selector.labels),
		})
		owners, _ := t.tally("avoiding "+selector.identity(), key, Reason{
			Code: "pod-anti-affinity", Message: fmt.Sprintf("is excluded from that %s by another pod's anti-affinity to %q", term.TopologyKey, selector.labels),
		})
		if created {
			t.selections.add(watch{selectors: []podSelector{selector}, tally: selected, avoid: owners})
		}
		ties.avoid = append(ties.avoid, selected)
		ties.counted = append(ties.counted, owners)
	}
}
