package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// value is valid JSON, as written or converted from YAML. It may be an object, a List, or neither.
type value struct {
	span
	origin
	// These fields are untyped, so that a wrong type can be reported with its line.
	apiVersion, kind any
	metadata         metadata

	// warnings are passed on to the first Document that comes from the value.
	warnings []*Error

	hasItems bool
	items    []*value
	// leftOver is true if the YAML parser stopped before the end of the section.
	leftOver bool
}

type metadata struct {
	name, namespace   any
	hasUID, hasOwners bool
}

func asString(field any) string {
	content, _ := field.(string)
	return content
}

func (v value) isList() bool { return strings.HasSuffix(asString(v.kind), "List") && v.hasItems }

// withinLimits reports whether the value's tree is cheap enough to build.
func (v value) withinLimits() bool {
	return len(v.data) <= maxObjectBytes && !isTooDeep(v.data)
}

func (v value) errorf(path, format string, args ...any) error {
	doc := Document{File: v.file, Line: v.line}
	if v.withinLimits() {
		doc.tree = v.tree
	}
	return doc.Errorf(path, format, args...)
}

// appendObjects appends the object that v is, or the objects that it lists. depth counts the Lists around v.
func appendObjects(docs []Document, v value, depth int) (_ []Document, err error) {
	first := len(docs)
	switch {
	case v.isList() && depth >= maxListDepth:
		return nil, v.errorf("", "Lists are nested more than %d deep; move the items out", maxListDepth)
	case v.isList(), v.data[0] == '[' && depth == 0:
		docs = slices.Grow(docs, len(v.items))
		for _, item := range v.items {
			if docs, err = appendObjects(docs, item.typedBy(v), depth+1); err != nil {
				return nil, err
			}
		}
	default:
		doc, err := v.document()
		if err != nil {
			return nil, err
		}
		docs = append(docs, doc)
	}
	if len(docs) > first {
		docs[first].warnings = append(docs[first].warnings, v.warnings...)
	}
	return docs, nil
}

var kindName = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)

func (v value) document() (Document, error) {
	if v.data[0] != '{' {
		return Document{}, v.errorf("", "found %s, not a Kubernetes object; an object has lines such as \"apiVersion: v1\" and \"kind: Pod\"", describe(v.data))
	}
	paths := []string{"apiVersion", "kind", "metadata.name", "metadata.namespace"}
	for i, field := range []any{v.apiVersion, v.kind, v.metadata.name, v.metadata.namespace} {
		if _, isString := field.(string); !isString && field != nil {
			found, _ := json.Marshal(field)
			return Document{}, v.errorf(paths[i], "%s", mustBeString(found))
		}
	}
	apiVersion, kind := asString(v.apiVersion), asString(v.kind)
	version, err := schema.ParseGroupVersion(apiVersion)
	switch {
	case kind == "":
		err = v.missing("kind", "kind: Deployment")
	case !kindName.MatchString(kind):
		err = v.errorf("kind", "%.60q is not a kind; write it in plain letters and digits, such as Deployment", kind)
	case strings.EqualFold(kind, "List"):
		err = v.errorf("kind", "a list of objects needs \"kind: List\" and a list under \"items:\", both in that letter case")
	case apiVersion == "":
		err = v.missing("apiVersion", "apiVersion: apps/v1")
	case err != nil:
		err = v.errorf("apiVersion", "%q is not a group and a version; write one such as v1 or apps/v1", apiVersion)
	case len(v.data) > maxObjectBytes:
		err = tooLarge(v.file, v.line)
	case isTooDeep(v.data):
		err = tooDeep(v.file, v.line)
	}
	return Document{
		File: v.file, Line: v.line, GVK: version.WithKind(kind),
		Namespace: asString(v.metadata.namespace), Name: asString(v.metadata.name), JSON: v.data,
		origin: origin{tree: v.tree, inJSON: v.inJSON, written: v.written}, generated: v.metadata.hasUID && v.metadata.hasOwners,
	}, err
}

func (v value) missing(key, example string) error {
	if v.withinLimits() {
		for pair := range slices.Chunk(v.tree().Content, 2) {
			if name := pair[0].Value; name != key && strings.EqualFold(name, key) {
				return v.errorf(name, "field names are case-sensitive; write %s", key)
			}
		}
	}
	return v.errorf("", "the object has no %s; add a line such as %q, or leave the file out if it is not a manifest", key, example)
}

// typedBy gives an item of a typed list, such as a PodList, the apiVersion and kind that the API server leaves out.
func (v value) typedBy(list value) value {
	apiVersion, kind := asString(list.apiVersion), strings.TrimSuffix(asString(list.kind), "List")
	if kind == "" || v.data[0] != '{' || asString(v.apiVersion)+asString(v.kind) != "" {
		return v
	}
	// The new fields go last, where they win over empty ones.
	fields := bytes.TrimSpace(v.data[1 : len(v.data)-1])
	typeMeta, _ := json.Marshal(map[string]string{"apiVersion": apiVersion, "kind": kind})
	if v.data = typeMeta; len(fields) > 0 {
		v.data = fmt.Appendf(nil, "{%s,%s", fields, typeMeta[1:])
	}
	untyped, line := v.tree, v.line
	v.apiVersion, v.kind, v.inJSON = apiVersion, kind, false
	v.tree = func() *yaml.Node {
		root := *untyped()
		fields := root.Content
		root.Content = []*yaml.Node{StringNode("apiVersion", line), StringNode(apiVersion, line), StringNode("kind", line), StringNode(kind, line)}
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
	return errorOnLine(file, line,
		"the object is larger than %d MiB, which no cluster stores; if it is a List, write it as kubectl does, or as several documents", maxObjectBytes>>20)
}

func tooDeep(file string, line int) error {
	return errorOnLine(file, line, "the object is nested more than %d deep; flatten it", maxDepth)
}
