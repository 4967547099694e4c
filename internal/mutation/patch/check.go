package patch

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
)

// Check rejects a fragment that the API server could not decode, or whose list entries lack their merge key.
// Fields that this build doesn't know pass.
func (s *Schema) Check(fragment map[string]any) error {
	return s.check(fragment, &fieldPath{})
}

func (s *Schema) check(value any, at *fieldPath) error {
	if s == nil || value == nil {
		return nil
	}
	if s.customJSON {
		if json.Unmarshal([]byte(canonical(value)), reflect.New(s.goType).Interface()) != nil {
			return fmt.Errorf("%s: %s is not a valid %s", at.field(), canonical(value), s.goType.Name())
		}
		return nil
	}
	fits, want := true, ""
	switch s.goType.Kind() {
	case reflect.Struct, reflect.Map:
		if fields, ok := value.(map[string]any); ok {
			return s.checkFields(fields, at)
		}
		fits, want = false, "an object"
	case reflect.Slice:
		if entries, ok := value.([]any); ok {
			return s.checkEntries(entries, at)
		}
		fits, want = false, "a list"
	case reflect.String:
		_, fits = value.(string)
		want = "a string"
	case reflect.Bool:
		_, fits = value.(bool)
		want = "true or false"
	case reflect.Int32, reflect.Int64:
		number, _ := value.(json.Number)
		_, err := strconv.ParseInt(string(number), 10, s.goType.Bits())
		fits, want = err == nil, "a whole number"
	default:
	}
	if !fits {
		return fmt.Errorf("%s must be %s, not %s", at.field(), want, canonical(value))
	}
	return nil
}

// checkFields reports the invalid field whose name sorts first, so that the message is deterministic.
func (s *Schema) checkFields(fields map[string]any, at *fieldPath) error {
	var first error
	var firstName string
	for name, value := range fields {
		if err := s.field(name).check(value, at.child(name)); err != nil && (first == nil || name < firstName) {
			first, firstName = err, name
		}
	}
	return first
}

func (s *Schema) checkEntries(entries []any, at *fieldPath) error {
	for i, entry := range entries {
		at := at.entry(i, strconv.Itoa(i))
		if entry == nil {
			return fmt.Errorf("%s is null; leave the entry out", at.field())
		}
		if err := s.element.check(entry, at); err != nil {
			return err
		}
		if s.list != nil && s.list.key != "" && text(get(entry, s.list.key)) == "" {
			return fmt.Errorf("%s needs a %s, by which the list merges", at.field(), s.list.key)
		}
		if s.list == nodeSelectorTerms && isEmptyTerm(entry) {
			return fmt.Errorf("%s is empty, and so matches no node", at.field())
		}
	}
	return nil
}
