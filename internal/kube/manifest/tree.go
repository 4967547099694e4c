package manifest

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseTree returns a section's root as written, or nil if the section is empty. Trees give line numbers and comments;
// an object's values never come from one. leftOver reports text after the root, which kubectl ignores.
func parseTree(section span) (root *yaml.Node, leftOver bool, err error) {
	var document yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(section.data))
	if err := decoder.Decode(&document); err != nil && !errors.Is(err, io.EOF) {
		return nil, false, err
	}
	if len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null" {
		return nil, false, nil
	}
	root = document.Content[0]
	root.HeadComment = strings.TrimSpace(document.HeadComment + "\n" + root.HeadComment)
	root.FootComment = strings.TrimSpace(root.FootComment + "\n" + document.FootComment)
	visit(root, func(node *yaml.Node) {
		node.Line += section.line - 1
		if node.Tag == "!!merge" {
			node.Tag, node.Style = "", 0 // The encoder would print the tag.
		}
	})
	return root, !errors.Is(decoder.Decode(&yaml.Node{}), io.EOF), nil
}

// visit walks a tree in the order of its text. It does not follow aliases.
func visit(node *yaml.Node, do func(*yaml.Node)) {
	do(node)
	for _, child := range node.Content {
		visit(child, do)
	}
}

// IsMergeKey reports whether a mapping's key is an unquoted <<.
func IsMergeKey(key *yaml.Node) bool { return key.Value == "<<" && key.Style == 0 }

// Dereference returns the node that an alias names, and any other node as it is.
func Dereference(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}

// MergeSources returns the mappings that the value of a merge key names. The first has precedence.
func MergeSources(value *yaml.Node) []*yaml.Node {
	if value = Dereference(value); value.Kind != yaml.SequenceNode {
		return []*yaml.Node{value}
	}
	sources := make([]*yaml.Node, len(value.Content))
	for i, source := range value.Content {
		sources[i] = Dereference(source)
	}
	return sources
}

// treeChecker refuses a tree that is unsafe to expand. Kubernetes' parser limits how many values aliases copy, but
// not how large they are, and it allows that number again for each document.
type treeChecker struct {
	file string
	// aliasBytes is how much the file's aliases may still add.
	aliasBytes int
}

func newTreeChecker(file span) *treeChecker {
	return &treeChecker{file.file, maxAliasBytes + aliasGrowth*len(file.data)}
}

// check walks a tree and follows its aliases. via is the outermost alias that led to the node, if any did.
func (c *treeChecker) check(node, via *yaml.Node, depth int) error {
	line := node.Line
	if via != nil {
		line = via.Line
		c.aliasBytes -= nodeBytes + len(node.Value)
	}
	switch {
	case node == via:
		return errorOnLine(c.file, line, "*%s is inside the value that it names; move it out", via.Value)
	case depth > maxDepth:
		return tooDeep(c.file, line)
	case c.aliasBytes < 0:
		return errorOnLine(c.file, line, "aliases expand to more than %d MiB plus %d times the file's size; write the values out, or split the file",
			maxAliasBytes>>20, aliasGrowth)
	case node.Alias != nil && via == nil:
		via = node
	}
	if node.Alias != nil {
		return c.check(node.Alias, via, depth)
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			if Dereference(child).Kind != yaml.ScalarNode {
				return errorOnLine(c.file, child.Line, "a key is a map or a list; %s", templateFix)
			}
			if IsMergeKey(child) && slices.ContainsFunc(MergeSources(node.Content[i+1]), func(n *yaml.Node) bool { return n.Kind != yaml.MappingNode }) {
				return errorOnLine(c.file, child.Line, "<< merges maps only; write <<: *name, where &name marks a map")
			}
		}
		if err := c.check(child, via, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// expand copies a checked tree, replacing its aliases and merge keys, so that an edit in one place changes no other.
// As in kubectl, the last value for a key wins.
func expand(node *yaml.Node) *yaml.Node {
	source := Dereference(node)
	copied := *source
	copied.Anchor, copied.Content, copied.Line = "", nil, node.Line
	copied.HeadComment, copied.LineComment, copied.FootComment = node.HeadComment, node.LineComment, node.FootComment
	if source.Kind != yaml.MappingNode {
		for _, child := range source.Content {
			copied.Content = append(copied.Content, expand(child))
		}
		return &copied
	}
	positions := map[string]int{}
	set := func(pairs ...*yaml.Node) {
		for pair := range slices.Chunk(pairs, 2) {
			if at, repeated := positions[pair[0].Value]; repeated {
				copy(copied.Content[at:], pair)
			} else {
				positions[pair[0].Value], copied.Content = len(copied.Content), append(copied.Content, pair...)
			}
		}
	}
	for pair := range slices.Chunk(source.Content, 2) {
		if !IsMergeKey(pair[0]) {
			set(expand(pair[0]), expand(pair[1]))
			continue
		}
		for _, merged := range slices.Backward(MergeSources(pair[1])) {
			set(expand(merged).Content...)
		}
	}
	return &copied
}
