// Package serve runs Podtide's components in one process. Each has its own manager, and so its own
// leader Lease: however they are spread over Deployments, no component ever has two leaders.
package serve

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/podtide/podtide/api/v1alpha1"
	kubecache "github.com/podtide/podtide/internal/kube/cache"
	"github.com/podtide/podtide/internal/kube/lease"
	"github.com/podtide/podtide/internal/kube/scheme"
	"github.com/podtide/podtide/internal/metrics/promql"
)

const (
	// DefaultLeaseDuration is long because the API server is slowest just when Podtide is busiest.
	// With the usual 10 seconds to renew, the process would lose its Lease and exit then.
	DefaultLeaseDuration = 45 * time.Second
	shortestLease        = 3 * time.Second
)

// Options are the settings of `podtide serve`.
type Options struct {
	Components []string
	// Namespace is Podtide's own.
	Namespace      string
	Policies       string
	WebhookAddress string
	MetricsAddress string
	// PlacementAddress is where the scheduler extender listens.
	PlacementAddress string
	LeaderElect      bool
	// LeaseDuration is how long a component has no leader after its leader has crashed.
	LeaseDuration time.Duration
	// These are described in webhook.Options.
	SigningKeys                          string
	PolicySettings                       []byte
	AllowedKinds                         []string
	PoliciesSecret                       string
	PoliciesInterval, MissedPodsInterval time.Duration
	ReplaceMissedPods                    bool
	// Scalable names the CRDs of further resources that working hours apply to.
	Scalable []string
	// Suspendable and BarePods make further kinds sleep, as their flags describe.
	Suspendable []string
	BarePods    bool
	// Prometheus is the URL of the server that has the use of GPUs.
	Prometheus string
	// ResponderWakeFor is described in hours.Options. ResponderHost is the address that the responder listens on.
	ResponderWakeFor time.Duration
	ResponderHost    string
	// ClusterName, DryRun, NoWarmUp, AutoscalerStatus, PodDeletionCost and ProvisioningRequests are the node controllers' options.
	ClusterName          string
	DryRun               bool
	NoWarmUp             bool
	AutoscalerStatus     bool
	PodDeletionCost      bool
	ProvisioningRequests bool
	// HoursClockOffset shifts the clock that working hours are read from, and no other.
	HoursClockOffset time.Duration
	// HoursClockFile, if set, holds that clock's time instead.
	HoursClockFile string
	// ShutdownDelay is how long to keep serving, while reporting not ready, after a termination signal.
	ShutdownDelay time.Duration
}

// process is what the components share.
type process struct {
	shuttingDown <-chan struct{}
	hoursNow     func() time.Time
	pods         kubecache.SharedPods
}

// component builds one component's manager from the options that all share.
// It may return a check that must pass before the process is ready.
type component func(config *rest.Config, base ctrl.Options, options Options, shared *process) (ctrl.Manager, healthz.Checker, error)

var components = map[string]component{
	"hours":   hoursComponent,
	"nodes":   nodesComponent,
	Placement: placementComponent,
	Responder: responderComponent,
	"webhook": webhookComponent,
}

// DefaultComponents leaves out Placement, which is of use only in the packing scheduler's pod, and Responder, which is optional.
var DefaultComponents = []string{"hours", "nodes", "webhook"}

// Check refuses options that cannot work in any cluster.
func (o Options) Check() error {
	known := strings.Join(slices.Sorted(maps.Keys(components)), ", ")
	if len(o.Components) == 0 {
		return fmt.Errorf("--components is empty; choose from %s", known)
	}
	for _, name := range o.Components {
		if components[name] == nil {
			return fmt.Errorf("--components: there is no component %q; choose from %s", name, known)
		}
	}
	if o.LeaseDuration < shortestLease || o.LeaseDuration%time.Second != 0 {
		return fmt.Errorf("--lease-duration must be whole seconds, and at least %s; write %s", shortestLease, DefaultLeaseDuration)
	}
	if _, err := o.hoursClock(); err != nil {
		return err
	}
	if _, err := promql.New(o.Prometheus); o.Prometheus != "" && err != nil {
		return fmt.Errorf("--prometheus: %w", err)
	}
	if err := checkResponderOptions(o); err != nil {
		return err
	}
	if slices.Contains(o.Components, "webhook") {
		return checkWebhookOptions(o)
	}
	return nil
}

// Run serves until ctx ends or a component fails.
func Run(ctx context.Context, config *rest.Config, options Options) (err error) {
	shared := &process{shuttingDown: ctx.Done()}
	if shared.hoursNow, err = options.hoursClock(); err != nil {
		return err
	}
	ctx, stop := withShutdownDelay(ctx, options.ShutdownDelay)
	defer stop()

	var managers []ctrl.Manager
	var fences []*lease.Fence
	ready := map[string]healthz.Checker{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(options.Components))) {
		fence := lease.NewFence(time.Now)
		manager, check, err := withFence(components[name], fence)(config, baseOptions(name, options), options, shared)
		if err != nil {
			return fmt.Errorf("set up %s: %w", name, err)
		}
		caches := &cachesSynced{}
		if err := manager.Add(caches); err != nil {
			return err
		}
		managers, fences = append(managers, manager), append(fences, fence)
		ready[name+"-caches"] = caches.check
		if check != nil {
			ready[name] = check
		}
	}

	running, ctx := errgroup.WithContext(ctx)
	running.Go(func() error { return serveProbes(ctx, options.MetricsAddress, ready) })
	running.Go(func() error { return shared.pods.Start(ctx) })
	for i, manager := range managers {
		running.Go(func() error { return fences[i].Run(ctx) })
		running.Go(func() error { return manager.Start(ctx) })
	}
	return running.Wait()
}

// withShutdownDelay returns a context that is cancelled delay after ctx is.
func withShutdownDelay(ctx context.Context, delay time.Duration) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(delay, cancel) })
	return later, cancel
}

func baseOptions(name string, options Options) ctrl.Options {
	return ctrl.Options{
		Scheme:                        scheme.Scheme,
		Logger:                        ctrl.Log.WithName(name),
		Client:                        client.Options{FieldOwner: v1alpha1.FieldManager},
		Metrics:                       metricsserver.Options{BindAddress: "0"},
		LeaderElection:                options.LeaderElect && name != Placement && name != Responder,
		LeaderElectionID:              "podtide-" + name,
		LeaderElectionNamespace:       options.Namespace,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 new(options.LeaseDuration),
		// RenewDeadline plus one RetryPeriod is at most the 8/9 of the Lease for which a lease.Fence stays open.
		RenewDeadline: new(options.LeaseDuration * 7 / 9),
		RetryPeriod:   new(min(2*time.Second, options.LeaseDuration/9)),
	}
}

// cachesSynced relies on a manager starting its runnables only once its caches have synced.
type cachesSynced struct{ done atomic.Bool }

func (c *cachesSynced) NeedLeaderElection() bool { return false }

func (c *cachesSynced) Start(context.Context) error {
	c.done.Store(true)
	return nil
}

func (c *cachesSynced) check(*http.Request) error {
	if !c.done.Load() {
		return errors.New("caches are still loading")
	}
	return nil
}
