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

// dataFiles are the names under which OPA finds a directory's data.
var dataFiles = []string{"data.yaml", "data.yml", "data.json"}

// looksLikeData also matches a data file in a subdirectory or in the wrong letter case, so that it can be refused.
func looksLikeData(name string) bool {
	return slices.Contains(dataFiles, strings.ToLower(path.Base(name)))
}

// data reads the data files at the root, given the policies' names and the built-ins' default settings.
func (f *Files) data(policies []string, builtIn map[string]map[string]any) (map[string]any, error) {
	for _, name := range f.Names() {
		if looksLikeData(name) && !slices.Contains(dataFiles, name) {
			return nil, fmt.Errorf("%s:1: data is read only from %s at the root of the policy directory; name the right directory, move the content there, or rename the file",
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
			return withFileName(name, err)
		}
		fields, _ := value.(map[string]any)
		overlay(into, fields)
	}
	return nil
}

// valueOf converts a tree to decoded JSON. It follows YAML 1.2, as OPA does, so Kubernetes' YAML 1.1 package won't do.
// The parser's own decoder takes time that grows with the square of a mapping's size.
func valueOf(node *yaml.Node) (_ any, err error) {
	switch node = manifest.Dereference(node); node.Kind {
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
		return nil, fmt.Errorf("line %d: %.60q does not match its tag %.60s; remove the tag", node.Line, node.Value, node.Tag)
	}
	switch value.(type) {
	case int, int64, uint64, float64:
		encoded, err := json.Marshal(value)
		if err != nil {
			return nil, fmt.Errorf("line %d: %s is not a number in JSON; put it in quotes", node.Line, node.Value)
		}
		return json.Number(encoded), nil
	}
	return value, nil
}

// pairs yields a mapping's own keys and values, and then those that it inherits through merge keys.
func pairs(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if mapping.Kind != yaml.MappingNode {
			return
		}
		var sources []*yaml.Node
		given := map[string]bool{}
		for pair := range slices.Chunk(mapping.Content, 2) {
			if manifest.IsMergeKey(pair[0]) {
				sources = append(sources, manifest.MergeSources(pair[1])...)
				continue
			}
			key := manifest.Dereference(pair[0])
			if given[key.Value] = true; !yield(key, manifest.Dereference(pair[1])) {
				return
			}
		}
		for _, source := range sources {
			for key, value := range pairs(source) {
				if !given[key.Value] && !yield(key, value) {
					return
				}
				given[key.Value] = true
			}
		}
	}
}

var lineInMessage = regexp.MustCompile(`(?s)^line (\d+): (.*)`)

func withFileName(name string, err error) error {
	if match := lineInMessage.FindStringSubmatch(err.Error()); match != nil {
		return fmt.Errorf("%s:%s: %s", name, match[1], match[2])
	}
	return fmt.Errorf("%s:1: %w", name, err)
}

// overlay merges objects key by key. Anything else, a list too, replaces what was there.
// A null leaves an object unchanged, so commenting out everything under a key restores its defaults.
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
