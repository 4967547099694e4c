package mutation_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/mutation"
)

func TestReinvocationMutatesOnlyWhatWasAddedSince(t *testing.T) {
	s := testCase{rules: map[string]string{
		"sidecar": `defaults contains {"spec": {"containers": [{"name": "logs", "image": "logs"}]}}`,
		"vars":    `defaults contains {"spec": {"containers": [{"name": c.name, "env": [{"name": "A"}]}]}} if some c in input.object.spec.containers`,
	}}
	mutator, pod := s.mutator(), s.pod()
	mutator.Policies.Revision = "r1"
	call := func(want ...string) {
		t.Helper()
		result := must(mutator.Mutate(t.Context(), mutation.Request{Object: pod, Namespace: "shop", Defaulted: true}))
		var got []string
		for _, change := range result.Changes {
			got = append(got, change.Policy+" "+change.Field)
		}
		if diff := cmp.Diff(want, got); diff != "" || len(want) == 0 && len(result.Patch) > 0 {
			t.Fatalf("patch %v (-want +got):\n%s", result.Patch, diff)
		}
		pod = result.Object
	}
	call("sidecar spec.containers[logs]", "vars spec.containers[app].env[A]", "scheduler spec.schedulerName")
	call("vars spec.containers[logs].env[A]")
	call()

	spec := pod["spec"].(map[string]any)
	spec["containers"] = append(spec["containers"].([]any), object(`name: istio-proxy, image: proxy`))
	call("vars spec.containers[istio-proxy].env[A]")
	call()

	want := map[string]any{
		v1alpha1.AnnotationApplied: "scheduler,sidecar,vars", v1alpha1.AnnotationRevision: "r1",
		v1alpha1.AnnotationChanges: `{"set":{"scheduler":["spec.schedulerName"],"sidecar":["spec.containers[logs]"],` +
			`"vars":["spec.containers[app].env[A]","spec.containers[logs].env[A]","spec.containers[istio-proxy].env[A]"]}}`,
	}
	if diff := cmp.Diff(want, pod["metadata"].(map[string]any)["annotations"]); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestARunawayPolicyIsSkippedWithAWarningAndTheOthersApply(t *testing.T) {
	runCases(t, []testCase{{
		name:    "a billion numbers",
		rules:   map[string]string{"loop": "warn contains `w` if { some n in numbers.range(1, 1000000000); n < 0 }"},
		applied: "scheduler", want: "schedulerName: podtide-scheduler",
		warnings: []string{"policy loop was skipped: mine/loop.rego:2: numbers.range is limited to 100000 entries"},
	}})
}

func TestAFragmentForAPodIsNotGivenToAnIngress(t *testing.T) {
	mutator := testCase{rules: map[string]string{"careless": `defaults contains {"spec": {"priorityClassName": "low"}}`}}.mutator()
	ingress := object(`apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {ingressClassName: nginx}`)
	if result := must(mutator.Mutate(t.Context(), mutation.Request{Object: ingress, Namespace: "shop"})); len(result.Patch)+len(result.Warnings) > 0 {
		t.Errorf("got the patch %v and the warnings %q", result.Patch, result.Warnings)
	}
}
