package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// value is well-formed YAML or JSON that may yet turn out to be an object, a list of them, or neither.
type value struct {
	file string
	line int
	json []byte
	// tree has its aliases expanded. It is shared, and slow on first use.
	tree func() *yaml.Node
	// written is a new tree with its aliases left in. Only a whole YAML document has one.
	written func() *yaml.Node
	// items returns the elements of json[start:end], which is the value itself or its field items.
	items func(start, end int) []value
}

// header is what identifies an object.
type header struct {
	apiVersion, kind, namespace, name string
	items                             member
	// depth counts the Lists that a List's items are in.
	depth int
}

func (h header) isList() bool { return strings.HasSuffix(h.kind, "List") && h.items.key != "" }

func (v value) errorf(path, format string, args ...any) error {
	doc := Document{File: v.file, Line: v.line}
	// Past the limits, a tree costs too much to build for the sake of a closer line.
	if _, depth := measure(v.json, 0); depth <= maxDepth && len(v.json) <= maxObjectBytes {
		doc.tree = v.tree
	}
	return doc.Errorf(path, format, args...)
}

func (v value) header() (head header, err error) {
	read := func(into *string, path string, data []byte) {
		if data[0] == '"' {
			*into = unquote(data)
		} else if data[0] != 'n' && err == nil {
			err = v.errorf(path, "%s", mustBe("string", data))
		}
	}
	for field := range members(v.json) {
		data := v.json[field.start:field.end]
		switch field.key {
		case "apiVersion":
			read(&head.apiVersion, "apiVersion", data)
		case "kind":
			read(&head.kind, "kind", data)
		case "items":
			if data[0] == '[' || data[0] == 'n' {
				head.items = field
			}
		case "metadata":
			for inner := range members(data) {
				switch inner.key {
				case "name":
					read(&head.name, "metadata.name", data[inner.start:inner.end])
				case "namespace":
					read(&head.namespace, "metadata.namespace", data[inner.start:inner.end])
				}
			}
		}
	}
	return head, err
}

var kindName = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)

// appendObjects appends the object that v is, or those that it lists. The items of a typed list, such as a PodList,
// take their type from it.
func appendObjects(docs []Document, v value, list header) ([]Document, error) {
	if v.json[0] == '[' && list == (header{}) {
		return appendItems(docs, v, header{items: member{end: len(v.json)}})
	}
	if v.json[0] != '{' {
		return nil, v.errorf("", "found %s, not a Kubernetes object; an object has lines such as \"apiVersion: v1\" and \"kind: Pod\"", describe(v.json))
	}
	head, err := v.header()
	if err != nil {
		return nil, err
	}
	if itemKind := strings.TrimSuffix(list.kind, "List"); itemKind != "" && head.apiVersion == "" && head.kind == "" {
		head.apiVersion, head.kind = list.apiVersion, itemKind
		v = v.withType(head)
	}
	if head.isList() {
		if head.depth = list.depth + 1; head.depth > maxListDepth {
			return nil, v.errorf("", "Lists are nested more than %d deep; move the items out", maxListDepth)
		}
		return appendItems(docs, v, head)
	}
	version, err := schema.ParseGroupVersion(head.apiVersion)
	switch {
	case head.kind == "":
		return nil, v.missing("kind", "kind: Deployment")
	case !kindName.MatchString(head.kind):
		return nil, v.errorf("kind", "%.60q is not a kind; write it in plain letters and digits, such as Deployment", head.kind)
	case strings.EqualFold(head.kind, "List"):
		return nil, v.errorf("kind", "a list of objects needs \"kind: List\" and a list under \"items:\", both in that letter case")
	case head.apiVersion == "":
		return nil, v.missing("apiVersion", "apiVersion: apps/v1")
	case err != nil:
		return nil, v.errorf("apiVersion", "%q is not a group and a version; write one such as v1 or apps/v1", head.apiVersion)
	case len(v.json) > maxObjectBytes:
		return nil, tooLarge(v.file, v.line)
	}
	if _, depth := measure(v.json, 0); depth > maxDepth {
		return nil, tooDeep(v.file, v.line)
	}
	return append(docs, Document{
		File: v.file, Line: v.line, GVK: version.WithKind(head.kind),
		Namespace: head.namespace, Name: head.name, JSON: v.json, tree: v.tree, written: v.written,
	}), nil
}

func appendItems(docs []Document, v value, list header) (_ []Document, err error) {
	for _, item := range v.items(list.items.start, list.items.end) {
		if docs, err = appendObjects(docs, item, list); err != nil {
			return nil, err
		}
	}
	return docs, nil
}

func (v value) missing(key, example string) error {
	for field := range members(v.json) {
		if field.key != key && strings.EqualFold(field.key, key) {
			return v.errorf(field.key, "field names are case-sensitive; write %s", key)
		}
	}
	return v.errorf("", "the object has no %s; add a line such as %q, or leave the file out if it is not a manifest", key, example)
}

func (v value) withType(head header) value {
	data := appendString([]byte(`{"apiVersion":`), head.apiVersion)
	data = appendString(append(data, `,"kind":`...), head.kind)
	for field := range members(v.json) {
		if field.key != "apiVersion" && field.key != "kind" {
			data = append(append(appendString(append(data, ','), field.key), ':'), v.json[field.start:field.end]...)
		}
	}
	untyped, line := v.tree, v.line
	v.json = append(data, '}')
	v.tree = func() *yaml.Node {
		root := *untyped()
		fields := root.Content
		root.Content = []*yaml.Node{stringNode("apiVersion", line), stringNode(head.apiVersion, line), stringNode("kind", line), stringNode(head.kind, line)}
		for pair := range slices.Chunk(fields, 2) {
			if pair[0].Value != "apiVersion" && pair[0].Value != "kind" {
				root.Content = append(root.Content, pair...)
			}
		}
		return &root
	}
	return v
}

func tooLarge(file string, line int) error {
	return &Error{File: file, Line: line, Message: fmt.Sprintf(
		"the object is larger than %d MiB, which no cluster stores; if it is a List, write it as kubectl does, or as several documents", maxObjectBytes>>20)}
}

func tooDeep(file string, line int) error {
	return &Error{File: file, Line: line, Message: fmt.Sprintf("the object is nested more than %d deep; flatten it", maxDepth)}
}
