package wait

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/mutation/policy"
)

// The wait policy parses targets in Rego. If it admitted one that this package rejects, the pod would crash-loop.
func TestEveryTargetThatThePolicyAdmitsParses(t *testing.T) {
	builtIns, err := policy.LoadBuiltIn()
	must(t, err)
	waitPolicy := builtIns.Policies[slices.Index(builtIns.Names(), "wait")]
	part := func(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "part") }

	admitted := 0
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join([]string{
			part(t, "http://", "HTTPS://", "tcp://", "dns://"),
			part(t, "", "", "", "ann@", "ann:p%2F@", "ann:p%@", "ann:p/@"),
			part(t, "web", "a_b.c.", "10.0.0.1", "[::1]", "[::1", "[1:2:3]", "[::ffff:1.2.3.4]", "[::1.2]", "", "w%zz"),
			part(t, "", ":80", ":65535", ":65536", ":0", ":"),
			part(t, "", "", "/", "/a%20b?c=$(d)#e", "/%", "?%", "#%", "/é"),
		}, "")
		decision, err := waitPolicy.Evaluate(t.Context(), policy.NewInput(map[string]any{"object": map[string]any{
			"kind":     "Pod",
			"metadata": map[string]any{"annotations": map[string]any{v1alpha1.AnnotationWaitFor: text}},
		}}))
		if err != nil {
			t.Fatal(err)
		}
		if len(decision.Denials) > 0 {
			return
		}
		admitted++
		if _, err := parseTarget(text); err != nil {
			t.Fatal(err)
		}
	})
	if admitted == 0 {
		t.Error("the policy admitted nothing, so nothing was checked")
	}
}
