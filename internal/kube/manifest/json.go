package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	kjson "sigs.k8s.io/json"
)

// startsAsJSON tells JSON from YAML's flow style by the quote on its first key.
var startsAsJSON = regexp.MustCompile(`^(\[\s*)?\{\s*"`)

// jsonValues returns the values in a section that is a stream of JSON. They share the section's memory.
// It returns no values and no error for a section that does not start as JSON.
func jsonValues(section span) ([]value, error) {
	if isMarker(section.data, "---") {
		_, section = section.cut(len("---"))
	}
	if _, section = section.cut(skipSpace(section.data, 0)); !startsAsJSON.Match(section.data) {
		return nil, nil
	}
	var values []value
	for stream := newJSONStream(section); skipSpace(section.data, stream.offset()) < len(section.data); {
		start := skipSpace(section.data, stream.offset())
		next, err := stream.value(0)
		if err != nil {
			_, broken := section.cut(start)
			return nil, jsonSyntaxError(broken)
		}
		values = append(values, next)
	}
	return values, nil
}

// jsonSyntaxError parses the JSON again, because a streaming decoder's errors have no reliable offset.
func jsonSyntaxError(source span) error {
	if nestingDepth(source.data) > maxDepth {
		return tooDeep(source.file, source.line)
	}
	err := kjson.UnmarshalCaseSensitivePreserveInts(source.data, new(present))
	_, offset := kjson.SyntaxErrorOffset(err)
	return source.errorAt(int(offset)-1, "not valid JSON: %v; look for a missing comma, quote or bracket, or a file cut short", err)
}

// present records that a field is there, without decoding its value.
type present bool

func (p *present) UnmarshalJSON([]byte) error {
	*p = true
	return nil
}

// jsonStream is Kubernetes' streaming decoder with line numbers. It buffers one field of one List item at a time.
type jsonStream struct {
	kjson.Decoder
	data []byte
	// rest starts at the value that was begun last.
	rest span
}

func newJSONStream(source span) *jsonStream {
	return &jsonStream{kjson.NewDecoderCaseSensitivePreserveInts(bytes.NewReader(source.data)), source.data, source}
}

func (s *jsonStream) offset() int { return int(s.InputOffset()) }

// begin returns the input from the next value on, and that value's offset.
func (s *jsonStream) begin() (from span, offset int) {
	offset = len(s.data) - len(bytes.TrimLeft(s.data[s.offset():], " \t\r\n,:"))
	_, s.rest = s.rest.cut(offset - (len(s.data) - len(s.rest.data)))
	return s.rest, offset
}

// each consumes an object or an array. It calls read once for each member, to consume that.
func (s *jsonStream) each(read func() error) error {
	_, err := s.Token()
	for err == nil && s.More() {
		err = read()
	}
	if err == nil {
		_, err = s.Token()
	}
	return err
}

// value consumes one value. It decodes only an object's header, and finds where a List's items are.
func (s *jsonStream) value(depth int) (v value, err error) {
	from, start := s.begin()
	switch {
	case depth > maxDepth:
		err = s.Decode(new(present))
	case bytes.HasPrefix(from.data, []byte("{")):
		err = s.each(func() error { return s.field(&v, depth) })
	case bytes.HasPrefix(from.data, []byte("[")):
		err = s.items(&v, depth)
	default:
		err = s.Decode(new(present))
	}
	if err != nil {
		return value{}, err
	}
	source := span{from.file, from.line, s.data[start:s.offset():s.offset()]}
	v.span, v.tree = source, func() *yaml.Node { return newJSONStream(source).node() }
	return v, nil
}

func (s *jsonStream) field(v *value, depth int) error {
	key, err := s.Token()
	if err != nil {
		return err
	}
	switch key {
	case "apiVersion":
		return s.Decode(&v.apiVersion)
	case "kind":
		return s.Decode(&v.kind)
	case "metadata":
		v.metadata = metadata{}
		err := s.Decode(&v.metadata)
		if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType {
			return nil // Document.Decode reports it.
		}
		return err
	case "items":
		from, _ := s.begin()
		isArray := bytes.HasPrefix(from.data, []byte("["))
		if v.items, v.hasItems = nil, isArray || bytes.HasPrefix(from.data, []byte("null")); isArray {
			return s.items(v, depth)
		}
	}
	return s.Decode(new(present))
}

func (s *jsonStream) items(list *value, depth int) error {
	return s.each(func() error {
		item, err := s.value(depth + 1)
		// An item that is not an object is refused, so the rest need no memory.
		if last := len(list.items) - 1; last < 0 || list.items[last].data[0] == '{' {
			list.items = append(list.items, item)
		}
		return err
	})
}

// node consumes one valid value, and returns the tree that it would have as block-style YAML.
// The YAML parser can't build it, because it refuses some of JSON's escapes.
func (s *jsonStream) node() *yaml.Node {
	from, start := s.begin()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: from.line}
	switch from.data[0] {
	case '{':
		node.Kind, node.Tag = yaml.MappingNode, "!!map"
	case '[':
		node.Kind, node.Tag = yaml.SequenceNode, "!!seq"
	case '"':
		token, _ := s.Token()
		content, _ := token.(string)
		return StringNode(content, from.line)
	default:
		_ = s.Decode(new(present))
		node.Value = string(s.data[start:s.offset()])
		return node
	}
	_ = s.each(func() error {
		node.Content = append(node.Content, s.node())
		return nil
	})
	return node
}

// yaml11Keyword matches the strings that the YAML encoder leaves unquoted, and that kubectl reads as a boolean or a merge key.
var yaml11Keyword = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|<<)$`)

// StringNode returns a scalar that kubectl reads as the given string.
func StringNode(content string, line int) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: content, Line: line}
	if yaml11Keyword.MatchString(content) {
		node.Style = yaml.DoubleQuotedStyle
	} else if strings.Contains(content, "\n") {
		node.Style = yaml.LiteralStyle
	}
	return node
}

// nestingDepth returns how deep JSON's brackets go. The decoder's own limit is 10,000, and can't be lowered.
func nestingDepth(data []byte) (deepest int) {
	depth, inString := 0, false
	for at := 0; at < len(data); at++ {
		switch c := data[at]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			at++
		case inString:
		case c == '{', c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}', c == ']':
			depth--
		}
	}
	return deepest
}
