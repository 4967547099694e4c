package yamledit_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/podtide/podtide/internal/cli/yamledit"
	"github.com/podtide/podtide/internal/mutation/patch"
)

func TestApply(t *testing.T) {
	type op = patch.Operation
	for _, test := range []struct {
		name, before string
		operation    op
		want         string
	}{
		{"a replaced value keeps its comment", "b: 1 # why\na: 2\n", op{Op: "replace", Path: "/b", Value: json.Number("3")}, "b: 3 # why\na: 2\n"},
		{"a field is removed", "a: 1\nb: 2\n", op{Op: "remove", Path: "/a"}, "b: 2\n"},
		{"an entry is inserted, and the list stays indented", "l:\n  - a\n", op{Op: "add", Path: "/l/0", Value: "b"}, "l:\n  - b\n  - a\n"},
		{"an empty key is filled", "m:\nz: 1\n", op{Op: "add", Path: "/m", Value: map[string]any{"a": true, "name": "b"}}, "m:\n  name: b\n  a: true\nz: 1\n"},
		{"an empty list keeps its comment", "l: [] # why\nz: 1\n", op{Op: "add", Path: "/l/0", Value: "a"}, "l: [a] # why\nz: 1\n"},
		{"a pointer is unescaped", "z: 1\n", op{Op: "add", Path: "/a~1b~01", Value: "v"}, "z: 1\na/b~1: v\n"},
		{"text that kubectl would take for something else is quoted", "z: 1\n", op{Op: "add", Path: "/l", Value: []any{"on", "1", "null", ""}},
			"z: 1\nl:\n- \"on\"\n- \"1\"\n- \"null\"\n- \"\"\n"},
	} {
		t.Run(test.name, func(t *testing.T) {
			var document yaml.Node
			if err := yaml.Unmarshal([]byte(test.before), &document); err != nil {
				t.Fatal(err)
			}
			if err := yamledit.Apply(document.Content[0], []op{test.operation}); err != nil {
				t.Fatal(err)
			}
			got, err := yamledit.Encode(document.Content[0], asKubectlReadsIt(t, []byte(test.want)))
			if diff := cmp.Diff(test.want, string(got)); err != nil || diff != "" {
				t.Errorf("error %v (-want +got):\n%s", err, diff)
			}
		})
	}
}
