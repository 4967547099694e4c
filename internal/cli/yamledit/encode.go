package yamledit

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	kjson "sigs.k8s.io/json"
	kyaml "sigs.k8s.io/yaml"
)

// Encode writes a tree as one document that kubectl reads as the given JSON. It may change styles in the tree.
//
// The YAML encoder changes some values and misplaces some comments. So the output is read back, and written again
// in a safer style until it matches.
func Encode(root *yaml.Node, want []byte) ([]byte, error) {
	want, err := canonical(want)
	if err != nil {
		return nil, errors.New("a number is too large for kubectl to read; put it in quotes")
	}
	for _, restyle := range []func(*yaml.Node){avoidKnownBugs, quoteFragileStrings, dropComments} {
		visit(root, restyle)
		if out, err := encode(root); err == nil && readsAs(out, want) {
			return out, nil
		}
	}
	return nil, errors.New("the object cannot be printed as YAML without changing a value; use -o json")
}

func visit(node *yaml.Node, do func(*yaml.Node)) {
	do(node)
	for _, child := range node.Content {
		visit(child, do)
	}
}

func avoidKnownBugs(node *yaml.Node) {
	// The encoder adds blank lines to a folded string.
	if node.Style&yaml.FoldedStyle != 0 && strings.Contains(node.Value, "\n") {
		node.Style ^= yaml.FoldedStyle | yaml.LiteralStyle
	}
	// In brackets it writes an empty value as '', which is a string.
	if node.Style&yaml.FlowStyle != 0 {
		for _, child := range node.Content {
			child.Style |= flowStyleFor(child)
			if child.Kind == yaml.ScalarNode && child.Value == "" && child.ShortTag() == "!!null" {
				child.Value = "null"
			}
		}
	}
}

// flowStyleFor passes the brackets down to a collection that a patch added.
func flowStyleFor(node *yaml.Node) yaml.Style {
	if len(node.Content) > 0 {
		return yaml.FlowStyle
	}
	return 0
}

// fragile matches white space that only double quotes are sure to keep.
var fragile = regexp.MustCompile(`^\s|\n\s*\n$|[\x{85}\x{2028}\x{2029}]`)

func quoteFragileStrings(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && fragile.MatchString(node.Value) {
		node.Style = node.Style&yaml.TaggedStyle | yaml.DoubleQuotedStyle
	}
}

func dropComments(node *yaml.Node) {
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
}

func readsAs(out, want []byte) bool {
	got, err := kyaml.YAMLToJSON(out)
	if err == nil {
		got, err = canonical(got)
	}
	return err == nil && bytes.Equal(got, want)
}

// canonical sorts keys and spells numbers as kubectl does when it sends an object.
func canonical(data []byte) ([]byte, error) {
	var object any
	if err := kjson.UnmarshalCaseSensitivePreserveInts(data, &object); err != nil {
		return nil, err
	}
	return json.Marshal(object)
}

func encode(root *yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if !indentsLists(root) {
		encoder.CompactSeqIndent()
	}
	err := errors.Join(encoder.Encode(root), encoder.Close())
	return out.Bytes(), err
}

// indentsLists reports whether the author indents a list under its key. Nodes that a patch added have no line, and don't count.
func indentsLists(node *yaml.Node) bool {
	for i := 1; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		key, value := node.Content[i-1], node.Content[i]
		if value.Kind == yaml.SequenceNode && value.Line > key.Line && value.Column > key.Column {
			return true
		}
	}
	return slices.ContainsFunc(node.Content, indentsLists)
}
