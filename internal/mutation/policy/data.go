package policy

import (
	"encoding/json"
	"fmt"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/podtide/podtide/internal/kube/manifest"
)

// dataFiles are the names under which stock OPA finds a directory's data.
var dataFiles = []string{"data.yaml", "data.yml", "data.json"}

// looksLikeData is also true of the files that someone meant as data, and that are in the wrong place or letter case.
func looksLikeData(name string) bool {
	return slices.Contains(dataFiles, strings.ToLower(path.Base(name)))
}

// data reads the data files at the root, given the policies' names and the built-ins' default settings.
func (f *Files) data(policies []string, builtIn map[string]map[string]any) (map[string]any, error) {
	for _, name := range f.Names() {
		if looksLikeData(name) && !slices.Contains(dataFiles, name) {
			return nil, fmt.Errorf("%s:1: data is read only from %s; move its content there, or rename it if it is something else",
				f.Path(name), f.Path(dataFiles[0]))
		}
	}
	data := map[string]any{}
	for _, name := range dataFiles {
		if err := decodeData(f.Path(name), f.Content[name], policies, builtIn, data); err != nil {
			return nil, err
		}
	}
	return data, nil
}

func decodeData(name string, content []byte, policies []string, builtIn map[string]map[string]any, into map[string]any) error {
	roots, err := manifest.Trees(name, content)
	if err != nil {
		return err
	}
	for _, root := range roots {
		value, err := valueOf(root)
		if err == nil {
			err = checkData(root, policies)
		}
		if err == nil {
			err = checkBuiltInSettings(root, builtIn)
		}
		if err != nil {
			return inFile(name, err)
		}
		fields, _ := value.(map[string]any)
		overlay(into, fields)
	}
	return nil
}

// valueOf reads a tree as decoded JSON, by YAML 1.2 as stock OPA does. The parser's own decoder takes
// time that grows with the square of a mapping's size.
func valueOf(node *yaml.Node) (_ any, err error) {
	switch node = followed(node); node.Kind {
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, entry := range node.Content {
			if list[i], err = valueOf(entry); err != nil {
				return nil, err
			}
		}
		return list, nil
	case yaml.MappingNode:
		fields := make(map[string]any, len(node.Content)/2)
		for key, value := range pairs(node) {
			if _, repeated := fields[key.Value]; repeated {
				return nil, fmt.Errorf("line %d: %.60q is given twice; remove one of them", key.Line, key.Value)
			}
			if fields[key.Value], err = valueOf(value); err != nil {
				return nil, err
			}
		}
		return fields, nil
	default:
		return scalarOf(node)
	}
}

func scalarOf(node *yaml.Node) (value any, err error) {
	if node.ShortTag() == "!!timestamp" {
		return node.Value, nil
	}
	if err := node.Decode(&value); err != nil {
		return nil, fmt.Errorf("line %d: %w", node.Line, err)
	}
	switch value.(type) {
	case int, int64, uint64, float64:
		encoded, err := json.Marshal(value)
		return json.Number(encoded), err
	}
	return value, nil
}

func followed(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}

// pairs yields a mapping's own keys with their values, and then those that only its merge keys give it.
func pairs(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if mapping.Kind != yaml.MappingNode {
			return
		}
		var sources []*yaml.Node
		given := map[string]bool{}
		for pair := range slices.Chunk(mapping.Content, 2) {
			switch key, value := followed(pair[0]), followed(pair[1]); {
			case !manifest.IsMergeKey(key):
				if given[key.Value] = true; !yield(key, value) {
					return
				}
			case value.Kind == yaml.SequenceNode:
				sources = append(sources, value.Content...)
			default:
				sources = append(sources, value)
			}
		}
		for _, source := range sources {
			for key, value := range pairs(followed(source)) {
				if !given[key.Value] && !yield(key, value) {
					return
				}
				given[key.Value] = true
			}
		}
	}
}

var lineInMessage = regexp.MustCompile(`(?s)^line (\d+): (.*)`)

func inFile(name string, err error) error {
	if match := lineInMessage.FindStringSubmatch(err.Error()); match != nil {
		return fmt.Errorf("%s:%s: %s", name, match[1], match[2])
	}
	return fmt.Errorf("%s:1: %w", name, err)
}

// overlay merges objects key by key. Anything else, a list too, replaces what was there.
// An empty key leaves an object as it was: that is what commenting out everything under it should do.
func overlay(base, over map[string]any) {
	for key, value := range over {
		below, belowIsObject := base[key].(map[string]any)
		if above, isObject := value.(map[string]any); isObject && belowIsObject {
			overlay(below, above)
		} else if value != nil || !belowIsObject {
			base[key] = value
		}
	}
}
