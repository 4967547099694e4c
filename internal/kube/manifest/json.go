package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// opensAsJSON tells JSON from YAML's flow style by the quote on its first key.
var opensAsJSON = regexp.MustCompile(`^(\[\s*)?\{\s*"`)

// jsonValues returns the values in a section that is a stream of JSON, sharing its bytes.
// It returns none for any other section, and says what is wrong with one that opens as JSON does.
func jsonValues(section text) ([]value, error) {
	rest := section
	if isMarker(rest.data, "---") {
		_, rest = rest.cut(len("---"))
	}
	_, rest = rest.cut(skipSpace(rest.data, 0))
	if !opensAsJSON.Match(rest.data) {
		return nil, nil
	}
	var values []value
	for len(rest.data) > 0 {
		var one text
		one, rest = rest.cut(max(valueEnd(rest.data, 0), 1))
		if !json.Valid(one.data) {
			return nil, jsonSyntaxError(one)
		}
		values = append(values, jsonValue(one))
		_, rest = rest.cut(skipSpace(rest.data, 0))
	}
	return values, nil
}

func jsonSyntaxError(source text) error {
	err := json.Unmarshal(source.data, &struct{}{})
	if _, depth := measure(source.data, 0); depth > maxDepth {
		return tooDeep(source.file, source.line)
	}
	at := 0
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		at = int(syntax.Offset) - 1
	}
	return source.errorAt(at, "not valid JSON: %v; look for a missing comma, quote or bracket, or a file cut short", err)
}

func jsonValue(source text) value {
	return value{
		file: source.file, line: source.line, json: source.data,
		tree: func() *yaml.Node { return jsonTree(source) },
		items: func(start, end int) []value {
			_, array := source.cut(start)
			array.data = array.data[:end-start]
			var items []value
			for _, item := range array.members() {
				items = append(items, jsonValue(item))
			}
			return items
		},
	}
}

// member is a field of a JSON object, or an element of an array, as offsets into it.
type member struct {
	key        string
	start, end int
}

// members walks a valid JSON object or array without decoding or copying what it holds.
func members(data []byte) iter.Seq[member] {
	return func(yield func(member) bool) {
		if data[0] != '{' && data[0] != '[' {
			return
		}
		for at := skipSpace(data, 1); at < len(data)-1; {
			var m member
			if data[0] == '{' {
				end := stringEnd(data, at)
				m.key = unquote(data[at:end])
				at = skipSpace(data, skipSpace(data, end)+len(":"))
			}
			m.start, m.end = at, valueEnd(data, at)
			if !yield(m) {
				return
			}
			at = skipSpace(data, skipSpace(data, m.end)+len(","))
		}
	}
}

// members is the same walk, keeping count of lines.
func (t text) members() iter.Seq2[string, text] {
	return func(yield func(string, text) bool) {
		rest, passed := t, 0
		for m := range members(t.data) {
			_, rest = rest.cut(m.start - passed)
			passed = m.start
			if !yield(m.key, text{t.file, rest.line, t.data[m.start:m.end:m.end]}) {
				return
			}
		}
	}
}

// valueEnd returns the offset just past the JSON value that starts at start.
func valueEnd(data []byte, start int) int {
	end, _ := measure(data, start)
	return end
}

func measure(data []byte, start int) (end, deepest int) {
	depth := 0
	for at := start; at < len(data); at++ {
		switch data[at] {
		case '"':
			at = stringEnd(data, at) - 1
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			if depth--; depth <= 0 {
				return at + 1 + depth, deepest
			}
		case ',', ' ', '\n', '\r', '\t':
			if depth == 0 {
				return at, deepest
			}
		}
	}
	return len(data), deepest
}

func stringEnd(data []byte, start int) int {
	for at := start + 1; at < len(data); at++ {
		switch data[at] {
		case '\\':
			at++
		case '"':
			return at + 1
		}
	}
	return len(data)
}

// unquote decodes a valid JSON string.
func unquote(quoted []byte) string {
	if !bytes.ContainsRune(quoted, '\\') {
		return string(quoted[1 : len(quoted)-1])
	}
	var decoded string
	_ = json.Unmarshal(quoted, &decoded)
	return decoded
}

// jsonTree builds the tree that the same data would have as block-style YAML.
func jsonTree(source text) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: source.line}
	switch source.data[0] {
	case '"':
		return stringNode(unquote(source.data), source.line)
	case '{':
		node.Kind, node.Tag = yaml.MappingNode, "!!map"
	case '[':
		node.Kind, node.Tag = yaml.SequenceNode, "!!seq"
	default:
		node.Value = string(source.data)
	}
	for key, child := range source.members() {
		if node.Kind == yaml.MappingNode {
			node.Content = append(node.Content, stringNode(key, child.line))
		}
		node.Content = append(node.Content, jsonTree(child))
	}
	return node
}

func stringNode(s string, line int) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s, Line: line}
	if _, isString := resolvePlain(s).(string); !isString || s == "<<" {
		node.Style = yaml.DoubleQuotedStyle
	} else if strings.Contains(s, "\n") {
		node.Style = yaml.LiteralStyle
	}
	return node
}
