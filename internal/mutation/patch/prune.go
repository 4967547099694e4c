package patch

import (
	"maps"
	"reflect"
	"slices"
)

// WithoutUnchanged returns a fragment without whatever it holds, at or below path, for a field that is equal in object and stored.
// What is left can only touch a field that the update changes anyway.
func (s *Schema) WithoutUnchanged(fragment, object, stored map[string]any, path []string) map[string]any {
	kept := maps.Clone(fragment)
	for name, value := range fragment {
		if len(path) > 0 && name != path[0] {
			continue
		}
		below := path[min(1, len(path)):]
		if len(below) == 0 && reflect.DeepEqual(object[name], stored[name]) {
			delete(kept, name)
			continue
		}
		objectInside, _ := object[name].(map[string]any)
		storedInside, _ := stored[name].(map[string]any)
		// clobbers is true of a value that replaces or removes a parent of the path, and so changes what is at the path.
		clobbers := func(whole any) bool {
			now := at(objectInside, below)
			return len(below) > 0 && reflect.DeepEqual(now, at(storedInside, below)) && !reflect.DeepEqual(now, at(whole, below))
		}
		inside, _ := value.(map[string]any)
		switch directives := maps.Clone(directivesIn(value)); {
		case directives != nil:
			if merged, found := directives[MergeFields].(map[string]any); found {
				rest := (*Schema)(nil).WithoutUnchanged(merged, objectInside, storedInside, below)
				if directives[MergeFields] = rest; len(merged) > 0 && len(rest) == 0 {
					delete(directives, MergeFields)
				}
			}
			if kept[name] = directives; len(directives) == 0 || directives[Replace] != nil && clobbers(directives[Replace]) {
				delete(kept, name)
			}
		case formOf(s.field(name), value) == formFields:
			rest := s.field(name).WithoutUnchanged(inside, objectInside, storedInside, below)
			if kept[name] = rest; len(inside) > 0 && len(rest) == 0 {
				delete(kept, name)
			}
		case clobbers(value):
			delete(kept, name)
		}
	}
	return kept
}

func at(value any, path []string) any {
	for _, name := range path {
		value = get(value, name)
	}
	return value
}

// HasUnknownList reports whether a fragment holds a list of which the schema can't say how it merges.
func (s *Schema) HasUnknownList(value any) bool {
	if _, isList := value.([]any); isList {
		return s == nil
	}
	if directives := directivesIn(value); directives != nil {
		// Only these two look into a list's entries.
		byIndex, _ := directives[At].(map[string]any)
		return s.HasUnknownList(directives[Prepend]) || slices.ContainsFunc(slices.Collect(maps.Values(byIndex)), s.Entry().HasUnknownList)
	}
	fields, _ := value.(map[string]any)
	for name, field := range fields {
		if s.field(name).HasUnknownList(field) {
			return true
		}
	}
	return false
}
