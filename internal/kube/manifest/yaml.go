package manifest

import (
	"bytes"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/yaml"
)

// yamlValues returns the value in a YAML section, or none if the section is empty.
func yamlValues(section span, checker *treeChecker) ([]value, error) {
	if len(section.data) > maxObjectBytes {
		return largeList(section, checker)
	}
	return convertYAML(section, checker)
}

func convertYAML(section span, checker *treeChecker) ([]value, error) {
	root, leftOver, err := checkedTree(section, checker)
	if root == nil {
		return nil, err
	}
	if kinds := keysNamed(root, "kind"); len(kinds) > 1 {
		return nil, errorOnLine(section.file, kinds[1].Line, "kind is given twice; put a line with --- between objects")
	}
	data, err := kyaml.YAMLToJSON(section.data)
	if err != nil {
		return nil, yamlError(section, err, func(start []byte) error { _, err := kyaml.YAMLToJSON(start); return err })
	}
	v, err := convertedValue(section, data, root)
	v.warnings = repeatedKeys(section.file, root)
	if v.leftOver = leftOver; leftOver {
		v.warnings = append(v.warnings, leftOverText(section.file, root))
	}
	return []value{v}, err
}

func checkedTree(section span, checker *treeChecker) (root *yaml.Node, leftOver bool, err error) {
	if root, leftOver, err = parseTree(section); err != nil {
		return nil, false, yamlError(section, err, func(start []byte) error { return yaml.Unmarshal(start, &yaml.Node{}) })
	}
	if root == nil {
		return nil, false, nil
	}
	if err := checker.check(root, nil, 0); err != nil {
		return nil, false, err
	}
	return root, leftOver, nil
}

func keysNamed(mapping *yaml.Node, name string) (keys []*yaml.Node) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if mapping.Kind == yaml.MappingNode && pair[0].Value == name {
			keys = append(keys, pair[0])
		}
	}
	return keys
}

// convertedValue reads the JSON that a section was converted to, and gives it the section's lines and trees.
// With no root, the value and its items all get the section's first line.
func convertedValue(section span, data []byte, root *yaml.Node) (value, error) {
	v, err := newJSONStream(span{section.file, section.line, data}).value(0)
	if err != nil {
		return value{}, section.errorAt(0, "%v; check the values for one that is out of range", err)
	}
	// A tree is some thirty times the size of its text, so it is dropped, and built again if a caller needs it.
	fromJSON := v.tree
	v.written = func() *yaml.Node {
		if again, _, _ := parseTree(section); again != nil {
			return again
		}
		return fromJSON()
	}
	if root != nil && len(v.items) > 0 {
		root = expand(root)
	}
	written := v.written
	v.locate(root, sync.OnceValue(func() *yaml.Node { return expand(written()) }))
	return v, nil
}

func (v *value) locate(root *yaml.Node, tree func() *yaml.Node) {
	if v.tree, v.inJSON = tree, false; root != nil {
		v.line = root.Line
	}
	for i := range v.items {
		v.items[i].locate(itemNode(root, i), func() *yaml.Node { return itemNode(tree(), i) })
	}
}

// itemNode returns an item of a List or of a bare array.
func itemNode(list *yaml.Node, index int) *yaml.Node {
	if list == nil {
		return nil
	}
	if _, items := child(list, "items"); items != nil {
		list = items
	}
	if index >= len(list.Content) {
		return list
	}
	return list.Content[index]
}

// largeList reads a List, as kubectl prints it, one item at a time. As one tree, a cluster's pods would not fit in memory.
func largeList(section span, checker *treeChecker) ([]value, error) {
	header, entries := splitItems(section)
	if len(entries) == 0 || len(header.data)-bytes.Count(header.data, []byte("\n")) > maxObjectBytes {
		return nil, tooLarge(section.file, section.line)
	}
	list, err := convertYAML(header, checker)
	if err != nil {
		return nil, err
	}
	if len(list) == 0 || !list[0].isList() {
		return nil, tooLarge(section.file, section.line)
	}
	list[0].items = make([]*value, 0, len(entries))
	for _, entry := range entries {
		sequence, err := listEntry(entry, checker)
		if err != nil {
			return nil, err
		}
		list[0].items = append(list[0].items, sequence.items...)
		list[0].warnings = append(list[0].warnings, sequence.warnings...)
	}
	return list, nil
}

// listEntry reads a sequence of one item. It builds no tree for an item with no anchor, repeated key or error.
func listEntry(entry span, checker *treeChecker) (value, error) {
	if len(entry.data) > maxObjectBytes {
		return value{}, tooLarge(entry.file, entry.line)
	}
	if !bytes.Contains(entry.data, []byte("&")) || !bytes.Contains(entry.data, []byte("*")) {
		if data, err := kyaml.YAMLToJSONStrict(entry.data); err == nil {
			return convertedValue(entry, data, nil)
		}
	}
	values, err := convertYAML(entry, checker)
	if err != nil {
		return value{}, err
	}
	return values[0], nil
}

// splitItems cuts the entries out of a top-level block sequence named items. The header is the rest of the List,
// with empty lines in place of the entries.
func splitItems(section span) (header span, entries []span) {
	header = span{file: section.file, line: section.line}
	var (
		inItems    bool
		dash       []byte
		start, end int
	)
	number := section.line
	for line := range bytes.Lines(section.data) {
		indent := skipSpace(line, 0)
		if inItems && dash == nil && isMarker(line[indent:], "-") {
			dash = line[:indent+1]
		}
		switch {
		case inItems && dash != nil && isMarker(line, string(dash)):
			entries, start = append(entries, span{file: section.file, line: number}), end
		case inItems && (indent > 0 || isBlank(line)):
		default:
			rest, found := bytes.CutPrefix(line, []byte("items:"))
			inItems, dash = found && isBlank(rest) && entries == nil, nil
		}
		end += len(line)
		number++
		if dash == nil {
			header.data = append(header.data, line...)
			continue
		}
		entries[len(entries)-1].data = section.data[start:end]
		header.data = append(header.data, '\n')
	}
	return header, entries
}
