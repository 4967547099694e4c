package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"k8s.io/apimachinery/pkg/api/resource"
	kjson "sigs.k8s.io/json"
)

// Decode fills a pointer to a struct, as the API server would. Unknown fields are ignored, because they may be from a
// newer Kubernetes; Warnings reports them. A known field in the wrong letter case is an error, unless its value is empty.
func (d Document) Decode(into any) error {
	_, err := d.decode(into)
	return err
}

func (d Document) decode(into any) (allFieldsKnown bool, err error) {
	unknown, err := d.decodeStrictly(into)
	for _, path := range unknown {
		names := fieldsBeside(reflect.TypeOf(into), path)
		if at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, lastField(path)) }); at >= 0 && !d.isEmptyAt(path) {
			return false, d.Errorf(path, "unknown field; names are case-sensitive, so write %s", names[at])
		}
	}
	return err == nil && len(unknown) == 0, err
}

// isEmptyAt reports whether the value at a path is null, false, zero or empty, so that ignoring it changes nothing.
func (d Document) isEmptyAt(path string) bool {
	for field := range fieldsOf(d.JSON, nil) {
		if field.path == path {
			encoded, _ := json.Marshal(field.value)
			return slices.Contains([]string{"null", "false", "0", `""`, "[]", "{}"}, string(encoded))
		}
	}
	return false
}

// decodeStrictly returns the paths of the unknown fields.
func (d Document) decodeStrictly(into any) (unknown []string, err error) {
	target := reflect.TypeOf(into)
	if err := d.checkNumbers(target); err != nil {
		return nil, err
	}
	// This decoder is several times quicker than Kubernetes', and refuses whatever the two would read differently into typed fields.
	// Kubernetes' is then needed for its leniency, and for the paths of all the unknown fields.
	if jsonv2.Unmarshal(d.JSON, into, jsonv2.RejectUnknownMembers(!d.generated)) == nil {
		return nil, nil
	}
	strict, err := kjson.UnmarshalStrict(d.JSON, into)
	if err != nil || slices.ContainsFunc(strict, isDuplicate) {
		d.JSON = normalize(d.JSON)
		if err := d.checkNumbers(target); err != nil {
			return nil, err
		}
		reflect.ValueOf(into).Elem().SetZero()
		if strict, err = kjson.UnmarshalStrict(d.JSON, into, kjson.DisallowUnknownFields); err != nil {
			return nil, d.locateTypeError(target)
		}
	}
	for _, problem := range strict {
		if field, ok := errors.AsType[kjson.FieldError](problem); ok {
			unknown = append(unknown, field.FieldPath())
		}
	}
	return unknown, nil
}

func isDuplicate(strict error) bool { return strings.HasPrefix(strict.Error(), "duplicate") }

// normalize encodes JSON again, as kubectl does before it sends an object: 3.0 becomes 3, and a repeated key keeps its last value.
func normalize(data []byte) []byte {
	var object any
	if kjson.UnmarshalCaseSensitivePreserveInts(data, &object) != nil {
		return data
	}
	normal, _ := json.Marshal(object)
	return normal
}

// locateTypeError decodes each value alone. The decoder's own error has no index into a list, and no path at all
// for a quantity or a time.
func (d Document) locateTypeError(target reflect.Type) error {
	for field := range fieldsOf(d.JSON, target) {
		if field.goType == nil || field.hasTypedChildren() {
			continue
		}
		found, _ := json.Marshal(field.value)
		if err := kjson.UnmarshalCaseSensitivePreserveInts(found, reflect.New(field.goType).Interface()); err != nil {
			return d.Errorf(field.path, "%s", explain(err, found))
		}
	}
	return d.Errorf("", "a value has the wrong type or is out of range; check the object with kubectl apply --dry-run=server")
}

func explain(err error, found []byte) string {
	if errors.Is(err, resource.ErrFormatWrong) || errors.Is(err, resource.ErrNumeric) || errors.Is(err, resource.ErrSuffix) {
		return fmt.Sprintf("%s is not a quantity; write one such as 500m, 2 or 512Mi", describe(found))
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return fmt.Sprintf("cannot read %s: %v", describe(found), err)
	}
	switch kind := mismatch.Type.Kind(); {
	case kind == reflect.String, mismatch.Type == reflect.TypeFor[[]byte]():
		return mustBeString(found)
	case kind == reflect.Bool:
		return fmt.Sprintf("must be true or false, without quotes, not %s", describe(found))
	case kind == reflect.Slice:
		return fmt.Sprintf("must be a list, not %s; start each entry with \"- \", or put them in [ ]", describe(found))
	case kind == reflect.Map, kind == reflect.Struct:
		return fmt.Sprintf("must be a map, not %s; write \"key: value\" lines, indented under it", describe(found))
	}
	return fmt.Sprintf("must be a whole number in range, without quotes, not %s", describe(found))
}

func mustBeString(found []byte) string {
	if found[0] == 't' || found[0] == 'f' {
		return "must be a string, but YAML reads yes, no, on, off, y, n, true and false as booleans; put it in quotes"
	}
	return fmt.Sprintf("must be a string, not %s; put it in quotes", describe(found))
}

func describe(data []byte) string {
	var content string
	switch {
	case data[0] == '{':
		return "a map"
	case data[0] == '[':
		return "a list"
	case data[0] == '"' && json.Unmarshal(data, &content) == nil:
		return fmt.Sprintf("%.60q", content)
	}
	return fmt.Sprintf("%.60s", data)
}
