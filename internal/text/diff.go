// Package diff shows people how an object changed, as a unified diff of its YAML. Equal inputs give "".
package diff

import (
	"bytes"

	unified "github.com/rogpeppe/go-internal/diff"
	"sigs.k8s.io/yaml"
)

// Text compares two versions of the named thing.
func Text(name string, before, after []byte) string {
	// The first line repeats the two names that follow it.
	_, rest, _ := bytes.Cut(unified.Diff(name, before, name+" (shaped)", after), []byte("\n"))
	return string(rest)
}

// Objects compares two values that encode as JSON, such as two pod specs.
func Objects(name string, before, after any) (string, error) {
	beforeYAML, err := yaml.Marshal(before)
	if err != nil {
		return "", err
	}
	afterYAML, err := yaml.Marshal(after)
	if err != nil {
		return "", err
	}
	return Text(name, beforeYAML, afterYAML), nil
}
