package manifest

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestLikelyMistakesGetAWarning(t *testing.T) {
	const deployment = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\nspec:\n"
	largeList := "kind: List\nitems:\n" + strings.Repeat("- {apiVersion: example.com/v1, kind: Big, x: "+strings.Repeat("x", maxObjectBytes/2)+"}\n", 2)
	for name, test := range map[string]struct{ input, place, fix string }{
		"a misspelt field":              {deployment + "  replica: 3\n", "f.yaml:5: spec.replica: unknown field", "did you mean replicas?"},
		"a misspelt field in a list":    {podA + "spec:\n  containers:\n  - resources:\n      request: {}\n", "f.yaml:8: spec.containers[0].resources.request:", "did you mean requests?"},
		"a field of an inlined struct":  {podA + "spec:\n  volumes: [{emptyDirs: {}}]\n", "f.yaml:6: spec.volumes[0].emptyDirs:", "did you mean emptyDir?"},
		"a field at the wrong level":    {deployment + "  containers: []\n", "f.yaml:5: spec.containers:", "indentation"},
		"a misspelt kind":               {"apiVersion: apps/v1\nkind: Deploymnet\n", "f.yaml:2: kind:", "did you mean Deployment?"},
		"a version that does not exist": {"apiVersion: apps/v2\nkind: Deployment\n", "f.yaml:1: apiVersion:", "did you mean apps/v1?"},
		"a misspelt group":              {"apiVersion: podtide.oi/v1alpha1\nkind: NodeGroup\n", "f.yaml:1: apiVersion:", "did you mean podtide.io/v1alpha1?"},
		"a repeated key":                {deployment + "  replicas: 1\n  replicas: 2\n", `f.yaml:6: "replicas" is given twice`, "remove one"},
		"a repeated key in JSON":        {podAJSON[:len(podAJSON)-1] + ",\n\"spec\": {},\n\"spec\": {}}", `f.yaml:3: "spec" is given twice`, "remove one"},
		"a repeated key in a large List": {
			largeList + "- apiVersion: v1\n  kind: Pod\n  spec: {}\n  spec: {}\n", `f.yaml:8: "spec" is given twice`, "remove one",
		},
		"text after the object":     {"  apiVersion: v1\n  kind: Pod\nspec: {}\n", "f.yaml:2: the object ends here", "indentation"},
		"an invalid namespace":      {podA + "  namespace: Shop\n", "f.yaml:5: metadata.namespace:", "lower-case"},
		"a misspelt label":          {podA + "  labels:\n    podtide.io/shedule: a\n", "f.yaml:6: metadata.labels.podtide.io/shedule:", "did you mean podtide.io/schedule?"},
		"a misspelt prefix":         {podA + "  labels: {podtide.com/schedule: a}\n", "f.yaml:5:", "did you mean podtide.io/schedule?"},
		"a template's annotation":   {deployment + "  template:\n    metadata:\n      annotations: {podtide.io/waitfor: a}\n", "f.yaml:7:", "did you mean podtide.io/wait-for?"},
		"a label as an annotation":  {podA + "  annotations: {podtide.io/schedule: a}\n", "f.yaml:5:", "move it to labels"},
		"an annotation as a label":  {podA + "  labels: {podtide.io/do-not-disrupt: 'true'}\n", "f.yaml:5:", "move it to annotations"},
		"the same mistake repeated": {strings.Repeat("---\n"+deployment+"  replica: 3\n", 50), "f.yaml:6: spec.replica:", "(and 49 more like it)"},
		"a newer cluster's status":  {strings.Repeat("---\n"+podA+"status: {a: 1, b: 2}\n", 50), "f.yaml:6: status.a:", "newer than this Podtide (and 99 more like it)"},
	} {
		t.Run(name, func(t *testing.T) {
			got := Warnings(mustParse(t, test.input))
			if len(got) != 1 || !strings.HasPrefix(got[0], test.place) || !strings.Contains(got[0], test.fix) {
				t.Errorf("got %q, want only %s … %s", got, test.place, test.fix)
			}
		})
	}
}

func TestValidInputGetsNoWarning(t *testing.T) {
	for name, input := range map[string]string{
		"a dump":                        runningPod,
		"Podtide's resources":           groupFile + "---\n" + scheduleFile,
		"other projects' kinds":         "apiVersion: serving.knative.dev/v1\nkind: Service\n---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n",
		"a key that overrides a merge":  podA + "  labels: &l {a: b}\n  annotations: {<<: *l, a: c}\n",
		"Podtide's keys":                podA + "  labels: {podtide.io/schedule: a, policy.podtide.io/mine: audit, podtide-team: a}\n",
		"a typed list with empty kinds": `{"apiVersion": "v1", "kind": "PodList", "items": [{"kind": "", "metadata": {"name": "a"}}, {}]}`,
	} {
		if got := Warnings(mustParse(t, input)); got != nil {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestManyDifferentWarningsAreCounted(t *testing.T) {
	input := podA + "spec:\n"
	for i := range 30 {
		input += fmt.Sprintf("  field%d: 1\n", i)
	}
	if got := Warnings(mustParse(t, input)); len(got) != 1+maxWarnings || !strings.Contains(got[0], "30 different warnings") {
		t.Errorf("got %q, want a total and %d warnings", got, maxWarnings)
	}
}

func TestEveryLabelAndAnnotationOfTheAPIIsKnown(t *testing.T) {
	source, err := os.ReadFile("../../../api/v1alpha1/names.go")
	if err != nil {
		t.Fatal(err)
	}
	known := map[string][]string{"Label": podtideLabels, "Annotation": podtideAnnotations}
	for _, match := range regexp.MustCompile(`\b(Label|Annotation)\w+ += "(podtide\.io/.+)"`).FindAllStringSubmatch(string(source), -1) {
		if !slices.Contains(known[match[1]], match[2]) {
			t.Errorf("add %s to podtide%ss", match[2], match[1])
		}
	}
}
