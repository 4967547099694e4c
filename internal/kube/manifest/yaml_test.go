package manifest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
	kubectlyaml "sigs.k8s.io/yaml"
)

// sameAsKubectl compares an object with what kubectl's YAML library reads from some text.
func sameAsKubectl(t interface{ Fatalf(string, ...any) }, doc Document, text []byte) {
	var got, want any
	converted, err := kubectlyaml.YAMLToJSON(text)
	if err != nil || json.Unmarshal(converted, &want) != nil || json.Unmarshal(doc.JSON, &got) != nil {
		t.Fatalf("%v: %s gave %s", err, text, doc.JSON)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s\n%s", text, diff)
	}
}

func TestValuesAreReadAsKubectlReadsThem(t *testing.T) {
	for _, fields := range []string{
		"x: [yes, No, ON, off, y, N, True, tRUE, 'yes', ~, null, Null, '', <<, =]",
		"x: [0644, 0o17, 0x1F, 0b11, -0b11, 089, 1_000, +1, 1e3, 1.0, .5, 1., 1.2.3, 1:30, 18446744073709551615, 1e999, -, +inf]",
		"x: [2026-12-25, 2026-12-25T10:00:00Z, 2026-12-25 10:00:00]",
		"x: [!!str 12, !!int '12', !!float 1, !!bool yes, !!null '', !!binary aGk=, !Ref other]",
		"x: {on: a, 80: b, 1.50: c, 'no': d, 0x10: e}",
		`x: ["a\"b\\c\n\u00e9\U0001F30A<&>", 'it''s']`,
		"x: |\n  a\n   b\nz: >-\n  a\n  b\nw:",
		"x: {a: 1, b: 2, a: 3}",
		"a: &a {p: 1, q: 1}\nb: &b {q: 2, r: [*a]}\nx: {<<: [*a, *b], p: 3}\nz: {p: 3, <<: *a}\nw: {'<<': *a}",
		"a: &a key\nx: {*a : *a}",
	} {
		doc := mustParse(t, podA+fields)[0]
		sameAsKubectl(t, doc, []byte(podA+fields))

		asJSON := mustParse(t, string(doc.JSON))[0]
		printed, err := yaml.Marshal(asJSON.Node())
		if err != nil {
			t.Fatal(err)
		}
		sameAsKubectl(t, asJSON, printed)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := []byte(podA + "x: " + rapid.StringMatching(`[-+]?[0-9._][0-9_.xobeEa+-]{0,5}`).Draw(t, "scalar"))
		docs, err := Parse("f.yaml", text)
		if err != nil {
			t.Fatal(err)
		}
		sameAsKubectl(t, docs[0], text)
	})
}

func TestInfinityIsRefusedAsKubectlRefusesIt(t *testing.T) {
	_, err := Parse("f.yaml", []byte(podA+"x: -.inf"))
	wantError(t, err, "f.yaml:5:", "quotes")
}

func TestNodeIsACopyWithCommentsAndKeyOrder(t *testing.T) {
	for name, test := range map[string]struct{ input, want string }{
		"YAML": {
			"# about\nkind: Pod # why\napiVersion: v1\nz: &z {a: 'b'}\nx:\n    <<: *z\n",
			"# about\nkind: Pod # why\napiVersion: v1\nz: {a: 'b'}\nx:\n    a: 'b'\n",
		},
		"an item that borrows from its list": {
			"apiVersion: v1\nkind: PodList\nz: &z b\nitems:\n- x: *z # why\n",
			"apiVersion: v1\nkind: Pod\nx: b # why\n",
		},
		"JSON": {`{"kind": "Pod", "apiVersion": "v1", "x": ["on", 1, "\/"]}`, "kind: Pod\napiVersion: v1\nx:\n    - \"on\"\n    - 1\n    - /\n"},
	} {
		t.Run(name, func(t *testing.T) {
			doc := mustParse(t, test.input)[0]
			doc.Node().Content[1].Value = "changed by an earlier caller"
			got, err := yaml.Marshal(doc.Node())
			if diff := cmp.Diff(test.want, string(got)); err != nil || diff != "" {
				t.Error(err, diff)
			}
		})
	}
}

func TestAListTooLargeForOneTreeIsReadByItem(t *testing.T) {
	for _, indent := range []string{"", "  "} {
		var dump strings.Builder
		dump.WriteString(podA + "---\napiVersion: v1\nitems: # all\n")
		for i := range 5 {
			item := fmt.Sprintf("- apiVersion: v1\n  kind: Pod\n  x: |\n    - %s\n\n  metadata:\n    name: p%d\n", strings.Repeat("x", maxObjectBytes/4), i)
			for line := range strings.Lines(item) {
				dump.WriteString(indent + line)
			}
			dump.WriteString("# next\n")
		}
		dump.WriteString("kind: List\nmetadata: {}\n")

		docs := mustParse(t, dump.String())
		if got, want := summary(docs), "Pod a:1, Pod p0:8, Pod p1:16, Pod p2:24, Pod p3:32, Pod p4:40"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		wantError(t, docs[5].Errorf("metadata.name", "is taken"), "f.yaml:46: metadata.name:", "is taken")
		_, err := Parse("f.yaml", []byte(strings.Replace(dump.String(), "name: p4", "name: p: 4", 1)))
		wantError(t, err, "f.yaml:46:", "not valid YAML")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(podA + "---\nkind: List\nitems:\n- &a " + podBJSON + "\n- <<: *a\n")
	f.Add(`{"kind": "PodList", "apiVersion": "v1", "items": [{"metadata": {"name": "a"}, "spec": {"priority": 1}}]}`)
	f.Add("\ufeff# a\r\n---\r\napiVersion: v1\r\nkind: Other\r\nx: &x {a: [1, yes]}\r\nz: {<<: *x}\r\n...\r\n")
	f.Fuzz(func(t *testing.T, input string) {
		docs, err := Parse("f.yaml", []byte(input))
		for _, doc := range docs {
			if !json.Valid(doc.JSON) || doc.Node().Kind != yaml.MappingNode || doc.AsWritten().Kind != yaml.MappingNode {
				t.Fatalf("%s is not an object", doc.JSON)
			}
		}
		if err == nil {
			_, err = NewReader(docs)
		}
		if problem, ok := err.(*Error); err != nil && (!ok || problem.Line < 1) { //nolint:errorlint // It must not even be wrapped.
			t.Fatalf("%v names no line", err)
		}
	})
}
