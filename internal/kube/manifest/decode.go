package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	kjson "sigs.k8s.io/json"
)

// Decode fills a pointer to a struct, as the API server would. Unknown fields are passed over, since they may be
// from a later Kubernetes, but a known field in the wrong letter case is an error.
func (d Document) Decode(into any) error {
	unknown, err := kjson.UnmarshalStrict(d.JSON, into, kjson.DisallowUnknownFields)
	if err != nil {
		// kubectl encodes an object again before it sends it, which turns 3.0 into 3.
		var object map[string]any
		if kjson.UnmarshalCaseSensitivePreserveInts(d.JSON, &object) == nil {
			d.JSON, _ = json.Marshal(object)
			unknown, err = kjson.UnmarshalStrict(d.JSON, into, kjson.DisallowUnknownFields)
		}
	}
	if err == nil && len(unknown) == 0 {
		return nil
	}
	fresh := func() any { return reflect.New(reflect.TypeOf(into).Elem()).Interface() }
	if err != nil {
		decode := func(data []byte) error { return kjson.UnmarshalCaseSensitivePreserveInts(data, fresh()) }
		at := narrow(d.JSON, func(data []byte) bool { return decode(data) != nil })
		return d.Errorf(at.path, "%s", explain(json.Unmarshal(at.alone(), fresh()), err, at.value))
	}
	// The standard decoder ignores case, so it reads more from a document that has such a field.
	miscased := func(data []byte) bool {
		exact, loose := fresh(), fresh()
		return kjson.UnmarshalCaseSensitivePreserveInts(data, exact) == nil &&
			(json.Unmarshal(data, loose) != nil || !reflect.DeepEqual(exact, loose))
	}
	if !miscased(d.JSON) {
		return nil
	}
	path := narrow(d.JSON, miscased).path
	for _, fault := range unknown {
		field, ok := errors.AsType[kjson.FieldError](fault)
		if ok && (strings.HasPrefix(path, field.FieldPath()+".") || strings.HasPrefix(path, field.FieldPath()+"[")) {
			path = field.FieldPath()
		}
	}
	return d.Errorf(path, "unknown field; names are case-sensitive, and written like apiVersion or nodeSelector")
}

// part is one value in a document, with the least JSON that must surround it to keep its place.
type part struct {
	path          string
	before, after string
	value         []byte
}

func (p part) alone() []byte {
	return bytes.Join([][]byte{[]byte(p.before), p.value, []byte(p.after)}, nil)
}

// narrow finds the innermost value that fails by itself. Decoders don't say where a Quantity or a time
// was bad, nor in which element of a list.
func narrow(document []byte, fails func([]byte) bool) part {
	at := part{value: document}
	for descended := true; descended; {
		descended = false
		if empty := map[byte]string{'{': "{}", '[': "[]"}[at.value[0]]; empty == "" || fails([]byte(at.before+empty+at.after)) {
			break
		}
		index := 0
		for m := range members(at.value) {
			inner := part{fmt.Sprintf("%s[%d]", at.path, index), at.before + "[", "]" + at.after, at.value[m.start:m.end]}
			if at.value[0] == '{' {
				inner.path = strings.TrimPrefix(at.path+"."+m.key, ".")
				inner.before, inner.after = at.before+"{"+string(appendString(nil, m.key))+":", "}"+at.after
			}
			if descended = fails(inner.alone()); descended {
				at = inner
				break
			}
			index++
		}
	}
	return at
}

func explain(narrowed, original error, found []byte) string {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](narrowed); ok {
		switch kind := mismatch.Type.Kind(); kind {
		case reflect.String:
			return mustBe("string", found)
		case reflect.Bool:
			return mustBe("boolean", found)
		case reflect.Slice:
			return mustBe("array", found)
		case reflect.Map, reflect.Struct:
			return mustBe("object", found)
		default:
			return mustBe("integer", found)
		}
	}
	for _, bad := range []error{resource.ErrFormatWrong, resource.ErrNumeric, resource.ErrSuffix} {
		if errors.Is(narrowed, bad) {
			return fmt.Sprintf("%s is not a quantity; write one such as 500m, 2 or 512Mi", describe(found))
		}
	}
	return fmt.Sprintf("cannot read %s: %v", describe(found), original)
}

// mustBe words a mismatch between an OpenAPI type and the JSON that was found.
func mustBe(want string, found []byte) string {
	switch want {
	case "string":
		if found[0] == 't' || found[0] == 'f' {
			return "must be a string, but YAML reads yes, no, on, off, y, n, true and false as booleans; put it in quotes"
		}
		return fmt.Sprintf("must be a string, not %s; put it in quotes", describe(found))
	case "boolean":
		return fmt.Sprintf("must be true or false, without quotes, not %s", describe(found))
	case "array":
		return fmt.Sprintf("must be a list, not %s; start each entry with \"- \", or put them in [ ]", describe(found))
	case "object":
		return fmt.Sprintf("must be a map, not %s; write \"key: value\" lines, indented under it", describe(found))
	default:
		return fmt.Sprintf("must be a whole number in range, without quotes, not %s", describe(found))
	}
}

func describe(data []byte) string {
	switch data[0] {
	case '{':
		return "a map"
	case '[':
		return "a list"
	case '"':
		return fmt.Sprintf("%.60q", unquote(data))
	}
	return fmt.Sprintf("%.60s", data)
}
