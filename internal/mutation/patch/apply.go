package patch

import (
	"maps"
	"slices"
)

// merger grants a wish, copying only what it changes and writing the patch as it goes.
type merger struct {
	Result
	// credited is the last place that changed, and creditedTo the policies that changed it.
	credited   *place
	creditedTo []string
}

// grant returns what the place holds afterwards. For both values nil means absent.
func (m *merger) grant(w *wish, s *Schema, current any, at *place) (next any, changed bool) {
	m.noteConflicts(w, current, at)
	switch w.form {
	case formRemoval:
		if current == nil {
			return nil, false
		}
		m.remove(w.policy, at)
		return nil, true
	case formValue:
		if w.strength == Assumed || current != nil && (w.strength != Override || s.equal(current, w.value)) {
			return current, false
		}
		m.credit(w.policy, at)
		m.write(current, w.value, at)
		return w.value, true
	default:
	}

	if formOf(s, current) == w.form {
		return m.grantInside(w, s, current, at)
	}
	if current != nil && w.strength != Override {
		return current, false
	}
	next, changed = m.grantInside(w, s, nil, at.asNew())
	if !changed && w.emptyBy != "" {
		m.credit(w.emptyBy, at)
		next, changed = map[string]any{}, true
	}
	if !changed {
		return current, false
	}
	m.write(current, next, at)
	return next, true
}

func (m *merger) grantInside(w *wish, s *Schema, current any, at *place) (any, bool) {
	switch w.form {
	case formEntries:
		return m.grantEntries(w, s, items(current), at)
	case formClauses:
		return m.grantClauses(w.clauses, items(current), at)
	default:
		fields, _ := current.(map[string]any)
		return m.grantFields(w, s, fields, at)
	}
}

func (m *merger) grantFields(w *wish, s *Schema, current map[string]any, at *place) (next map[string]any, changed bool) {
	next = current
	for _, name := range sortedKeys(w.fields) {
		wished := w.fields[name]
		excluded := excludedBy(name, w, s, current)
		if excluded != "" && wished.strength != Override {
			continue
		}
		value, fieldChanged := m.grant(wished, s.field(name), current[name], at.child(name))
		if !fieldChanged {
			continue
		}
		if !changed {
			next, changed = make(map[string]any, len(current)+1), true
			maps.Copy(next, current)
		}
		if value == nil {
			delete(next, name)
			continue
		}
		next[name] = value
		if excluded != "" {
			m.remove(wished.policy, at.child(excluded))
			delete(next, excluded)
		}
	}
	return next, changed
}

// excludedBy returns the author's field, if any, that can't be set together with the named one.
func excludedBy(name string, w *wish, s *Schema, current map[string]any) string {
	if !s.isChoice(name) || current[name] != nil {
		return ""
	}
	for _, other := range sortedKeys(current) {
		removed := w.fields[other] != nil && w.fields[other].form == formRemoval
		if s.isChoice(other) && current[other] != nil && !removed {
			return other
		}
	}
	return ""
}

func (m *merger) grantEntries(w *wish, s *Schema, current []any, at *place) (next []any, changed bool) {
	// An author may repeat a key, and Kubernetes may honour any of the repeats: all of them are merged.
	positions := make(map[string][]int, len(current))
	for i, entry := range current {
		identity := s.list.identify(entry)
		positions[identity] = append(positions[identity], i)
	}
	next = slices.Clone(current)
	var added []any
	for _, wished := range w.entries {
		for _, i := range positions[wished.identity] {
			if entry, entryChanged := m.grant(wished, s.element, current[i], at.entry(i, wished.identity)); entryChanged {
				next[i], changed = entry, true
			}
		}
		if len(positions[wished.identity]) > 0 || s.list.covered(wished.value, next) || s.list.covered(wished.value, added) {
			continue
		}
		if entry, isNew := m.grant(wished, s.element, nil, at.entry(0, wished.identity).asNew()); isNew {
			added = append(added, entry)
		}
	}
	if len(added) == 0 {
		return next, changed
	}
	for _, inserted := range s.list.arrange(next, added) {
		m.write(nil, inserted.entry, at.entry(inserted.index, ""))
		next = slices.Insert(next, inserted.index, inserted.entry)
	}
	return next, true
}

// noteConflicts leaves out the rivals that the author's value would have beaten anyway.
func (m *merger) noteConflicts(w *wish, current any, at *place) {
	for _, rival := range w.rivals {
		mattered := rival.strength == Override || rival.strength == Default && current == nil
		ownOverride := rival.policy == w.policy && rival.strength != w.strength
		if !mattered || ownOverride || w.strength == Assumed {
			continue
		}
		if conflict := (Conflict{at.field(), w.policy, rival.policy}); !slices.Contains(m.Conflicts, conflict) {
			m.Conflicts = append(m.Conflicts, conflict)
		}
	}
}

// credit names an added list entry once for each policy, and not each field in it.
func (m *merger) credit(policy string, at *place) {
	for above := at.parent; above != nil && above.isNew; above = above.parent {
		if above.isEntry {
			at = above
		}
	}
	if at != m.credited {
		m.credited, m.creditedTo = at, m.creditedTo[:0]
	}
	if !slices.Contains(m.creditedTo, policy) {
		m.creditedTo = append(m.creditedTo, policy)
		m.Changes = append(m.Changes, Change{Field: at.field(), Policy: policy})
	}
}

func (m *merger) write(current, value any, at *place) {
	if at.isNew {
		return
	}
	op := "replace"
	if current == nil {
		op = "add"
	}
	m.Patch = append(m.Patch, Operation{op, at.pointer(), value})
}

func (m *merger) remove(policy string, at *place) {
	m.Changes = append(m.Changes, Change{Field: at.field(), Policy: policy, Removed: true})
	m.Patch = append(m.Patch, Operation{Op: "remove", Path: at.pointer()})
}
