package patch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A directive stands in a fragment in place of a value, as in {"args": {"$append": ["-v"]}}.
// It edits the object's own value. The other fragments then merge into the result.
const (
	// Replace takes its value as a whole.
	Replace = "$replace"
	// MergeFields merges as a JSON merge patch does: every object field by field, and every list as a single value.
	MergeFields = "$merge"
	// At maps indexes of the submitted list to fragments for those entries. Null removes an entry.
	At = "$at"
	// Prepend merges entries by the list's key, and moves them to the front.
	Prepend = "$prepend"
	// Append adds entries at the end, unless the list has them.
	Append = "$append"
)

var directiveNames = []string{Replace, MergeFields, At, Prepend, Append}

// IsDirective reports whether a fragment's key is a directive rather than a field.
func IsDirective(key string) bool {
	return strings.HasPrefix(key, "$") && slices.Contains(directiveNames, key)
}

// IsAtomic reports whether an object of this type is taken as a whole, or a list has no rule for its entries.
func (s *Schema) IsAtomic() bool {
	return s != nil && (s.atomic || s.jsonType == jsonArray && s.list == nil)
}

// MergesByField reports whether an object of this type merges field by field, with no field displacing another.
func (s *Schema) MergesByField() bool { return s == nil || !s.atomic && len(s.oneOf) == 0 }

func (s *Schema) isKeyed() bool { return s != nil && s.list != nil && len(s.list.keys) > 0 }

// byField returns the schema under which an object of this type merges field by field.
func (s *Schema) byField() *Schema {
	if s.MergesByField() || s.customJSON {
		return s
	}
	loose := *s
	loose.atomic, loose.oneOf = false, nil
	return &loose
}

// identify returns an entry's merge key, or the whole entry in a list that has none.
func (s *Schema) identify(entry any) string {
	if !s.isKeyed() {
		return canonical(entry)
	}
	return s.list.identify(entry)
}

// directivesIn returns nil unless the value is an object of directives.
func directivesIn(value any) map[string]any {
	fields, _ := value.(map[string]any)
	for name := range fields {
		if IsDirective(name) {
			return fields
		}
	}
	return nil
}

