package patch

import (
	"maps"
	"slices"
)

// Field returns the schema of a named field, or nil if this type has none of that name.
func (s *Schema) Field(name string) *Schema { return s.fields[name] }

// FieldNames is sorted, and nil unless the type is an object with a fixed set of fields.
func (s *Schema) FieldNames() []string { return slices.Sorted(maps.Keys(s.fields)) }

// IsOpen reports whether an object may have more fields than FieldNames.
func (s *Schema) IsOpen() bool { return s.open }

// Entry returns the schema of a list's entries or a map's values, and nil for any other type.
func (s *Schema) Entry() *Schema {
	if s == nil {
		return nil
	}
	return s.element
}

// UnknownFields lists the fields of a fragment that this build doesn't know, sorted.
func (s *Schema) UnknownFields(fragment map[string]any) []string {
	return slices.Sorted(slices.Values(s.unknownFields(fragment, &fieldPath{})))
}

func (s *Schema) unknownFields(value any, at *fieldPath) []string {
	if s == nil || s.jsonType == "" {
		return nil
	}
	var unknown []string
	for _, entry := range items(value) {
		unknown = append(unknown, s.element.unknownFields(entry, at.entry(0, ""))...)
	}
	fields, _ := value.(map[string]any)
	for name, field := range fields {
		if s.field(name) == nil && !s.open {
			unknown = append(unknown, at.child(name).field())
		}
		unknown = append(unknown, s.field(name).unknownFields(field, at.child(name))...)
	}
	return unknown
}

// JSONSchema is the part of JSON Schema that describes Kubernetes' types. The zero value allows anything.
type JSONSchema struct {
	Type       string                 `json:"type,omitempty"`
	Properties map[string]*JSONSchema `json:"properties,omitempty"`
	Values     *JSONSchema            `json:"additionalProperties,omitempty"`
	Items      *JSONSchema            `json:"items,omitempty"`
}

// Describe returns a JSON Schema that allows the fields of any of the kinds.
func Describe(kinds ...*Schema) *JSONSchema { return describe(kinds, nil) }

func describe(variants, parents []*Schema) *JSONSchema {
	first := variants[0]
	if slices.Contains(parents, first) || slices.ContainsFunc(variants, func(s *Schema) bool {
		return s == nil || s.open || s.jsonType != first.jsonType || (s.fields == nil) != (first.fields == nil)
	}) {
		return &JSONSchema{}
	}
	parents = append(parents, first)
	described := &JSONSchema{Type: string(first.jsonType)}
	fields, elements := map[string][]*Schema{}, []*Schema{}
	for _, variant := range variants {
		elements = append(elements, variant.element)
		for name, field := range variant.fields {
			fields[name] = append(fields[name], field)
		}
	}
	switch {
	case first.fields != nil:
		described.Properties = map[string]*JSONSchema{}
		for name, variants := range fields {
			described.Properties[name] = describe(variants, parents)
		}
	case first.jsonType == jsonObject:
		described.Values = describe(elements, parents)
	case first.jsonType == jsonArray:
		described.Items = describe(elements, parents)
	case first.jsonType == jsonInteger:
		described.Type = string(jsonNumber)
	}
	return described
}
