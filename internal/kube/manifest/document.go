package manifest

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Document is one object in a file.
type Document struct {
	File string
	Line int
	GVK  schema.GroupVersionKind
	// Namespace and Name are as written: either may be empty.
	Namespace, Name string
	// JSON is the object as kubectl would send it. It may share memory with the file, so don't change it.
	JSON []byte

	origin
	// generated is true of an object in a dump that a controller created. No person typed it.
	generated bool
	// allFieldsKnown is set by a Reader, and spares Warnings decoding the object again.
	allFieldsKnown bool
	// warnings are those that only the parser can see.
	warnings []*Error
}

// origin ties JSON to the text that it came from.
type origin struct {
	// tree has its aliases expanded. It may be shared, and is slow on first use.
	tree func() *yaml.Node
	// inJSON is true if the tree is built from the object's own JSON, so that nothing else of the file is needed.
	inJSON bool
	// written returns a new tree with its aliases left in. Only a whole YAML document has one.
	written func() *yaml.Node
}

// detach copies what the document needs of a JSON file, so that the rest can be freed.
func (d *Document) detach() {
	if d.inJSON {
		d.JSON = bytes.Clone(d.JSON)
		d.origin = jsonOrigin(span{d.File, d.Line, d.JSON})
	}
}

// Node returns the object's mapping as written, with its comments and key order. The caller may edit it.
// Aliases and merge keys are expanded, so that an edit in one place changes no other.
func (d Document) Node() *yaml.Node {
	return expand(d.tree())
}

// AsWritten is like Node, but keeps anchors, aliases and merge keys.
// An item of a List still has them expanded, because they may refer to another item.
func (d Document) AsWritten() *yaml.Node {
	if d.written == nil {
		return d.Node()
	}
	return d.written()
}

// Errorf returns an *Error for a field such as spec.awake[0] or metadata.labels[example.com/team].
// If the file lacks that field, the line is that of the nearest field above it.
func (d Document) Errorf(path, format string, args ...any) error {
	return &Error{File: d.File, Line: d.lineOf(path), Field: path, Message: fmt.Sprintf(format, args...)}
}

func (d Document) lineOf(path string) int {
	if path == "" || d.tree == nil {
		return d.Line
	}
	line := d.Line
	for node := d.tree(); node != nil && path != ""; {
		var at *yaml.Node
		if at, node, path = step(node, path); at != nil {
			line = at.Line
		}
	}
	return line
}

// step follows a path's first part. Keys may hold dots, so the longest one that fits is taken.
func step(node *yaml.Node, path string) (at, value *yaml.Node, rest string) {
	path = strings.TrimPrefix(path, ".")
	if inner, found := strings.CutPrefix(path, "["); found {
		name, rest, _ := strings.Cut(inner, "]")
		at, value = child(node, strings.Trim(name, `"`))
		return at, value, rest
	}
	for end := len(path); end > 0; end = strings.LastIndexAny(path[:end], ".[") {
		if at, value = child(node, path[:end]); at != nil {
			return at, value, path[end:]
		}
	}
	return nil, nil, ""
}

// child returns a mapping's key and value, or a sequence's element twice.
func child(node *yaml.Node, name string) (at, value *yaml.Node) {
	if node.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].Value == name {
				return pair[0], pair[1]
			}
		}
	} else if index, err := strconv.Atoi(name); err == nil && index >= 0 && index < len(node.Content) {
		return node.Content[index], node.Content[index]
	}
	return nil, nil
}

// Error is a problem in the input.
type Error struct {
	File string
	// Line is 0 if the file could not be read at all.
	Line int
	// Field is a path such as spec.minSize, if the problem is in one field.
	Field string
	// Message gives the cause and the fix.
	Message string
}

func (e *Error) Error() string {
	place := e.File
	if e.Line > 0 {
		place += ":" + strconv.Itoa(e.Line)
	}
	if e.Field != "" {
		place += ": " + e.Field
	}
	// A file's keys must not reach the terminal as escape sequences.
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, place+": "+e.Message)
}
