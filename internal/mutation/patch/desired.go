package patch

import "slices"

// source is where a wish came from.
type source struct {
	policy   string
	strength Strength
}

type form int

const (
	formValue form = iota
	formRemoval
	formFields
	formEntries
	formClauses
)

// wish is what all the fragments together want at one place. They are added strongest first,
// so the first to mention a place decides what it holds.
type wish struct {
	source
	form form
	// rivals wanted something else here, and lost.
	rivals []source

	value  any
	fields map[string]*wish
	// emptyBy wants the object to exist even with nothing in it.
	emptyBy string
	entries []*wish
	// identity tells an entry from the others in its list.
	identity string
	clauses  []clause
}

func formOf(s *Schema, value any) form {
	switch value.(type) {
	case nil:
		return formRemoval
	case map[string]any:
		if s == nil || !s.whole {
			return formFields
		}
	case []any:
		if s != nil && s.list == nodeSelectorTerms {
			return formClauses
		}
		if s != nil && s.list != nil {
			return formEntries
		}
	}
	return formValue
}

// add returns w, or a new wish if w is nil, with value added.
func (w *wish) add(s *Schema, value any, from source) *wish {
	form := formOf(s, value)
	if form == formValue {
		value = withoutNulls(value)
	}
	if w == nil {
		w = &wish{source: from, form: form}
		if form == formValue {
			w.value = value
		}
	}
	if form != w.form || form == formValue && !s.equal(w.value, value) {
		w.rivals = append(w.rivals, from)
		return w
	}
	switch form {
	case formFields:
		w.addFields(s, value.(map[string]any), from)
	case formEntries:
		w.addEntries(s, items(value), from)
	case formClauses:
		if terms := items(withoutNulls(value)); len(terms) > 0 && from.strength != Assumed {
			w.clauses = append(w.clauses, clause{from.policy, terms})
		}
	case formValue, formRemoval:
	}
	return w
}

func (w *wish) addFields(s *Schema, fields map[string]any, from source) {
	if len(fields) == 0 && w.emptyBy == "" && from.strength != Assumed && (s == nil || s.optional) {
		w.emptyBy = from.policy
	}
	if w.fields == nil {
		w.fields = make(map[string]*wish, len(fields))
	}
	for _, name := range sortedKeys(fields) {
		value := fields[name]
		if value == nil && from.strength != Override {
			continue
		}
		if chosen := w.otherChoice(s, name); chosen != nil && value != nil {
			chosen.rivals = append(chosen.rivals, from)
			continue
		}
		w.fields[name] = w.fields[name].add(s.field(name), value, from)
	}
}

// otherChoice returns the wish, if any, for a field that excludes the named one.
func (w *wish) otherChoice(s *Schema, name string) *wish {
	if !s.isChoice(name) {
		return nil
	}
	for other, wished := range w.fields {
		if other != name && s.isChoice(other) && wished.form != formRemoval {
			return wished
		}
	}
	return nil
}

func (w *wish) addEntries(s *Schema, entries []any, from source) {
	position := make(map[string]int, len(w.entries))
	for i, entry := range w.entries {
		position[entry.identity] = i
	}
	for _, entry := range entries {
		identity := s.list.identify(entry)
		i, known := position[identity]
		if !known {
			i = len(w.entries)
			position[identity], w.entries = i, append(w.entries, nil)
		}
		w.entries[i] = w.entries[i].add(s.element, entry, from)
		w.entries[i].identity = identity
	}
}

// withoutNulls drops the null fields of a value that is written as one.
func withoutNulls(value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := make(map[string]any, len(value))
		for name, field := range value {
			if field != nil {
				kept[name] = withoutNulls(field)
			}
		}
		return kept
	case []any:
		kept := make([]any, len(value))
		for i, entry := range value {
			kept[i] = withoutNulls(entry)
		}
		return kept
	}
	return value
}

func sortedKeys[V any](fields map[string]V) []string {
	keys := make([]string, 0, len(fields))
	for key := range fields {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}
