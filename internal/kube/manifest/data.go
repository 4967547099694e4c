package manifest

import (
	"bytes"
	"cmp"

	"go.yaml.in/yaml/v3"
)

// Trees returns the documents of a YAML or JSON file that holds something other than Kubernetes objects.
// Their aliases are left in, and are safe to follow: the limits on size, nesting and expansion hold here too.
func Trees(name string, content []byte) ([]*yaml.Node, error) {
	whole, err := readText(name, bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	checker := newTreeChecker(whole)
	var trees []*yaml.Node
	for section := range whole.sections() {
		if len(section.data) > maxObjectBytes {
			return nil, section.errorAt(0, "the document is larger than %d MiB; shorten it", maxObjectBytes>>20)
		}
		values, jsonErr := jsonValues(section)
		for _, v := range values {
			if !v.withinLimits() {
				return nil, tooDeep(v.file, v.line)
			}
			trees = append(trees, v.tree())
		}
		if values != nil {
			continue
		}
		root, _, err := checkedTree(section, checker)
		if err != nil {
			return nil, cmp.Or(jsonErr, err)
		}
		if root != nil {
			trees = append(trees, root)
		}
	}
	return trees, nil
}
