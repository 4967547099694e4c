package policy_test

import (
	"testing"

	"github.com/open-policy-agent/opa/v1/tester"
)

// TestRego runs each of the built-ins' Rego tests, as `opa test policies` does.
func TestRego(t *testing.T) {
	modules, store, err := tester.Load([]string{"../../../policies"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	results, err := tester.NewRunner().SetStore(store).SetModules(modules).RunTests(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	ran := 0
	for result := range results {
		ran++
		if !result.Pass() {
			t.Errorf("%s: %s (error: %v)", result.Location, result, result.Error)
		}
	}
	if ran == 0 {
		t.Error("found no Rego tests")
	}
}