func (s *Schema) checkDirectives(directives map[string]any, at *fieldPath) error {
	for _, name := range sortedKeys(directives) {
		operand := directives[name]
		fields, isObject := operand.(map[string]any)
		_, isList := operand.([]any)
		var err error
		switch {
		case at.parent == nil:
			err = fmt.Errorf("%s can't stand for the whole object; put it under a field", name)
		case !IsDirective(name):
			err = fmt.Errorf("%s has both a directive and the field %s; put the field in another fragment", at.field(), name)
		case operand == nil, (name == MergeFields || name == At) && !isObject, (name == Prepend || name == Append) && !isList:
			want := map[string]string{Replace: "a value", MergeFields: "an object", At: "an object", Prepend: "a list", Append: "a list"}
			err = fmt.Errorf("%s of %s must be %s, not %s", name, at.field(), want[name], canonical(operand))
		case name == At:
			err = s.checkIndexes(fields, at)
		default:
			err = s.check(operand, at)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Schema) checkIndexes(entries map[string]any, at *fieldPath) error {
	if err := s.check([]any{}, at); err != nil {
		return err
	}
	for _, key := range sortedKeys(entries) {
		index, err := strconv.Atoi(key)
		if err != nil || index < 0 {
			return fmt.Errorf("%s of %s has the key %q; write an index, from 0", At, at.field(), key)
		}
		if err := s.Entry().check(entries[key], at.entry(index, key)); err != nil {
			return err
		}
	}
	return nil
}

// edits are the directives of all fragments at one path.
type edits struct {
	replacement, merged *desired
	at                  map[int]*desired
	// prepended holds a run of entries for each fragment.
	prepended [][]*desired
	appended  []*desired
}

func (d *desired) addDirectives(s *Schema, directives map[string]any, from source) *desired {
	if d == nil {
		d = &desired{source: from, form: formUnset}
	}
	if d.edits == nil {
		d.edits = &edits{at: map[int]*desired{}}
	}
	e := d.edits
	if value := withoutNulls(directives[Replace]); value != nil && e.replacement == nil {
		e.replacement = &desired{source: from, value: value}
	} else if value != nil && !s.equal(value, e.replacement.value) {
		e.replacement.losers = append(e.replacement.losers, from)
	}
	if value := directives[MergeFields]; value != nil {
		e.merged = e.merged.add(nil, value, from)
	}
	byIndex, _ := directives[At].(map[string]any)
	for key, entry := range byIndex {
		if index, err := strconv.Atoi(key); err == nil && (entry != nil || from.strength == Override) {
			e.at[index] = e.at[index].add(s.Entry().byField(), entry, from)
		}
	}
	var run []*desired
	for _, entry := range items(directives[Prepend]) {
		want := (*desired)(nil).add(s.Entry().byField(), entry, from)
		want.identity = s.identify(entry)
		run = append(run, want)
	}
	if run != nil {
		e.prepended = append(e.prepended, run)
	}
	for _, entry := range items(directives[Append]) {
		e.appended = append(e.appended, &desired{source: from, value: withoutNulls(entry)})
	}
	return d
}

// applyEdited applies a path's directives and then its ordinary fragments. The patch gets one operation for the whole value.
func (m *merger) applyEdited(d *desired, s *Schema, current any, at *fieldPath) (any, bool) {
	e, next, recorded := d.edits, current, len(m.Changes)
	inside := at.unwritten()
	if list, isList := next.([]any); isList && len(e.at) > 0 {
		next = m.editByIndex(e.at, s, list, inside)
	}
	// What the API server will fill in counts as the author's.
	assumed := d.form != formUnset && d.strength == Assumed && (d.value != nil || len(d.entries)+len(d.fields) > 0)
	if e.replacement != nil && (e.replacement.strength == Override || !assumed) {
		next, _ = m.apply(e.replacement, s, next, inside)
	}
	if e.merged != nil {
		next, _ = m.apply(e.merged, nil, next, inside)
	}
	if list, isList := next.([]any); (isList || next == nil) && len(e.prepended)+len(e.appended) > 0 {
		next = m.appendEntries(e.appended, s, m.prependEntries(e.prepended, s, list, inside), inside)
	}
	if d.form != formUnset {
		rest := *d
		rest.edits = nil
		next, _ = m.apply(&rest, s, next, inside)
	}
	switch {
	case s.equal(current, next):
		m.Changes, m.lastChanged = m.Changes[:recorded], nil
		return current, false
	case next != nil:
		m.write(current, next, at)
	case !at.isNew && !at.isUnwritten:
		m.Patch = append(m.Patch, Operation{Op: "remove", Path: at.pointer()})
	}
	return next, true
}

func (m *merger) editByIndex(wanted map[int]*desired, s *Schema, list []any, at *fieldPath) []any {
	next := make([]any, 0, len(list))
	for i, entry := range list {
		if want := wanted[i]; want != nil {
			name := strconv.Itoa(i)
			if s.isKeyed() {
				name = s.list.identify(entry)
			}
			if entry, _ = m.apply(want, s.Entry().byField(), entry, at.entry(i, name)); entry == nil {
				continue
			}
		}
		next = append(next, entry)
	}
	return next
}

// prependEntries keeps the order within each fragment. Between fragments, new entries go first and the rest keep the list's order.
// A default moves only an entry that it changes.
func (m *merger) prependEntries(runs [][]*desired, s *Schema, list []any, at *fieldPath) []any {
	if len(runs) == 0 {
		return list
	}
	submitted, positions := len(list), make(map[string][]int, len(list))
	list = slices.Clone(list)
	for i, entry := range list {
		identity := s.identify(entry)
		positions[identity] = append(positions[identity], i)
	}
	type move struct {
		index  int
		policy string
	}
	var moves [][]move
	// The strongest fragment comes first, and so must be merged last.
	for _, run := range slices.Backward(runs) {
		var moved []move
		for _, want := range run {
			place := at.entry(0, want.identity)
			if len(positions[want.identity]) == 0 {
				positions[want.identity], list, place = []int{len(list)}, append(list, nil), place.asNew()
			}
			for _, i := range positions[want.identity] {
				var changed bool
				if list[i], changed = m.apply(want, s.Entry().byField(), list[i], place); changed || want.strength == Override {
					moved = append(moved, move{i, want.policy})
				}
			}
		}
		if moved != nil {
			moves = append(moves, moved)
		}
	}
	rank := func(run []move) int {
		if run[0].index >= submitted {
			return -1
		}
		return run[0].index
	}
	slices.Reverse(moves)
	slices.SortStableFunc(moves, func(a, b []move) int { return rank(a) - rank(b) })
	next := make([]any, 0, len(list))
	for _, moved := range slices.Concat(moves...) {
		if list[moved.index] == nil {
			continue
		}
		if moved.index != len(next) && moved.index < submitted {
			m.recordChange(moved.policy, at)
		}
		next, list[moved.index] = append(next, list[moved.index]), nil
	}
	return append(next, slices.DeleteFunc(list, func(entry any) bool { return entry == nil })...)
}

func (m *merger) appendEntries(wanted []*desired, s *Schema, list []any, at *fieldPath) []any {
	list = slices.Clip(list)
	present := make(map[string][]any, len(list))
	for _, entry := range list {
		identity := s.identify(entry)
		present[identity] = append(present[identity], entry)
	}
	// Two containers or volumes can't share a name. Two variables can.
	unique := s.isKeyed() && slices.Equal(s.list.keys, []string{"name"}) && !s.element.IsAtomic()
	for _, want := range wanted {
		identity := s.identify(want.value)
		// The API server adds its defaults to an entry before it calls the webhook again.
		if !slices.ContainsFunc(present[identity], func(entry any) bool { return unique || s.Entry().includes(entry, want.value) }) {
			m.recordChange(want.policy, at)
			list, present[identity] = append(list, want.value), append(present[identity], want.value)
		}
	}
	return list
}

// includes reports whether a value has all the fields of another.
func (s *Schema) includes(whole, part any) bool {
	fields, isObject := part.(map[string]any)
	if !isObject {
		return s.equal(whole, part)
	}
	for name, field := range fields {
		if !s.field(name).includes(get(whole, name), field) {
			return false
		}
	}
	return whole != nil
}
