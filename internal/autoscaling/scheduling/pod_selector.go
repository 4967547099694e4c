package scheduling

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// podSelector picks pods by namespace and labels, as an affinity term or a spread constraint does.
type podSelector struct {
	namespaces        []string
	namespaceSelector labels.Selector
	labels            labels.Selector
}

func selectorOfTerm(pod *corev1.Pod, term *corev1.PodAffinityTerm) podSelector {
	s := podSelector{namespaces: term.Namespaces, labels: parseSelector(term.LabelSelector)}
	s.labels = withOwnLabels(s.labels, pod, term.MatchLabelKeys, selection.In)
	s.labels = withOwnLabels(s.labels, pod, term.MismatchLabelKeys, selection.NotIn)
	if term.NamespaceSelector != nil {
		s.namespaceSelector = parseSelector(term.NamespaceSelector)
	} else if len(term.Namespaces) == 0 {
		s.namespaces = []string{pod.Namespace}
	}
	return s
}

func parseSelector(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}

// withOwnLabels applies matchLabelKeys. The API server may have done so already; doing it twice selects the same pods.
func withOwnLabels(selector labels.Selector, pod *corev1.Pod, names []string, operator selection.Operator) labels.Selector {
	for _, name := range names {
		if value, labelled := pod.Labels[name]; labelled {
			if r, err := labels.NewRequirement(name, operator, []string{value}); err == nil {
				selector = selector.Add(*r)
			}
		}
	}
	return selector
}

func (s podSelector) identity() string {
	return strings.Join(s.namespaces, ",") + "\x00" + selectorIdentity(s.namespaceSelector) + "\x00" + selectorIdentity(s.labels)
}

// selectorIdentity distinguishes the selectors that match everything and nothing, which both print as "".
func selectorIdentity(selector labels.Selector) string {
	if selector != nil && selector.Empty() {
		return "*"
	}
	if selector == nil {
		return ""
	}
	return selector.String()
}

// countRule adds the pods that match all of the selectors to a counter.
type countRule struct {
	selectors []podSelector
	counter   *TopologyCounter
	// conflicts, if set, counts the pods that have an anti-affinity to the matching pods.
	conflicts       *TopologyCounter
	skipTerminating bool
}

// selectorIndex finds the rules that match a pod without trying them all.
type selectorIndex struct {
	namespaceLabels map[string]labels.Set
	// labelsInUse are the only pod labels that any selector reads.
	labelsInUse map[string]bool
	byLabel     map[labelIndex][]countRule
}

// labelIndex is a namespace and label that a pod must have to match a rule. An empty field matches any pod.
type labelIndex struct{ namespace, name, value string }

func newSelectorIndex(namespaces []corev1.Namespace, pods []*corev1.Pod) selectorIndex {
	s := selectorIndex{namespaceLabels: map[string]labels.Set{}, labelsInUse: map[string]bool{}, byLabel: map[labelIndex][]countRule{}}
	for i := range namespaces {
		s.namespaceLabels[namespaces[i].Name] = labels.Merge(namespaces[i].Labels, labels.Set{corev1.LabelMetadataName: namespaces[i].Name})
	}
	for _, pod := range pods {
		for _, terms := range [][]corev1.PodAffinityTerm{requiredAffinity(pod), requiredAntiAffinity(pod)} {
			for i := range terms {
				s.addLabelsInUse(terms[i].LabelSelector, terms[i].MatchLabelKeys)
				s.addLabelsInUse(nil, terms[i].MismatchLabelKeys)
			}
		}
		for i := range pod.Spec.TopologySpreadConstraints {
			s.addLabelsInUse(pod.Spec.TopologySpreadConstraints[i].LabelSelector, pod.Spec.TopologySpreadConstraints[i].MatchLabelKeys)
		}
	}
	return s
}

func (s *selectorIndex) addLabelsInUse(selector *metav1.LabelSelector, names []string) {
	for _, name := range names {
		s.labelsInUse[name] = true
	}
	if selector == nil {
		return
	}
	for name := range selector.MatchLabels {
		s.labelsInUse[name] = true
	}
	for _, r := range selector.MatchExpressions {
		s.labelsInUse[r.Key] = true
	}
}

func (s *selectorIndex) add(w countRule) {
	var index labelIndex
	first := w.selectors[0]
	if len(first.namespaces) == 1 && first.namespaceSelector == nil {
		index.namespace = first.namespaces[0]
	}
	requirements, _ := first.labels.Requirements()
	for _, r := range requirements {
		// Index the rule under its rarest label, since a pod is tried against every rule under each of its labels.
		value, exact := first.labels.RequiresExactMatch(r.Key())
		if other := (labelIndex{index.namespace, r.Key(), value}); exact && (index.name == "" || len(s.byLabel[other]) < len(s.byLabel[index])) {
			index = other
		}
	}
	s.byLabel[index] = append(s.byLabel[index], w)
}

func (s *selectorIndex) matching(pod *corev1.Pod) []countRule {
	var found []countRule
	try := func(name, value string) {
		for _, namespace := range []string{"", pod.Namespace} {
			for _, w := range s.byLabel[labelIndex{namespace, name, value}] {
				if s.matches(w.selectors, pod) && (!w.skipTerminating || pod.DeletionTimestamp == nil) {
					found = append(found, w)
				}
			}
		}
	}
	try("", "")
	for name, value := range pod.Labels {
		try(name, value)
	}
	slices.SortFunc(found, func(a, b countRule) int { return a.counter.ID - b.counter.ID })
	return found
}

func (s *selectorIndex) matches(selectors []podSelector, pod *corev1.Pod) bool {
	for _, selector := range selectors {
		inNamespace := slices.Contains(selector.namespaces, pod.Namespace) ||
			(selector.namespaceSelector != nil && selector.namespaceSelector.Matches(s.labelsOf(pod.Namespace)))
		if !inNamespace || !selector.labels.Matches(labels.Set(pod.Labels)) {
			return false
		}
	}
	return true
}

func (s *selectorIndex) labelsOf(namespace string) labels.Set {
	if known, listed := s.namespaceLabels[namespace]; listed {
		return known
	}
	return labels.Set{corev1.LabelMetadataName: namespace}
}
