package e2e

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/podtide/podtide/internal/sandbox/host"
	"github.com/podtide/podtide/internal/sandbox/programs"
)

// command runs podtide on the sandbox, and returns its stdout.
func (c *cluster) command(args ...string) string {
	c.t.Helper()
	stdout, _, err := c.tryCommand(args...)
	must(c.t, err)
	return stdout
}

// tryCommand acts as the administrator, unless the arguments name a kubeconfig.
func (c *cluster) tryCommand(args ...string) (stdout, stderr string, err error) {
	if !slices.Contains(args, "--kubeconfig") {
		args = append(args, "--kubeconfig", c.Kubeconfig())
	}
	return outputOf(exec.CommandContext(c.t.Context(), podtide, args...))
}

// apply runs kubectl apply on YAML text, with further arguments such as "-n", and returns what it printed.
func (c *cluster) apply(manifests string, args ...string) string {
	c.t.Helper()
	output, err := c.tryApply(manifests, args...)
	must(c.t, err)
	return output
}

func (c *cluster) tryApply(manifests string, args ...string) (string, error) {
	return c.tryKubectl(manifests, append([]string{"apply", "-f", "-"}, args...)...)
}

// kubectl returns stdout followed by stderr, where the warnings are.
func (c *cluster) kubectl(args ...string) string {
	c.t.Helper()
	output, err := c.tryKubectl("", args...)
	must(c.t, err)
	return output
}

func (c *cluster) tryKubectl(stdin string, args ...string) (string, error) {
	flags := []string{"--kubeconfig", c.Kubeconfig(), "--cache-dir", filepath.Join(filepath.Dir(c.Kubeconfig()), "kubectl-cache")}
	cmd := exec.CommandContext(c.t.Context(), c.Kubectl(), append(flags, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	stdout, stderr, err := outputOf(cmd)
	return stdout + stderr, err
}

func (c *cluster) helm(args ...string) string {
	c.t.Helper()
	output, err := c.tryHelm(args...)
	must(c.t, err)
	return output
}

func (c *cluster) tryHelm(args ...string) (string, error) {
	helm, err := programs.FindTool(c.t.Context(), programs.Helm, io.Discard)
	if err != nil {
		return "", err
	}
	home := filepath.Join(filepath.Dir(c.Kubeconfig()), "helm")
	cmd := exec.CommandContext(c.t.Context(), helm, args...)
	cmd.Env = []string{"KUBECONFIG=" + c.Kubeconfig(), "HOME=" + home}
	stdout, stderr, err := outputOf(cmd)
	return stdout + stderr, err
}

func outputOf(cmd *exec.Cmd) (stdout, stderr string, err error) {
	var results, warnings strings.Builder
	cmd.Stdout, cmd.Stderr = &results, &warnings
	if err = cmd.Run(); err != nil {
		err = fmt.Errorf("%s: %w: %s", cmd, err, &warnings)
	}
	return results.String(), warnings.String(), err
}

// runInBackground runs a program until the test ends, and shows its output if the test failed.
func runInBackground(t *testing.T, program string, args ...string) {
	t.Helper()
	var output strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // The test's context has killed it.
		if text := output.String(); t.Failed() {
			t.Logf("%s's output ends:\n%s", filepath.Base(program), text[max(0, len(text)-2000):])
		}
	})
}

// reservedAddress is for a Go program to listen on. Until the test ends, nothing else is given its port.
func reservedAddress(t *testing.T) string {
	t.Helper()
	port, reservation, err := host.ReservePort()
	must(t, err)
	t.Cleanup(func() { must(t, reservation.Close()) })
	return fmt.Sprint("127.0.0.1:", port)
}
