package patch

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// Check rejects a fragment that the API server could not decode, or whose list entries lack their merge key.
// Fields that this build doesn't know pass. For a part of a fragment, the caller prefixes the error with that part's path.
func (s *Schema) Check(fragment any) error { return s.check(fragment, &fieldPath{}) }

func (s *Schema) check(value any, at *fieldPath) error {
	if directives := directivesIn(value); directives != nil {
		return s.checkDirectives(directives, at)
	}
	// JSON that was never decoded comes from the API server.
	if _, isRaw := value.(json.RawMessage); s == nil || value == nil || isRaw {
		return nil
	}
	if s.customJSON {
		if json.Unmarshal([]byte(canonical(value)), reflect.New(s.goType).Interface()) != nil {
			return fmt.Errorf("%s: %s is not a valid %s", at.field(), canonical(value), s.goType.Name())
		}
		return nil
	}
	fits, want := true, ""
	switch s.jsonType {
	case jsonObject:
		if fields, ok := value.(map[string]any); ok {
			return s.checkFields(fields, at)
		}
		fits, want = false, "an object"
	case jsonArray:
		if entries, ok := value.([]any); ok {
			return s.checkEntries(entries, at)
		}
		fits, want = false, "a list"
	case jsonString:
		_, fits = value.(string)
		want = "a string"
	case jsonBoolean:
		_, fits = value.(bool)
		want = "true or false"
	case jsonNumber:
		_, fits = value.(json.Number)
		want = "a number"
	case jsonInteger:
		bits := 64
		if s.goType != nil {
			bits = s.goType.Bits()
		}
		number, _ := value.(json.Number)
		_, err := strconv.ParseInt(string(number), 10, bits)
		fits, want = err == nil, "a whole number"
	default:
	}
	if fits && !s.allows(value) {
		fits, want = false, "one of "+strings.Join(s.enum, ", ")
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
		if s.list == nil {
			continue
		}
		for _, key := range s.list.keys {
			if value := get(entry, key); value == nil || value == "" {
				return fmt.Errorf("%s needs a %s, by which the list merges", at.field(), key)
			}
		}
		if s.list == nodeSelectorTerms && isEmptyTerm(entry) {
			return fmt.Errorf("%s is empty, and so matches no node", at.field())
		}
	}
	return nil
}
