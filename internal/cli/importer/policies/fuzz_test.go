package policies_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/kyverno/go-jmespath"
	"sigs.k8s.io/yaml"

	"github.com/podtide/podtide/internal/cli/importer/kyverno"
	"github.com/podtide/podtide/internal/cli/importer/rego"
	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/mutation"
	"github.com/podtide/podtide/internal/mutation/facts"
	"github.com/podtide/podtide/internal/mutation/policy"
)

const samplePod = `{metadata: {labels: {app: web, tier: ""}}, spec: {hostNetwork: false,
  containers: [{name: app, image: "nginx:1", args: [-v, run]}, {name: proxy, image: envoy}], volumes: [{name: data, emptyDir: {}}]}}`

// runTranslation mutates samplePod with a rule's translation, or returns nil if the rule is refused.
// It leaves out the checks of an import, which would refuse a translation that is broken.
func runTranslation(t *testing.T, rule object) *mutation.Result {
	documents, err := manifest.Parse("in.json", must(json.Marshal(clusterPolicy("p", rule))))
	if err != nil {
		return nil
	}
	translation := kyverno.Translate(documents[0], nil)
	if len(translation.Refusals) > 0 {
		return nil
	}
	code, settings, err := translation.Write("p")
	if err != nil {
		t.Fatalf("the translation of %v is not Rego: %v", rule, err)
	}
	files := map[string][]byte{"p.rego": code, "data.yaml": []byte(rego.Quote(object{"settings": object{"p": settings}}))}
	if library := rego.Library([][]byte{code}); library != nil {
		files[rego.LibraryFile] = library
	}
	set, err := policy.Compile(policy.Files{Content: files})
	if err != nil {
		// Kyverno fails on a value of the wrong type too, and an import names the rule.
		if strings.Contains(err.Error(), "match error") || strings.Contains(err.Error(), "invalid argument") || strings.Contains(err.Error(), "undefined ref") {
			return nil
		}
		t.Fatalf("the translation of %v does not compile: %v\n%s", rule, err, code)
	}
	mutator := mutation.Mutator{Policies: set.Only(set.Policies[slices.Index(set.Names(), "p")]), Facts: facts.FromFiles(must(manifest.NewReader(nil)))}
	return new(must(mutator.MutatePods(t.Context(), request(complete(parse(samplePod))))))
}

func FuzzAVariableHasTheValueThatJMESPathGives(f *testing.F) {
	for _, expression := range []string{
		"request.object.metadata.labels.tier || 'none'", "request.object.spec.containers[-1].name", "length(request.object.spec.containers[?name != 'app'])",
		"join('-', request.object.spec.containers[].name)", "contains(keys(request.object.metadata.labels), 'app')", "request.object.spec.hostNetwork == `false`",
		"@()", "`1`()", "(a == b)()",
	} {
		f.Add(expression)
	}
	variables := object{}
	must(0, json.Unmarshal(must(json.Marshal(object{"request": object{"object": complete(parse(samplePod)), "namespace": "shop", "operation": "CREATE"}})), &variables))
	f.Fuzz(func(t *testing.T, expression string) {
		// Kyverno gives these a meaning of its own, before or beside JMESPath's.
		if strings.ContainsAny(expression, `{}$\`) || !utf8.ValidString(expression) || strings.HasPrefix(strings.TrimSpace(expression), "-") {
			return
		}
		result := runTranslation(t, object{"mutate": object{"patchStrategicMerge": object{"metadata": object{"annotations": object{"a": "={{ " + expression + " }}"}}}}})
		if result == nil || result.TimedOut {
			return
		}
		want, _ := jmespath.Search(strings.TrimSpace(expression), variables)
		switch want.(type) {
		case string, bool:
			if annotations, _ := result.Object["metadata"].(object)["annotations"].(object); annotations["a"] != fmt.Sprint("=", want) {
				t.Fatalf("%s gives %v, want =%v; warnings: %q", expression, annotations["a"], want, result.Warnings)
			}
		}
	})
}

func FuzzARuleIsRefusedOrBecomesRegoThatCompiles(f *testing.F) {
	for _, rule := range []string{
		`{mutate: {patchStrategicMerge: {spec: {containers: [{(name): "?*", (image): "nginx* | !envoy", imagePullPolicy: Always}]}}}}`,
		`{mutate: {patchStrategicMerge: {metadata: {labels: {+(a): "{{request.namespace}}"}}, spec: {volumes: [{<(emptyDir): {}}]}}}}`,
		`{mutate: {foreach: [{list: request.object.spec.containers, patchesJson6902: '[{op: add, path: "/spec/containers/{{elementIndex}}/args/-", value: x}]'}]}}`,
		`{context: [{name: v, variable: {jmesPath: request.object.metadata.labels.app, default: a}}], preconditions: [{key: "{{v}}", operator: AnyIn, value: [web]}],
		  mutate: {patchStrategicMerge: {spec: {hostname: "{{to_upper(v)}}"}}}}`,
	} {
		f.Add(rule)
	}
	f.Fuzz(func(t *testing.T, written string) {
		var rule object
		if yaml.Unmarshal([]byte(written), &rule) == nil {
			runTranslation(t, rule)
		}
	})
}
