// Package rig is the harness of the benchmarks that use a real control plane. It starts a sandbox, waits for conditions and scrapes metrics.
// A wait always has a deadline, and ends as soon as a process dies.
package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/kube/scheme"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/scraper"
)

const (
	pollInterval = time.Second
	timeout      = 30 * time.Minute
)

// Main runs a benchmark until it ends or is interrupted, and exits with 1 if it fails.
func Main(run func(context.Context) error) {
	ctrl.SetLogger(logr.Discard())
	if err := run(ctrl.SetupSignalHandler()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// Cluster is a sandbox with an administrator's client.
type Cluster struct {
	*sandbox.Sandbox
	client.Client
	// Cache makes polling free for the API server.
	Cache cache.Cache
}

// With starts a sandbox, hands it to use, and stops it.
func With(ctx context.Context, options sandbox.Options, cached cache.Options, use func(*Cluster) error) (err error) {
	options.Env = append(options.Env, "AWS_EC2_METADATA_DISABLED=true")
	// Less garbage collection in the control plane leaves more CPU for Podtide, which is what is measured.
	options.ControlPlaneEnv = append(options.ControlPlaneEnv, "GOGC=400")
	// A sandbox that shares its cores can stall for longer than the usual Leases last.
	options.SchedulerLease, options.Args = 2*time.Minute, append(options.Args, "--lease-duration=2m")
	c := &Cluster{}
	if c.Sandbox, err = sandbox.Start(ctx, options); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Stop()) }()
	if c.Client, err = client.New(c.Config(), client.Options{Scheme: scheme.Scheme, FieldOwner: "benchmark"}); err != nil {
		return err
	}
	if !options.Bare {
		if err := c.failClosed(ctx); err != nil {
			return err
		}
	}
	cached.Scheme, cached.DefaultUnsafeDisableDeepCopy, cached.DefaultTransform = scheme.Scheme, new(true), cache.TransformStripManagedFields()
	if c.Cache, err = cache.New(c.Config(), cached); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() { _ = c.Cache.Start(ctx) }()
	if !c.Cache.WaitForCacheSync(ctx) {
		return ctx.Err()
	}
	return use(c)
}

// failClosed keeps a stalled webhook from admitting unmutated pods, which would change what is measured.
func (c *Cluster) failClosed(ctx context.Context) error {
	var configuration admissionv1.MutatingWebhookConfiguration
	if err := c.Get(ctx, client.ObjectKey{Name: v1alpha1.WebhookConfiguration}, &configuration); err != nil {
		return err
	}
	for i := range configuration.Webhooks {
		configuration.Webhooks[i].FailurePolicy, configuration.Webhooks[i].TimeoutSeconds = new(admissionv1.Fail), new(int32(30))
	}
	return c.Update(ctx, &configuration)
}

// Await polls until check returns nothing to wait for.
func (c *Cluster) Await(ctx context.Context, check func() (waitingFor string, err error)) error {
	for deadline := time.Now().Add(timeout); ; time.Sleep(pollInterval) {
		waitingFor, err := check()
		if err := errors.Join(err, c.Err(), ctx.Err()); err != nil || waitingFor == "" {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("waited %s for %s", timeout, waitingFor)
		}
	}
}

// Each calls do for 0 to count-1, a few at a time, and stops at the first failure.
func Each(ctx context.Context, count int, do func(i int) error) error {
	running, failed := errgroup.WithContext(ctx)
	running.SetLimit(8)
	for i := 0; i < count && failed.Err() == nil; i++ {
		running.Go(func() error { return do(i) })
	}
	return errors.Join(running.Wait(), ctx.Err())
}

// CreateAll creates the objects in order.
func (c *Cluster) CreateAll(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := c.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

// MergePatch applies a JSON merge patch, written as a format and its arguments.
func (c *Cluster) MergePatch(ctx context.Context, object client.Object, format string, args ...any) error {
	return c.Patch(ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))
}

// Scrape reads the metrics of one of Podtide's processes.
func (c *Cluster) Scrape(ctx context.Context, process string) (scraper.Metrics, error) {
	return scraper.Scrape(ctx, c.Process(process).MetricsURL())
}

// LoadAverage returns the host's one-minute load average, which is needed to interpret any wall-clock figure.
func LoadAverage() string {
	text, err := os.ReadFile("/proc/loadavg")
	if err != nil {
		return "unknown"
	}
	average, _, _ := strings.Cut(string(text), " ")
	return average
}
