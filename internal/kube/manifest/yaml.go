package manifest

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// yamlValues returns the value in a YAML document, or none if it is empty.
func yamlValues(section text, aliases *aliasBudget) ([]value, error) {
	if len(section.data) > maxObjectBytes {
		return largeList(section, aliases)
	}
	root, err := parseYAML(section, aliases)
	if err != nil || root == nil {
		return nil, err
	}
	data, err := appendJSON(nil, root, section.file)
	if err != nil {
		return nil, err
	}
	// A tree is some thirty times the size of its text, so it is built again for the few who ask.
	tree := sync.OnceValue(func() *yaml.Node {
		again, _ := parseYAML(section, &aliasBudget{left: math.MaxInt})
		return again
	})
	whole := yamlValue(section.file, root, bytes.Clone(data), tree)
	whole.written = func() *yaml.Node { return writtenTree(section) }
	return []value{whole}, nil
}

func yamlValue(file string, root *yaml.Node, data []byte, tree func() *yaml.Node) value {
	var lines []int
	if items := itemsOf(root); items != nil {
		for _, item := range items.Content {
			lines = append(lines, item.Line)
		}
	}
	return value{
		file: file, line: root.Line, json: data, tree: tree,
		items: func(start, end int) []value {
			var items []value
			array := data[start:end]
			for m := range members(array) {
				index := len(items)
				itemTree := func() *yaml.Node { return itemsOf(tree()).Content[index] }
				item := value{file: file, line: lines[index], json: array[m.start:m.end:m.end], tree: itemTree}
				item.items = func(start, end int) []value {
					return yamlValue(file, itemTree(), item.json, itemTree).items(start, end)
				}
				items = append(items, item)
			}
			return items
		},
	}
}

func itemsOf(root *yaml.Node) *yaml.Node {
	if root.Kind == yaml.SequenceNode {
		return root
	}
	_, items := child(root, "items")
	return items
}

// parseYAML returns a document's root with aliases and merge keys expanded, and lines counted from the file's start.
func parseYAML(section text, aliases *aliasBudget) (*yaml.Node, error) {
	root, err := rootOf(section)
	if root == nil {
		return nil, err
	}
	return root, expansion{section, aliases}.expand(root, 0)
}

// rootOf returns nil for an empty document.
func rootOf(section text) (*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(section.data, &document); err != nil {
		return nil, yamlSyntaxError(section, err)
	}
	if len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null" {
		return nil, nil
	}
	root := document.Content[0]
	root.HeadComment = strings.TrimSpace(document.HeadComment + "\n" + root.HeadComment)
	root.FootComment = strings.TrimSpace(root.FootComment + "\n" + document.FootComment)
	return root, nil
}

var (
	yamlErrorParts = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor  = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	noBreakSpace   = regexp.MustCompile(`(?m)(^[ -]*|:)\x{00A0}`)
	slashComment   = regexp.MustCompile(`(?m)^[ \t]*//`)
	tabIndent      = regexp.MustCompile(`(?m)^ *\t`)
)

