package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestTheDemoRunsToCompletion(t *testing.T) {
	t.Parallel()
	output, err := exec.CommandContext(t.Context(), podtide, "demo").CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	must(t, mentions(string(output), "+schedulerName: podtide-scheduler", "g4dn.xlarge", "The cost per hour fell from $0.70 to $0.00.", "All five steps passed."))
}

func TestTheDemoFailsIfAStepFails(t *testing.T) {
	t.Parallel()
	policies := t.TempDir()
	must(t, os.WriteFile(filepath.Join(policies, "gpu.rego"), []byte("package podtide.policies.gpu\n\ndefaults contains {} if false\n"), 0o600))
	demo := exec.CommandContext(t.Context(), podtide, "demo", "--policies", policies)
	output, _ := demo.CombinedOutput()
	must(t, same(1, demo.ProcessState.ExitCode()))
	must(t, mentions(string(output), "step 2 failed", `has the policies "env,scheduler"`))
}
