package patch

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// clause is one fragment's required node affinity: a node must match one of its terms.
type clause struct {
	policy string
	terms  []any
}

var requirementLists = []string{"matchExpressions", "matchFields"}

// applyClauses ANDs each clause into every term. Terms are ORed, so appending one would widen the choice of nodes.
func (m *merger) applyClauses(clauses []clause, terms []any, at *fieldPath) (next []any, changed bool) {
	for _, clause := range clauses {
		var narrowed bool
		if terms, narrowed = m.and(terms, clause.terms, at); narrowed {
			m.recordChange(clause.policy, at)
			changed = true
		}
	}
	return terms, changed
}

func (m *merger) and(terms, alternatives []any, at *fieldPath) (next []any, changed bool) {
	next = slices.Clone(terms)
	var added []any
	if len(terms) == 0 {
		added = alternatives
	}
	for i, term := range terms {
		// An empty term matches no node, and would match some if it gained a requirement.
		if isEmptyTerm(term) || slices.ContainsFunc(alternatives, func(other any) bool { return termImplies(term, other) }) {
			continue
		}
		next[i], changed = m.narrow(term, alternatives[0], at.entry(i, "")), true
		for _, alternative := range alternatives[1:] {
			added = append(added, m.narrow(term, alternative, at.asNew()))
		}
	}
	for i, term := range added {
		m.write(nil, term, at.entry(len(terms)+i, ""))
	}
	return append(next, added...), changed || len(added) > 0
}

// narrow adds to a non-empty term those requirements of other that it doesn't already imply.
func (m *merger) narrow(term, other any, at *fieldPath) any {
	narrowed := maps.Clone(term.(map[string]any))
	for _, list := range requirementLists {
		present := items(get(term, list))
		missing := missingFrom(present, items(get(other, list)))
		if len(missing) == 0 {
			continue
		}
		narrowed[list] = slices.Concat(present, missing)
		if len(present) == 0 {
			m.write(nil, missing, at.child(list))
			continue
		}
		for i, requirement := range missing {
			m.write(nil, requirement, at.child(list).entry(len(present)+i, ""))
		}
	}
	return narrowed
}

func isEmptyTerm(term any) bool {
	return !slices.ContainsFunc(requirementLists, func(list string) bool { return len(items(get(term, list))) > 0 })
}

func termImplies(term, other any) bool {
	return !slices.ContainsFunc(requirementLists, func(list string) bool {
		return len(missingFrom(items(get(term, list)), items(get(other, list)))) > 0
	})
}

func missingFrom(present, wanted []any) []any {
	var missing []any
	for _, requirement := range wanted {
		if !slices.ContainsFunc(present, func(other any) bool { return requirementImplies(other, requirement) }) {
			missing = append(missing, requirement)
		}
	}
	return missing
}

func requirementImplies(present, wanted any) bool {
	operator := text(get(wanted, "operator"))
	if text(get(present, "key")) != text(get(wanted, "key")) || text(get(present, "operator")) != operator {
		return false
	}
	narrow, wide := items(get(present, "values")), items(get(wanted, "values"))
	if operator == string(corev1.NodeSelectorOpNotIn) {
		narrow, wide = wide, narrow
	}
	return !slices.ContainsFunc(narrow, func(value any) bool {
		return !slices.ContainsFunc(wide, func(other any) bool { return text(other) == text(value) })
	})
}
