package mutation_test

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"

	gocmp "github.com/google/go-cmp/cmp"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/yaml"

	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/mutation"
	"github.com/podtide/podtide/internal/mutation/facts"
	"github.com/podtide/podtide/internal/mutation/policy"
)

// testCase is a pod, its cluster and the expected result. The YAML is in flow style, without its outer braces.
type testCase struct {
	name string
	// rules holds the Rego of policies, by name.
	rules map[string]string
	// namespaceLabels replace the label that opts the namespace in.
	settings, namespace, namespaceLabels string
	namespaceAnnotations                 string
	cluster                              []string
	metadata, spec                       string

	// applied is the expected podtide.io/applied annotation, and want holds the spec's fields that should change.
	applied, want     string
	warnings, denials []string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func object(flow string) map[string]any {
	return must(mutation.Decode(must(yaml.YAMLToJSON([]byte("{" + flow + "}")))))
}

func (s testCase) mutator() *mutation.Mutator {
	directory := fstest.MapFS{"data.yaml": {Data: []byte("settings: {" + s.settings + "}")}}
	for name, rules := range s.rules {
		directory[name+".rego"] = &fstest.MapFile{Data: []byte("package podtide.policies." + name + "\n" + rules)}
	}
	labels := cmp.Or(s.namespaceLabels, "podtide.io/inject: enabled")
	files := "apiVersion: v1\nkind: Namespace\nmetadata: {name: " + cmp.Or(s.namespace, "shop") + ", labels: {" + labels + "}, annotations: {" + s.namespaceAnnotations + "}}\n"
	for _, document := range s.cluster {
		if !strings.HasPrefix(document, "apiVersion") {
			document = "apiVersion: v1, " + document
		}
		files += "---\n{" + document + "}\n"
	}
	reader := must(manifest.NewReader(must(manifest.Read([]string{"-"}, strings.NewReader(files)))))
	return &mutation.Mutator{Policies: must(policy.Compile(must(policy.ReadFS(directory, "mine")))), Facts: facts.FromFiles(reader)}
}

func (s testCase) pod() map[string]any {
	pod := object(`apiVersion: v1, kind: Pod, metadata: {generateName: app-, ` + s.metadata + `}, spec: {` + s.spec + `}`)
	if spec := pod["spec"].(map[string]any); spec["containers"] == nil {
		spec["containers"] = object(`containers: [{name: app, image: app}]`)["containers"]
	}
	return pod
}

// runCases also checks that each patch applies as the API server would apply it, and that a second call changes nothing.
func runCases(t *testing.T, cases []testCase) {
	for _, s := range cases {
		t.Run(s.name, func(t *testing.T) {
			mutator, pod := s.mutator(), s.pod()
			request := mutation.Request{Object: pod, Namespace: cmp.Or(s.namespace, "shop"), Defaulted: true}
			result := must(mutator.Mutate(t.Context(), request))

			want := s.pod()
			for field, value := range object(s.want) {
				want["spec"].(map[string]any)[field] = value
			}
			if s.applied != "" {
				record := must(json.Marshal(object(`metadata: {annotations: {podtide.io/applied: "` + s.applied + `"}}`)))
				want = must(mutation.Decode(must(jsonpatch.MergePatch(must(json.Marshal(want)), record))))
			}
			if diff := gocmp.Diff(want, result.Object); diff != "" {
				t.Errorf("mutated pod (-want +got):\n%s", diff)
			}
			if diff := gocmp.Diff(s.warnings, result.Warnings) + gocmp.Diff(s.denials, result.Denials); diff != "" {
				t.Errorf("messages (-want +got):\n%s", diff)
			}
			checkPatch(t, pod, result)
			request.Object = result.Object
			if again := must(mutator.Mutate(t.Context(), request)); len(again.Patch) > 0 {
				t.Errorf("a second call patches %v", again.Patch)
			}
		})
	}
}

func checkPatch(t *testing.T, original map[string]any, result mutation.Result) {
	t.Helper()
	patch := must(jsonpatch.DecodePatch(must(json.Marshal(result.Patch))))
	patched := must(mutation.Decode(must(patch.Apply(must(json.Marshal(original))))))
	if diff := gocmp.Diff(result.Object, patched); diff != "" {
		t.Errorf("the patch gives another object (-mutated +patched):\n%s", diff)
	}
}
