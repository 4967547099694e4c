// Package patch turns an object and the fragments that policies want it to contain into a JSON Patch.
//
// It is pure and never writes to its arguments. The fragments are first combined into one desired state, without
// looking at the object. That is then applied in one walk, which also builds the patch. So the order of the policies
// doesn't matter, and merging is idempotent.
//
// Objects and fragments are decoded JSON with json.Number for numbers, so unknown fields survive.
package patch

import (
	"cmp"
	"slices"
)

// Strength is a fragment's precedence. A stronger one sorts first.
type Strength int

const (
	// Override replaces the object's own value, and its null removes a field.
	Override Strength = iota
	// Assumed stands for a value that the API server will fill in: it is never written, and no Default replaces it.
	Assumed
	// Default fills in what the object lacks.
	Default
)

// Fragment is a partial object.
type Fragment struct {
	Policy   string
	Strength Strength
	Object   map[string]any
}

// Operation is one step of a JSON Patch.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// Change says which policy set or removed a field.
type Change struct {
	// Field reads like spec.containers[app].env[LOG].
	Field   string
	Policy  string
	Removed bool
}

// Conflict is a field on which two policies disagree.
type Conflict struct {
	Field         string
	Winner, Loser string
}

// Result is the outcome of a merge.
type Result struct {
	// Object shares whatever didn't change with the original.
	Object    map[string]any
	Patch     []Operation
	Changes   []Change
	Conflicts []Conflict
}

// Merge merges fragments, which have passed Check, into an object.
// Where they disagree the stronger wins, then the first by policy name.
func (s *Schema) Merge(object map[string]any, fragments []Fragment) Result {
	ordered := slices.Clone(fragments)
	slices.SortStableFunc(ordered, func(a, b Fragment) int {
		return cmp.Or(cmp.Compare(a.Strength, b.Strength), cmp.Compare(a.Policy, b.Policy))
	})
	root := &desired{form: formFields}
	for _, fragment := range ordered {
		root.addFields(s, fragment.Object, source{fragment.Policy, fragment.Strength})
	}
	var m merger
	m.Object, _ = m.applyFields(root, s, object, &fieldPath{})
	return m.Result
}

// Policies lists the policies that changed something, sorted.
func (r Result) Policies() []string {
	var names []string
	for _, change := range r.Changes {
		names = append(names, change.Policy)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
