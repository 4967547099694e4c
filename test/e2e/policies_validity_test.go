package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/mutation"
	"github.com/podtide/podtide/internal/mutation/facts"
	"github.com/podtide/podtide/internal/mutation/patch"
	"github.com/podtide/podtide/internal/mutation/policy"
)

// Kubernetes' validation can't be imported, so Podtide's subset of it is compared with the real API server.
func TestAFragmentIsDroppedExactlyWhenTheAPIServerWouldRefuseIt(t *testing.T) {
	c := sharedCluster(t)
	namespace := c.namespace(nil)
	decode := func(flow string) map[string]any {
		encoded, err := yaml.YAMLToJSON([]byte("{" + flow + "}"))
		must(t, err)
		object, err := mutation.Decode(encoded)
		must(t, err)
		return object
	}
	pod := decode(`apiVersion: v1, kind: Pod, metadata: {name: app, namespace: ` + namespace + `}, spec: {containers: [{name: app, image: app}]}`)
	noFacts, err := manifest.NewReader(nil)
	must(t, err)
	lines, err := os.ReadFile("testdata/fragments.txt")
	must(t, err)

	refusals := 0
	for line := range strings.Lines(string(lines)) {
		if inContainer, found := strings.CutPrefix(line, "container "); found {
			line = "containers: [{name: app, " + inContainer + "}]"
		}
		fragment := decode("spec: {" + line + "}")
		encoded, err := json.Marshal(fragment)
		must(t, err)
		set, err := policy.Compile(policy.Files{Content: map[string][]byte{"p.rego": append([]byte("package podtide.policies.p\noverrides contains "), encoded...)}})
		must(t, err)
		result, err := (&mutation.Mutator{Policies: set, Facts: facts.FromFiles(noFacts)}).Mutate(t.Context(), mutation.Request{Object: pod, Namespace: namespace})
		must(t, err)

		unchecked := patch.Pod().Merge(pod, []patch.Fragment{{Policy: "p", Strength: patch.Override, Object: fragment}}).Object
		createErr := c.Create(t.Context(), &unstructured.Unstructured{Object: maps.Clone(unchecked)}, client.DryRunAll)
		if apierrors.IsInvalid(createErr) {
			refusals++
		} else {
			must(t, createErr)
		}
		if (createErr != nil) != (len(result.Failed) > 0) {
			t.Errorf("%s\nthe API server says %v\nPodtide says %q", line, createErr, result.Failures)
		}
	}
	if refusals == 0 {
		t.Error("the API server refused nothing, so nothing was compared")
	}
}
