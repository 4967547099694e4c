package manifest

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// appendJSON converts an expanded tree, keeping the order of its keys.
func appendJSON(data []byte, node *yaml.Node, file string) (_ []byte, err error) {
	if node.Kind == yaml.ScalarNode {
		return appendScalar(data, node, file)
	}
	brackets := "[]"
	if node.Kind == yaml.MappingNode {
		brackets = "{}"
	}
	data = append(data, brackets[0])
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			data = append(appendString(data, keyName(child)), ':')
			continue
		}
		if data, err = appendJSON(data, child, file); err != nil {
			return nil, err
		}
		if i < len(node.Content)-1 {
			data = append(data, ',')
		}
	}
	return append(data, brackets[1]), nil
}

func appendScalar(data []byte, node *yaml.Node, file string) ([]byte, error) {
	scalar, err := resolve(node)
	if s, ok := scalar.(string); ok {
		return appendString(data, s), nil
	}
	encoded, encodeErr := json.Marshal(scalar)
	if err != nil || encodeErr != nil {
		return nil, &Error{File: file, Line: node.Line, Message: fmt.Sprintf("%q has no value in JSON; put it in quotes, with no tag", node.Value)}
	}
	return append(data, encoded...), nil
}

func appendString(data []byte, s string) []byte {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(data, '"'), s...), '"')
	}
	quoted, _ := json.Marshal(s)
	return append(data, quoted...)
}

// keyName is the key as JSON has it: to kubectl, the key `on` is "true".
func keyName(key *yaml.Node) string {
	switch scalar, _ := resolve(key); scalar := scalar.(type) {
	case string:
		return scalar
	case nil:
		return key.Value
	case float64:
		return strconv.FormatFloat(scalar, 'g', -1, 32)
	default:
		return fmt.Sprint(scalar)
	}
}

func resolve(node *yaml.Node) (scalar any, err error) {
	if node.Style == 0 {
		return resolvePlain(node.Value), nil
	}
	if node.Style&yaml.TaggedStyle != 0 {
		switch node.Tag {
		case "!!bool":
			var truth bool
			err = (&yaml.Node{Kind: yaml.ScalarNode, Value: node.Value}).Decode(&truth)
			return truth, err
		case "!!int", "!!float", "!!null", "!!binary":
			err = node.Decode(&scalar)
			return scalar, err
		}
	}
	return node.Value, nil
}

var decimal = regexp.MustCompile(`^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$`)

// resolvePlain reads an unquoted scalar by YAML 1.1's rules, which kubectl follows and the parser does not:
// yes and off are booleans, 0644 is octal, and a date is a string.
func resolvePlain(s string) any {
	switch s {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
		return true
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
		return false
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF", ".nan", ".NaN", ".NAN":
		return math.NaN() // JSON can hold none of them.
	}
	if !strings.Contains("+-.0123456789", s[:1]) {
		return s
	}
	digits := s
	if s[0] != '.' {
		digits = strings.ReplaceAll(s, "_", "")
	}
	if whole, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return whole
	}
	if whole, err := strconv.ParseUint(digits, 0, 64); err == nil {
		return whole
	}
	if number, err := strconv.ParseFloat(digits, 64); err == nil && (s[0] == '.' || decimal.MatchString(digits)) {
		return number
	}
	return s
}
