package manifest

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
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
	if isTooDeep(source.data) {
		return tooDeep(source.file, source.line)
	}
	err := kjson.UnmarshalCaseSensitivePreserveInts(source.data, new(json.RawMessage))
	_, offset := kjson.SyntaxErrorOffset(err)
	return source.errorAt(int(offset)-1, "not valid JSON: %v; look for a missing comma, quote or bracket, or a file cut short", err)
}

// jsonStream is a streaming decoder with line numbers. It copies none of the input.
type jsonStream struct {
	*jsontext.Decoder
	data []byte
	// rest starts at the value that was begun last.
	rest span
}

func newJSONStream(source span) *jsonStream {
	// These options accept what Kubernetes' own decoder does.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(source.data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return &jsonStream{decoder, source.data, source}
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
	_, err := s.ReadToken()
	for err == nil && s.PeekKind() != '}' && s.PeekKind() != ']' {
		err = read()
	}
	if err == nil {
		_, err = s.ReadToken()
	}
	return err
}

// eachField consumes an object. It calls read with each field's name, to consume its value.
func (s *jsonStream) eachField(read func(name string) error) error {
	return s.each(func() error {
		name, err := s.ReadToken()
		if err != nil {
			return err
		}
		return read(name.String())
	})
}

// decode consumes a value of any type.
func (s *jsonStream) decode(into *any) error {
	if s.PeekKind() == '"' {
		token, err := s.ReadToken()
		*into = token.String()
		return err
	}
	raw, err := s.ReadValue()
	if err != nil {
		return err
	}
	*into = nil
	return kjson.UnmarshalCaseSensitivePreserveInts(raw, into)
}

// skip consumes a value. It is quicker than SkipValue, which reads a token at a time.
func (s *jsonStream) skip() error {
	_, err := s.ReadValue()
	return err
}

// value consumes one value. It decodes only an object's header, and finds where a List's items are.
func (s *jsonStream) value(depth int) (v value, err error) {
	from, start := s.begin()
	switch kind := s.PeekKind(); {
	case depth <= maxDepth && kind == '{':
		err = s.eachField(func(name string) error { return s.field(name, &v, depth) })
	case depth <= maxDepth && kind == '[':
		err = s.items(&v, depth)
	default:
		err = s.skip()
	}
	if err != nil {
		return value{}, err
	}
	v.span = span{from.file, from.line, s.data[start:s.offset():s.offset()]}
	v.origin = jsonOrigin(v.span)
	return v, nil
}

func jsonOrigin(source span) origin {
	return origin{tree: func() *yaml.Node { return newJSONStream(source).node() }, inJSON: true}
}

func (s *jsonStream) field(name string, v *value, depth int) error {
	switch kind := s.PeekKind(); name {
	case "apiVersion":
		return s.decode(&v.apiVersion)
	case "kind":
		return s.decode(&v.kind)
	case "metadata":
		// Document.Decode reports any other type.
		if v.metadata = (metadata{}); kind == '{' {
			return s.eachField(func(name string) error { return s.metadataField(name, &v.metadata) })
		}
	case "items":
		if v.items, v.hasItems = nil, kind == '[' || kind == 'n'; kind == '[' {
			return s.items(v, depth)
		}
	}
	return s.skip()
}

func (s *jsonStream) metadataField(name string, m *metadata) error {
	switch name {
	case "name":
		return s.decode(&m.name)
	case "namespace":
		return s.decode(&m.namespace)
	case "uid":
		m.hasUID = true
	case "ownerReferences":
		m.hasOwners = true
	}
	return s.skip()
}

func (s *jsonStream) items(list *value, depth int) error {
	return s.each(func() error {
		item, err := s.value(depth + 1)
		// An item that is not an object is refused, so the rest need no memory.
		if last := len(list.items) - 1; err == nil && (last < 0 || list.items[last].data[0] == '{') {
			list.items = append(list.items, &item)
		}
		return err
	})
}

// node consumes one valid value, and returns the tree that it would have as block-style YAML.
// The YAML parser can't build it, because it refuses some of JSON's escapes.
func (s *jsonStream) node() *yaml.Node {
	from, _ := s.begin()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: from.line}
	switch s.PeekKind() {
	case '{':
		node.Kind, node.Tag = yaml.MappingNode, "!!map"
	case '[':
		node.Kind, node.Tag = yaml.SequenceNode, "!!seq"
	case '"':
		token, _ := s.ReadToken()
		return StringNode(token.String(), from.line)
	default:
		written, _ := s.ReadValue()
		node.Value = string(written)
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

// isTooDeep reports whether JSON's brackets go past maxDepth. The decoder's own limit is 10,000, and can't be lowered.
func isTooDeep(data []byte) bool {
	// Counting is many times quicker than the loop, and is enough for most objects.
	if bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= maxDepth {
		return false
	}
	depth, inString := 0, false
	for at := 0; at < len(data) && depth <= maxDepth; at++ {
		switch c := data[at]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			at++
		case inString:
		case c == '{', c == '[':
			depth++
		case c == '}', c == ']':
			depth--
		}
	}
	return depth > maxDepth
}
