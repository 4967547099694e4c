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

// addAffinity compiles required pod affinity. As in the scheduler, only pods that match all of the terms count.
func (t *topology) addAffinity(interPod *InterPodConstraints, pod *corev1.Pod) {
	terms := requiredAffinity(pod)
	selectors := make([]podSelector, len(terms))
	identities := make([]string, len(terms))
	for i := range terms {
		selectors[i] = selectorOfTerm(pod, &terms[i])
		identities[i] = selectors[i].identity()
	}
	for i, term := range terms {
		reason := Reason{Code: "pod-affinity", Message: fmt.Sprintf("needs a pod matching %q in the same %s", selectors[i].labels, term.TopologyKey)}
		counter, created := t.counter("affinity "+strings.Join(identities, "\x01"), t.keyFor(term.TopologyKey), reason)
		if created {
			counter.affinityTarget = true
			t.selectorIndex.add(countRule{selectors: selectors, counter: counter})
		}
		interPod.affinity = append(interPod.affinity, counter)
	}
	interPod.selfAffinity = t.selectorIndex.matches(selectors, pod)
}

func (c *InterPodConstraints) satisfiesAffinity(counter *TopologyCounter, node *Node) bool {
	if node.domains[counter.key] == noDomain {
		return false
	}
	if counter.inDomainOf(node) > 0 {
		return true
	}
	return c.selfAffinity && !slices.ContainsFunc(c.affinity, func(other *TopologyCounter) bool { return len(other.counts) > 0 })
}

// addAntiAffinity compiles required pod anti-affinity. It is symmetric, so each term needs two counters: one for the pods that
// it selects, and one for the pods that have the term.
func (t *topology) addAntiAffinity(interPod *InterPodConstraints, pod *corev1.Pod) {
	terms := requiredAntiAffinity(pod)
	for i, term := range terms {
		selector, key := selectorOfTerm(pod, &terms[i]), t.keyFor(term.TopologyKey)
		selected, created := t.counter("avoided "+selector.identity(), key, Reason{
			Code: "pod-anti-affinity", Message: fmt.Sprintf("may not share a %s with a pod matching %q", term.TopologyKey, selector.labels),
		})
		owners, _ := t.counter("avoiding "+selector.identity(), key, Reason{
			Code: "pod-anti-affinity", Message: fmt.Sprintf("is excluded from that %s by another pod's anti-affinity to %q", term.TopologyKey, selector.labels),
		})
		if created {
			t.selectorIndex.add(countRule{selectors: []podSelector{selector}, counter: selected, conflicts: owners})
		}
		interPod.conflicts = append(interPod.conflicts, selected)
		interPod.countedIn = append(interPod.countedIn, owners)
	}
}
