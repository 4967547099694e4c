// Package yamledit applies a JSON Patch to YAML as its author wrote it.
// Comments, key order and quoting survive wherever the patch changes nothing.
package yamledit

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/mutation/patch"
)

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// Apply edits a mapping, which holds no aliases, in place.
func Apply(root *yaml.Node, operations []patch.Operation) error {
	for _, operation := range operations {
		if err := apply(root, strings.Split(operation.Path, "/")[1:], operation); err != nil {
			return fmt.Errorf("%s %s: %w", operation.Op, operation.Path, err)
		}
	}
	return nil
}

func apply(parent *yaml.Node, path []string, operation patch.Operation) error {
	name := pointerEscapes.Replace(path[0])
	i, exists := find(parent, name)
	if !exists && (len(path) > 1 || operation.Op != "add" || i < 0) {
		return errors.New("there is no such field")
	}
	if len(path) > 1 {
		return apply(parent.Content[i], path[1:], operation)
	}
	inList := parent.Kind == yaml.SequenceNode
	if operation.Op == "remove" {
		if inList {
			parent.Content = slices.Delete(parent.Content, i, i+1)
		} else {
			parent.Content = slices.Delete(parent.Content, i-1, i+1)
		}
		return nil
	}
	value, err := nodeOf(operation.Value)
	if err != nil {
		return err
	}
	// An empty collection has to be in brackets, so they are not the author's choice of style.
	if len(parent.Content) == 0 && parent.LineComment == "" {
		parent.Style = 0
	}
	switch {
	case inList && operation.Op == "add":
		parent.Content = slices.Insert(parent.Content, i, value)
	case exists:
		old := parent.Content[i]
		value.HeadComment, value.LineComment, value.FootComment = old.HeadComment, old.LineComment, old.FootComment
		if value.LineComment != "" && value.Kind != yaml.ScalarNode {
			value.Style = yaml.FlowStyle // A block has no line of its own to carry the comment.
		}
		parent.Content[i] = value
	default:
		key, err := nodeOf(name)
		if err != nil {
			return err
		}
		parent.Content = append(parent.Content, key, value)
	}
	return nil
}

// find returns the position of a field's value or a list's entry. It is negative if none could be added there.
func find(parent *yaml.Node, name string) (position int, exists bool) {
	switch parent.Kind {
	case yaml.SequenceNode:
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i <= len(parent.Content) {
			return i, i < len(parent.Content)
		}
	case yaml.MappingNode:
		for i := len(parent.Content) - 2; i >= 0; i -= 2 {
			if parent.Content[i].Value == name {
				return i + 1, true
			}
		}
		return len(parent.Content), false
	default:
	}
	return -1, false
}

// orderedKeys puts keys such as name first, as people write them, and sorts the rest.
func orderedKeys(object map[string]any) []string {
	leading := []string{"name", "key", "operator", "value", "image", "command"}
	rest := slices.DeleteFunc(slices.Sorted(maps.Keys(object)), func(key string) bool { return slices.Contains(leading, key) })
	return append(slices.DeleteFunc(leading, func(key string) bool { return object[key] == nil }), rest...)
}

func nodeOf(value any) (*yaml.Node, error) {
	var node *yaml.Node
	var children []any
	switch value := value.(type) {
	case map[string]any:
		node = &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range orderedKeys(value) {
			children = append(children, key, value[key])
		}
	case []any:
		node, children = &yaml.Node{Kind: yaml.SequenceNode}, value
	case string:
		return manifest.StringNode(value, 0), nil
	case json.Number:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: string(value)}, nil
	default:
		node = &yaml.Node{}
		return node, node.Encode(value)
	}
	for _, child := range children {
		encoded, err := nodeOf(child)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, encoded)
	}
	return node, nil
}
