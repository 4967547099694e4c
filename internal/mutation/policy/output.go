package policy

import (
	"encoding/json"
	"strconv"

	"github.com/open-policy-agent/opa/v1/ast"
)

// asOutput converts a rule's member to decoded JSON that can be encoded again.
func asOutput(member ast.Value) (any, error) {
	value, err := ast.JSONWithOpt(member, ast.JSONOpt{SortSets: true})
	if normalized, changed := normalizeNumbers(value); changed {
		value = normalized
	}
	return value, err
}

// normalizeNumbers rewrites the numbers that OPA keeps as they were written and JSON forbids, such as .5 and to_number("007").
// It writes only to a map or list that holds such a number, which is never part of the input.
func normalizeNumbers(value any) (normalized json.Number, changed bool) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			if normalized, changed := normalizeNumbers(field); changed {
				value[name] = normalized
			}
		}
	case []any:
		for i, entry := range value {
			if normalized, changed := normalizeNumbers(entry); changed {
				value[i] = normalized
			}
		}
	case json.Number:
		if json.Valid([]byte(value)) {
			break
		}
		if whole, err := value.Int64(); err == nil {
			return json.Number(strconv.FormatInt(whole, 10)), true
		}
		if number, err := value.Float64(); err == nil {
			return json.Number(strconv.FormatFloat(number, 'f', -1, 64)), true
		}
	}
	return "", false
}
