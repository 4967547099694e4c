package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// typedField is a value in an object, with the type that it decodes into.
type typedField struct {
	path, name string
	value      any
	// goType is nil in an unknown field.
	goType reflect.Type
	parent *typedField
}

// fieldsOf yields every value in valid JSON, parents first and in the order of their names. The target may be nil.
func fieldsOf(data []byte, target reflect.Type) iter.Seq[*typedField] {
	return func(yield func(*typedField) bool) {
		root := &typedField{goType: withoutPointer(target), parent: &typedField{}}
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if decoder.Decode(&root.value) == nil {
			root.walk(yield)
		}
	}
}

func (f *typedField) walk(yield func(*typedField) bool) bool {
	if !yield(f) {
		return false
	}
	descend := func(path, name string, value any) bool {
		inner := &typedField{path: path, name: name, value: value, parent: f}
		if f.hasTypedChildren() {
			inner.goType = childType(f.goType, name)
		}
		return inner.walk(yield)
	}
	switch value := f.value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			// The parent's path is truncated, so that one long key is not copied for every value below it.
			if !descend(strings.TrimPrefix(fmt.Sprintf("%.1000s.%s", f.path, name), "."), name, value[name]) {
				return false
			}
		}
	case []any:
		for i, entry := range value {
			if !descend(fmt.Sprintf("%.1000s[%d]", f.path, i), "", entry) {
				return false
			}
		}
	}
	return true
}

// hasTypedChildren reports whether the value is a map or a list that its type decodes member by member.
func (f *typedField) hasTypedChildren() bool {
	if f.goType == nil || reflect.PointerTo(f.goType).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return false
	}
	_, isMap := f.value.(map[string]any)
	_, isList := f.value.([]any)
	kind := f.goType.Kind()
	return isMap && (kind == reflect.Struct || kind == reflect.Map) || isList && kind == reflect.Slice
}

func withoutPointer(t reflect.Type) reflect.Type {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// childType returns the type of a struct's field, or of the members of a map or a slice. It is nil if there is none.
func childType(parent reflect.Type, name string) reflect.Type {
	if parent != nil && (parent.Kind() == reflect.Map || parent.Kind() == reflect.Slice) {
		return withoutPointer(parent.Elem())
	}
	return jsonFields(parent)[name]
}

var jsonFieldsCache sync.Map

// jsonFields returns a struct's fields by their names in JSON.
func jsonFields(t reflect.Type) map[string]reflect.Type {
	if t == nil || t.Kind() != reflect.Struct {
		return nil
	}
	cached, _ := jsonFieldsCache.Load(t)
	if fields, found := cached.(map[string]reflect.Type); found {
		return fields
	}
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			maps.Copy(fields, jsonFields(withoutPointer(field.Type)))
		case name != "" && name != "-":
			fields[name] = withoutPointer(field.Type)
		}
	}
	jsonFieldsCache.Store(t, fields)
	return fields
}

// fieldsBeside lists the fields that are allowed in place of the last part of a path such as spec.containers[0].imag.
func fieldsBeside(root reflect.Type, path string) []string {
	parent, steps := withoutPointer(root), strings.Split(strings.ReplaceAll(path, "[", "."), ".")
	for _, name := range steps[:len(steps)-1] {
		parent = childType(parent, name)
	}
	return slices.Sorted(maps.Keys(jsonFields(parent)))
}

func lastField(path string) string { return path[strings.LastIndex(path, ".")+1:] }
