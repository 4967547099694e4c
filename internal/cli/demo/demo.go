// Package demo plays Podtide's whole story in a sandbox. Each step prints what it read back from the
// API server, and fails if that is not what the story promises.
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

// patience only bounds a step that is failing.
const patience = 2 * time.Minute

// Opening is the time on the working-hours clock at which the story starts: Monday 09:00 in Berlin.
var Opening = time.Date(2027, time.March, 15, 8, 0, 0, 0, time.UTC)

// Stage is a cluster with Podtide installed, as a sandbox is.
type Stage interface {
	Config() *rest.Config
	Kubeconfig() string
	Kubectl() string
	// SetClock sets the working-hours clock.
	SetClock(context.Context, time.Time) error
	// Err says which of its processes have died.
	Err() error
}

type play struct {
	*report.Printer
	sandbox Stage
	client  client.Client
	// replicas and cost are those of the first day, for the later steps to compare with.
	replicas map[string]int32
	cost     float64
}

// Play tells the story on a stage that has no NodeGroups and whose working-hours clock is at Opening.
func Play(ctx context.Context, s Stage, out io.Writer) error {
	admin, err := client.New(s.Config(), client.Options{Scheme: scheme.Scheme})
	if err != nil {
		return err
	}
	p := &play{Printer: report.New(out), sandbox: s, client: admin}
	for i, step := range []struct {
		title string
		play  func(context.Context) error
	}{
		{"A cluster with no nodes. A namespace opts in with one label", p.optIn},
		{"Plain workloads are applied, and their pods come back shaped", p.shape},
		{"The pending pods become nodes, from zero", p.grow},
		{"Working hours end", p.sleep},
		{"Working hours begin", p.wake},
	} {
		p.Heading("== %d. %s", i+1, step.title)
		if err := step.play(ctx); err != nil {
			return fmt.Errorf("step %d failed: %w", i+1, err)
		}
	}
	p.Heading("All five steps held. The control plane was real; the nodes were simulated, and no container ran.")
	return p.Err()
}

// until repeats check until it returns nil. The check's error says what it saw.
func (p *play) until(ctx context.Context, what string, check func() error) error {
	var saw error
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		saw = check()
		return saw == nil, p.sandbox.Err()
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w; last saw: %w", what, err, saw)
	}
	return nil
}

func (p *play) kubectl(ctx context.Context, stdin []byte, args ...string) error {
	kubeconfig := p.sandbox.Kubeconfig()
	flags := []string{"--kubeconfig", kubeconfig, "--cache-dir", filepath.Join(filepath.Dir(kubeconfig), "kubectl-cache")}
	cmd := exec.CommandContext(ctx, p.sandbox.Kubectl(), append(flags, args...)...)
	cmd.Stdin = bytes.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	p.Lines("  ", string(output))
	if err != nil {
		return fmt.Errorf("kubectl %s: %w", strings.Join(args, " "), err)
	}
	return nil
}

// run shows a kubectl command and its output.
func (p *play) run(ctx context.Context, args ...string) error {
	p.Heading("$ kubectl %s", strings.Join(args, " "))
	return p.kubectl(ctx, nil, args...)
}

func (p *play) apply(ctx context.Context, file string) error {
	manifests, err := examples.Plan.ReadFile("plan/" + file)
	if err != nil {
		return err
	}
	p.Heading("$ kubectl apply -f examples/plan/%s", file)
	return p.kubectl(ctx, manifests, "apply", "-f", "-")
}
