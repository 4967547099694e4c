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

// selectorIdentity tells apart the selectors of everything and of nothing, which both print as "".
func selectorIdentity(selector labels.Selector) string {
	if selector != nil && selector.Empty() {
		return "*"
	}
	if selector == nil {
		return ""
	}
	return selector.String()
}

// watch says that the pods which match all the selectors are counted in a tally.
type watch struct {
	selectors []podSelector
	tally     *Tally
	// avoid, if set, is a tally that those pods must keep away from.
	avoid           *Tally
	skipTerminating bool
}

// selections finds the watches that match a pod without trying them all.
type selections struct {
	namespaceLabels map[string]labels.Set
	// labelsInUse are the only pod labels that any selector reads.
	labelsInUse map[string]bool
	byLabel     map[labelIndex][]watch
}

// labelIndex is something that a matching pod must have. Empty fields ask for nothing.
type labelIndex struct{ namespace, name, value string }

func newSelections(namespaces []corev1.Namespace, pods []*corev1.Pod) selections {
	s := selections{namespaceLabels: map[string]labels.Set{}, labelsInUse: map[string]bool{}, byLabel: map[labelIndex][]watch{}}
	for i := range namespaces {
		s.namespaceLabels[namespaces[i].Name] = labels.Merge(namespaces[i].Labels, labels.Set{corev1.LabelMetadataName: namespaces[i].Name})
	}
	for _, pod := range pods {
		for _, terms := range [][]corev1.PodAffinityTerm{requiredAffinity(pod), requiredAntiAffinity(pod)} {
			for i := range terms {
				s.noteLabels(terms[i].LabelSelector, terms[i].MatchLabelKeys)
				s.noteLabels(nil, terms[i].MismatchLabelKeys)
			}
		}
		for i := range pod.Spec.TopologySpreadConstraints {
			s.noteLabels(pod.Spec.TopologySpreadConstraints[i].LabelSelector, pod.Spec.TopologySpreadConstraints[i].MatchLabelKeys)
		}
	}
	return s
}

func (s *selections) noteLabels(selector *metav1.LabelSelector, names []string) {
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

func (s *selections) add(w watch) {
	var index labelIndex
	first := w.selectors[0]
	if len(first.namespaces) == 1 && first.namespaceSelector == nil {
		index.namespace = first.namespaces[0]
	}
	requirements, _ := first.labels.Requirements()
	for _, r := range requirements {
		// The least used label, since every pod that has it is tried against all the watches filed under it.
		value, exact := first.labels.RequiresExactMatch(r.Key())
		if other := (labelIndex{index.namespace, r.Key(), value}); exact && (index.name == "" || len(s.byLabel[other]) < len(s.byLabel[index])) {
			index = other
		}
	}
	s.byLabel[index] = append(s.byLabel[index], w)
}

func (s *selections) matching(pod *corev1.Pod) []watch {
	var found []watch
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
	slices.SortFunc(found, func(a, b watch) int { return a.tally.ID - b.tally.ID })
	return found
}

func (s *selections) matches(selectors []podSelector, pod *corev1.Pod) bool {
	for _, selector := range selectors {
		inNamespace := slices.Contains(selector.namespaces, pod.Namespace) ||
			(selector.namespaceSelector != nil && selector.namespaceSelector.Matches(s.labelsOf(pod.Namespace)))
		if !inNamespace || !selector.labels.Matches(labels.Set(pod.Labels)) {
			return false
		}
	}
	return true
}

func (s *selections) labelsOf(namespace string) labels.Set {
	if known, listed := s.namespaceLabels[namespace]; listed {
		return known
	}
	return labels.Set{corev1.LabelMetadataName: namespace}
}
