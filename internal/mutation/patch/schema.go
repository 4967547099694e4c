package patch

import (
	"encoding/json"
	"reflect"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Schema says how the values of one Kubernetes type merge. A nil Schema stands for a field that this
// build doesn't know: its objects merge by key, and anything else is atomic.
type Schema struct {
	goType reflect.Type
	// optional marks a pointer, whose empty value means something: `emptyDir: {}`.
	optional bool
	// customJSON marks quantities, times and the like, whose JSON is unlike their Go type.
	customJSON bool
	// atomic marks a value that is replaced as a whole, never merged.
	atomic bool
	fields map[string]*Schema
	// oneOf holds the fields of which at most one may be set, such as a volume's sources.
	oneOf map[string]bool
	// element describes a map's values or a list's entries.
	element *Schema
	// list is nil for an atomic list.
	list *listRule
}

// Pod returns the schema of a pod, which also fits a pod template.
var Pod = sync.OnceValue(func() *Schema { return schemaOf(reflect.TypeFor[corev1.Pod]()) })

// Ingress returns the schema of an Ingress.
var Ingress = sync.OnceValue(func() *Schema { return schemaOf(reflect.TypeFor[networkingv1.Ingress]()) })

var (
	quantityType    = reflect.TypeFor[resource.Quantity]()
	unmarshalerType = reflect.TypeFor[json.Unmarshaler]()

	// Merging two of these field by field would give an invalid or unintended value.
	atomicTypes = map[reflect.Type]bool{
		reflect.TypeFor[corev1.EnvVar]():           true,
		reflect.TypeFor[corev1.LifecycleHandler](): true,
		reflect.TypeFor[corev1.SeccompProfile]():   true,
		reflect.TypeFor[corev1.AppArmorProfile]():  true,
		reflect.TypeFor[metav1.LabelSelector]():    true,
	}
	oneOfTypes = map[reflect.Type]bool{
		reflect.TypeFor[corev1.VolumeSource](): true,
		reflect.TypeFor[corev1.ProbeHandler](): true,
	}
)

func schemaOf(t reflect.Type) *Schema {
	s := &Schema{optional: t.Kind() == reflect.Pointer}
	if s.optional {
		t = t.Elem()
	}
	s.goType, s.atomic, s.customJSON = t, atomicTypes[t], reflect.PointerTo(t).Implements(unmarshalerType)
	switch {
	case s.customJSON:
		s.atomic = true
	case t.Kind() == reflect.Struct:
		s.fields, s.oneOf = map[string]*Schema{}, map[string]bool{}
		s.addFieldsOf(t)
	case t.Kind() == reflect.Map, t.Kind() == reflect.Slice:
		s.element = schemaOf(t.Elem())
	}
	return s
}

func (s *Schema) addFieldsOf(t reflect.Type) {
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous {
			s.addFieldsOf(field.Type)
			continue
		}
		child := schemaOf(field.Type)
		if field.Type.Kind() == reflect.Slice {
			child.list = ruleFor(name, field)
			if child.list != nil && child.list.key == "" {
				child.element.atomic = true
			}
		}
		s.fields[name] = child
		if oneOfTypes[t] {
			s.oneOf[name] = true
		}
	}
}

func (s *Schema) field(name string) *Schema {
	switch {
	case s == nil:
		return nil
	case s.fields != nil:
		return s.fields[name]
	default:
		return s.element
	}
}

func (s *Schema) isOneOf(name string) bool { return s != nil && s.oneOf[name] }

// equal compares quantities by amount, because the API server normalizes them: it turns 1000m into "1".
func (s *Schema) equal(a, b any) bool {
	if s != nil && s.goType == quantityType {
		x, errX := resource.ParseQuantity(text(a))
		y, errY := resource.ParseQuantity(text(b))
		if errX == nil && errY == nil {
			return x.Cmp(y) == 0
		}
	}
	return reflect.DeepEqual(a, b)
}

// text returns a string or a number as written, and "" for anything else.
func text(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case json.Number:
		return string(value)
	}
	return ""
}

// get returns nil unless object is an object that has the field.
func get(object any, field string) any {
	fields, _ := object.(map[string]any)
	return fields[field]
}

// items returns nil unless value is a list.
func items(value any) []any {
	list, _ := value.([]any)
	return list
}