func yamlSyntaxError(section text, err error) error {
	parts := yamlErrorParts.FindStringSubmatch(err.Error())
	problem, cure := parts[2], "check the indentation here, and quote any value that holds \": \" or starts with a symbol"
	if anchor := unknownAnchor.FindStringSubmatch(problem); anchor != nil {
		return section.errorAt(bytes.Index(section.data, []byte("*"+anchor[1])),
			"*%s names no anchor; define &%[1]s earlier in the same document, or quote the value", anchor[1])
	}
	if strings.Contains(problem, "control characters") {
		at := bytes.IndexFunc(section.data, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) })
		return section.errorAt(at, "the line holds a control character; remove it, or save the output without colours")
	}
	if strings.Contains(problem, "max depth") {
		problem, cure = fmt.Sprintf("nested more than %d deep", maxDepth), "flatten it"
	}
	reported, _ := strconv.Atoi(parts[1])
	line, content := brokenLine(section, reported, parts[2])
	switch {
	case tabIndent.Match(content):
		cure = "indent with spaces, not tabs"
	case bytes.Contains(content, []byte("{{")):
		cure = templateCure
	case bytes.HasPrefix(content, []byte("```")):
		cure = "remove the Markdown fence"
	case noBreakSpace.Match(section.data):
		return section.errorAt(noBreakSpace.FindIndex(section.data)[0], "not valid YAML: the line holds a no-break space; replace it with a plain one")
	case slashComment.Match(section.data) && bytes.HasSuffix(bytes.TrimSpace(section.data), []byte("}")):
		return section.errorAt(slashComment.FindIndex(section.data)[0], "not valid YAML or JSON: // starts no comment; remove the line")
	case strings.Contains(problem, "end of stream"), strings.Contains(problem, "expected ','"):
		cure = "close the quote or bracket that opens here or above"
	}
	return &Error{File: section.file, Line: line, Message: fmt.Sprintf("not valid YAML: %s; %s", problem, cure)}
}

// brokenLine finds the first line by which the parser has met a problem. The parser's own number is often
// where the enclosing block began, which may be hundreds of lines above.
func brokenLine(section text, reported int, problem string) (line int, content []byte) {
	ends := []int{0}
	for line := range bytes.Lines(section.data) {
		ends = append(ends, ends[len(ends)-1]+len(line))
	}
	low, high := min(max(reported, 1), len(ends)-1), len(ends)-1
	for low < high {
		middle := (low + high) / 2
		if err := yaml.Unmarshal(section.data[:ends[middle]], &yaml.Node{}); err != nil && strings.HasSuffix(err.Error(), problem) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return section.line + low - 1, section.data[ends[low-1]:ends[low]]
}

// largeList reads a List as kubectl prints it one item at a time: as one tree, a cluster's pods would not fit in memory.
func largeList(section text, aliases *aliasBudget) ([]value, error) {
	frame, entries := splitItems(section)
	if len(entries) == 0 || len(frame.data)-bytes.Count(frame.data, []byte("\n")) > maxObjectBytes {
		return nil, tooLarge(section.file, section.line)
	}
	root, err := parseYAML(frame, aliases)
	if err != nil {
		return nil, err
	}
	key, placeholder := child(root, "items")
	if key == nil {
		return nil, tooLarge(section.file, section.line)
	}
	placeholder.Kind = yaml.SequenceNode
	data, err := appendJSON(nil, root, section.file)
	if err != nil {
		return nil, err
	}
	list := value{file: section.file, line: root.Line, json: data, tree: func() *yaml.Node { return root }}
	if head, err := list.header(); err != nil || !head.isList() {
		return nil, tooLarge(section.file, section.line)
	}
	var items []value
	for _, entry := range entries {
		if len(entry.data) > maxObjectBytes {
			return nil, tooLarge(entry.file, entry.line)
		}
		sequence, err := yamlValues(entry, aliases)
		if err != nil {
			return nil, err
		}
		items = append(items, sequence[0].items(0, len(sequence[0].json))...)
	}
	list.items = func(int, int) []value { return items }
	return []value{list}, nil
}

// splitItems cuts the entries out of a top-level block sequence named items. The frame is what is left,
// with empty lines in their place.
func splitItems(section text) (frame text, entries []text) {
	frame = text{file: section.file, line: section.line}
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
			entries, start = append(entries, text{file: section.file, line: number}), end
		case inItems && (indent > 0 || isBlank(line)):
		default:
			rest, found := bytes.CutPrefix(line, []byte("items:"))
			inItems, dash = found && isBlank(rest) && entries == nil, nil
		}
		end += len(line)
		number++
		if dash == nil {
			frame.data = append(frame.data, line...)
			continue
		}
		entries[len(entries)-1].data = section.data[start:end]
		frame.data = append(frame.data, '\n')
	}
	return frame, entries
}
