package manifest

import "go.yaml.in/yaml/v3"

// Text returns a file in UTF-8 with no byte order mark, however it was saved.
func Text(name string, content []byte) ([]byte, error) {
	whole, err := decodeText(name, content)
	return whole.data, err
}

// Trees returns the documents of a YAML or JSON file that holds something other than Kubernetes objects.
// Their aliases are left in, and are safe to follow: the limits on size, nesting and expansion hold here too.
func Trees(name string, content []byte) ([]*yaml.Node, error) {
	whole, err := decodeText(name, content)
	if err != nil {
		return nil, err
	}
	aliases := budgetFor(whole)
	var trees []*yaml.Node
	for section := range whole.sections() {
		if len(section.data) > maxObjectBytes {
			return nil, section.errorAt(0, "the document is larger than %d MiB; shorten it", maxObjectBytes>>20)
		}
		values, err := valuesIn(section, aliases)
		if err != nil {
			return nil, err
		}
		for _, v := range values {
			if _, depth := measure(v.json, 0); depth > maxDepth {
				return nil, tooDeep(v.file, v.line)
			}
			trees = append(trees, Document{tree: v.tree, written: v.written}.AsWritten())
		}
	}
	return trees, nil
}

// AsWritten is Node with the anchors, aliases and merge keys left in.
// An item of a List has them expanded all the same, since it may borrow from another.
func (d Document) AsWritten() *yaml.Node {
	if d.written == nil {
		return d.Node()
	}
	return d.written()
}

// IsMergeKey reports whether a key in a tree that is as written is <<.
func IsMergeKey(key *yaml.Node) bool { return key.Value == "<<" && key.Style == 0 }

// writtenTree takes a section that has been parsed before.
func writtenTree(section text) *yaml.Node {
	var restore func(*yaml.Node)
	restore = func(node *yaml.Node) {
		node.Line += section.line - 1
		if node.Tag == "!!merge" {
			node.Tag, node.Style = "", 0 // The encoder would spell the tag out.
		}
		for _, child := range node.Content {
			restore(child)
		}
	}
	root, _ := rootOf(section)
	restore(root)
	return root
}
