package policy

import (
	"encoding/json"
	"strconv"

	"github.com/open-policy-agent/opa/v1/ast"
)

// asOutput converts a rule's member to decoded JSON that can be encoded again.
func asOutput(member ast.Value) (any, error) {
	value, err := ast.JSONWithOpt(member, ast.JSONOpt{SortSets: true})
	if respelt, changed := respell(value); changed {
		value = respelt
	}
	return value, err
}

// respell rewrites the numbers that OPA keeps as they were written and JSON forbids, such as .5 and to_number("007").
// It writes only to what holds one, which is never a part of the input.
func respell(value any) (respelt json.Number, changed bool) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			if respelt, changed := respell(field); changed {
				value[name] = respelt
			}
		}
	case []any:
		for i, entry := range value {
			if respelt, changed := respell(entry); changed {
				value[i] = respelt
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
