package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
)

// GOGC holds the chart's setting for each of Podtide's ServiceAccounts, so that benchmarks measure what an install runs.
var GOGC = map[string]string{Webhook: "GOGC=400", Controllers: "GOGC=25", PackingScheduler: "GOGC=100"}

// podtideProcesses splits the components as an install does.
func (s *Sandbox) podtideProcesses() []processBuilder {
	process := func(name, account, components string) processBuilder {
		return func(ctx context.Context) (*Process, error) { return s.podtide(ctx, name, account, components) }
	}
	builders := []processBuilder{process(Controllers, Controllers, "hours,nodes"), process(Webhook, Webhook, "webhook"), process(Placement, PackingScheduler, "placement")}
	if s.options.TwoReplicas {
		builders = append(builders, process(SecondControllers, Controllers, "hours,nodes"))
	}
	return builders
}

// podtide describes a `podtide serve` process that runs as a ServiceAccount.
func (s *Sandbox) podtide(ctx context.Context, name, account, components string) (*Process, error) {
	kubeconfig, err := s.accountKubeconfig(ctx, account)
	if err != nil {
		return nil, err
	}
	args := []string{
		"serve", "--components=" + components,
		"--kubeconfig=" + kubeconfig, "--namespace=" + v1alpha1.DefaultNamespace,
		"--metrics-address=" + s.ports.address(name), "--webhook-address=" + s.ports.address(admissionPort),
		"--placement-address=" + s.ports.address(extenderPort),
	}
	if s.options.Policies != "" {
		// Poll often, so that an edit to a policy takes effect at once.
		args = append(args, "--policies="+s.options.Policies, "--policies-interval=1s")
	}
	server := s.ports.url("http", name)
	return &Process{
		name:         name,
		metricsURL:   server + "/metrics",
		exitsCleanly: true,
		command: func() *exec.Cmd {
			cmd := exec.Command(s.options.Podtide, slices.Concat(args, s.options.Args, s.clock.flags())...)
			cmd.Env = slices.Concat([]string{GOGC[account]}, cmd.Environ(), s.options.Env)
			return cmd
		},
		ready: func(ctx context.Context, _ time.Time) error {
			if err := s.Probe(ctx, server+"/readyz"); err != nil || name != Webhook {
				return err
			}
			return s.webhookTrusted(ctx)
		},
	}, nil
}

// webhookTrusted returns nil once the API server can call the webhook. Until then pods are admitted unmutated.
func (s *Sandbox) webhookTrusted(ctx context.Context) error {
	var configuration admissionv1.MutatingWebhookConfiguration
	if err := s.client.Get(ctx, client.ObjectKey{Name: v1alpha1.WebhookConfiguration}, &configuration); err != nil {
		return err
	}
	for _, webhook := range configuration.Webhooks {
		if len(webhook.ClientConfig.CABundle) == 0 {
			return fmt.Errorf("webhook %s has no caBundle", webhook.Name)
		}
	}
	return nil
}

// Restart restarts a process with extra flags, which it keeps through later restarts.
func (s *Sandbox) Restart(ctx context.Context, name string, flags ...string) error {
	process := s.Process(name)
	if err := process.Stop(); err != nil {
		return err
	}
	original := process.command
	process.command = func() *exec.Cmd {
		command := original()
		command.Args = append(command.Args, flags...)
		return command
	}
	return process.Start(ctx)
}

// RestartWebhook restarts the webhook with extra flags.
func (s *Sandbox) RestartWebhook(ctx context.Context, flags ...string) error {
	return s.Restart(ctx, Webhook, flags...)
}

// SetClock restarts Podtide's controllers with the working-hours clock at t. The clock keeps running
// from there, even across later restarts.
func (s *Sandbox) SetClock(ctx context.Context, t time.Time) error {
	controllers := s.Process(Controllers)
	if controllers == nil || s.options.TwoReplicas {
		return errors.New("set the clock: this sandbox does not run one replica of the controllers")
	}
	if err := controllers.Stop(); err != nil {
		return err
	}
	s.clock.set(t)
	return controllers.Start(ctx)
}

// Now is the time on the working-hours clock. Podtide's own clock is behind it by the time that Podtide took to start.
func (s *Sandbox) Now() time.Time { return s.clock.now() }

// hoursClock follows the real clock until it is set.
type hoursClock struct{ setting atomic.Pointer[clockSetting] }

type clockSetting struct{ to, at time.Time }

func (c *hoursClock) set(t time.Time) { c.setting.Store(&clockSetting{to: t, at: time.Now()}) }

func (c *hoursClock) now() time.Time {
	if setting := c.setting.Load(); setting != nil {
		return setting.to.Add(time.Since(setting.at))
	}
	return time.Now()
}

func (c *hoursClock) flags() []string {
	if c.setting.Load() == nil {
		return nil
	}
	return []string{"--hours-clock=" + c.now().UTC().Format(time.RFC3339Nano)}
}
