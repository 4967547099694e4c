package manifest

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// nodeBytes is about what one node of a tree costs beside its text.
const nodeBytes = 160

// aliasBudget is how many more bytes a file's aliases may add.
type aliasBudget struct{ left int }

func budgetFor(file text) *aliasBudget {
	return &aliasBudget{left: maxAliasBytes + aliasGrowth*len(file.data)}
}

// expansion rewrites a freshly parsed tree so that it says in full what kubectl would read from it.
type expansion struct {
	section text
	aliases *aliasBudget
}

func (e expansion) errorf(node *yaml.Node, format string, args ...any) error {
	return &Error{File: e.section.file, Line: node.Line, Message: fmt.Sprintf(format, args...)}
}

func (e expansion) expand(node *yaml.Node, depth int) error {
	node.Line += e.section.line - 1
	node.Anchor = ""
	if depth > maxDepth {
		return tooDeep(e.section.file, node.Line)
	}
	if node.Kind == yaml.AliasNode {
		return e.replaceAlias(node, depth)
	}
	for _, child := range node.Content {
		if err := e.expand(child, depth+1); err != nil {
			return err
		}
	}
	if node.Kind == yaml.MappingNode {
		return e.settleKeys(node, depth)
	}
	return nil
}

func (e expansion) replaceAlias(alias *yaml.Node, depth int) error {
	if err := e.charge(alias, alias.Alias, depth); err != nil {
		return err
	}
	expanded := clone(alias.Alias)
	expanded.Line = alias.Line
	expanded.HeadComment, expanded.LineComment, expanded.FootComment = alias.HeadComment, alias.LineComment, alias.FootComment
	*alias = *expanded
	return nil
}

// charge takes the cost of copying target from the budget, before any memory is spent on it.
func (e expansion) charge(alias, target *yaml.Node, depth int) error {
	e.aliases.left -= nodeBytes + len(target.Value)
	switch {
	case target == alias:
		return e.errorf(alias, "*%s is inside the value that it names; move it out", alias.Value)
	case depth > maxDepth:
		return tooDeep(e.section.file, alias.Line)
	case e.aliases.left < 0:
		return e.errorf(alias, "aliases expand to more than %d MiB plus %d times the file's size; write the values out, or split the file",
			maxAliasBytes>>20, aliasGrowth)
	}
	for _, child := range target.Content {
		if err := e.charge(alias, child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func clone(node *yaml.Node) *yaml.Node {
	copied := *node
	copied.Content = slices.Clone(node.Content)
	for i, child := range copied.Content {
		copied.Content[i] = clone(child)
	}
	return &copied
}

// settleKeys applies merge keys and leaves each key once. As in kubectl, whatever is written last wins,
// and the first of several maps in one merge.
func (e expansion) settleKeys(mapping *yaml.Node, depth int) error {
	settled := make([]*yaml.Node, 0, len(mapping.Content))
	places := make(map[string]int, len(mapping.Content)/2)
	set := func(key, value *yaml.Node) (repeated bool) {
		name := keyName(key)
		place, repeated := places[name]
		if repeated {
			settled[place], settled[place+1] = key, value
		} else {
			places[name], settled = len(settled), append(settled, key, value)
		}
		return repeated
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], pair[1]
		if key.Kind != yaml.ScalarNode {
			return e.errorf(key, "a key is a map or a list; %s", templateCure)
		}
		if key.Tag != "!!merge" {
			if set(key, value) && depth == 0 && key.Value == "kind" {
				return e.errorf(key, "kind is given twice; put a line with --- between objects")
			}
			continue
		}
		sources := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			sources = value.Content
		}
		for _, source := range slices.Backward(sources) {
			if source.Kind != yaml.MappingNode {
				return e.errorf(key, "<< merges maps only; write <<: *name, where &name marks a map")
			}
			for merged := range slices.Chunk(source.Content, 2) {
				set(merged[0], merged[1])
			}
		}
	}
	mapping.Content = settled
	return nil
}

const templateCure = "if this is a template, render it first, as helm template does"
