// Package demo runs `podtide demo` in a sandbox. Each step prints what it reads back from the API server,
// and fails if that differs from what the step's title says.
package demo

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/examples"
	"github.com/podtide/podtide/internal/cli/report"
	"github.com/podtide/podtide/internal/kube/scheme"
)

const stepTimeout = 2 * time.Minute

// Opening is the time on the working-hours clock at which the demo starts: Monday 09:00 in Berlin.
var Opening = time.Date(2027, time.March, 15, 8, 0, 0, 0, time.UTC)

// Cluster has Podtide installed. A sandbox is one.
type Cluster interface {
	Config() *rest.Config
	Kubeconfig() string
	Kubectl() string
	// SetClock sets the working-hours clock.
	SetClock(context.Context, time.Time) error
	// Err says which of its processes have died.
	Err() error
}

type demo struct {
	*report.Printer
	sandbox Cluster
	client  client.Client
	// replicas and cost are those of the first day, for the later steps to compare with.
	replicas map[string]int32
	cost     float64
}

// Play runs the demo. The cluster must have no NodeGroups, and its working-hours clock must be at Opening.
func Play(ctx context.Context, s Cluster, out io.Writer) error {
	admin, err := client.New(s.Config(), client.Options{Scheme: scheme.Scheme})
	if err != nil {
		return err
	}
	d := &demo{Printer: report.New(out), sandbox: s, client: admin}
	d.Heading("This demo has five steps. The control plane is real, and the nodes are simulated.")
	for i, step := range []struct {
		title string
		run   func(context.Context) error
	}{
		{"The cluster has no nodes. A namespace opts in to Podtide with one label", d.optIn},
		{"Ordinary workloads are applied, and the policies mutate their pods", d.mutate},
		{"Podtide launches nodes for the pending pods, starting from zero", d.provision},
		{"Working hours end: the workloads go to sleep, and their nodes are removed", d.sleep},
		{"Working hours begin: the workloads wake, and nodes are launched again", d.wake},
	} {
		d.Heading("== %d. %s", i+1, step.title)
		if err := step.run(ctx); err != nil {
			return fmt.Errorf("step %d failed: %w", i+1, err)
		}
	}
	d.Heading("All five steps passed. The nodes were simulated, so no container ran.")
	return d.Err()
}

// waitFor repeats check until it returns nil. The check's error says what it saw.
func (d *demo) waitFor(ctx context.Context, what string, check func() error) error {
	var lastErr error
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, stepTimeout, true, func(context.Context) (bool, error) {
		lastErr = check()
		return lastErr == nil, d.sandbox.Err()
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w; last seen: %w", what, err, lastErr)
	}
	return nil
}

func (d *demo) kubectl(ctx context.Context, stdin []byte, args ...string) error {
	kubeconfig := d.sandbox.Kubeconfig()
	flags := []string{"--kubeconfig", kubeconfig, "--cache-dir", filepath.Join(filepath.Dir(kubeconfig), "kubectl-cache")}
	cmd := exec.CommandContext(ctx, d.sandbox.Kubectl(), append(flags, args...)...)
	cmd.Stdin = bytes.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	d.Lines("  ", string(output))
	if err != nil {
		return fmt.Errorf("kubectl %s: %w", strings.Join(args, " "), err)
	}
	return nil
}

// run shows a kubectl command and its output.
func (d *demo) run(ctx context.Context, args ...string) error {
	d.Heading("$ kubectl %s", strings.Join(args, " "))
	return d.kubectl(ctx, nil, args...)
}

func (d *demo) apply(ctx context.Context, file string) error {
	manifests, err := examples.Plan.ReadFile("plan/" + file)
	if err != nil {
		return err
	}
	d.Heading("$ kubectl apply -f examples/plan/%s", file)
	return d.kubectl(ctx, manifests, "apply", "-f", "-")
}
