package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/bench/rig"
	"github.com/podtide/podtide/test/scene"
	"github.com/podtide/podtide/test/scraper"
)

var (
	components = []string{sandbox.Controllers, sandbox.Webhook, sandbox.Placement}
	inBurst    = labels.Set{"burst": "true"}
)

const maxBurst = 5000

// cluster has no controller manager: the benchmark creates the pods, and acts as the kubelets.
type cluster struct {
	*rig.Cluster
	// nodes are the names of those registered so far.
	nodes []string
	dir   string
	// flags turn on the optional features.
	flags        []string
	reservations []io.Closer
	// metricsURLs and used are keyed by the processes that are measured.
	metricsURLs map[string]string
	used        map[string]usage
}

func measureCluster(ctx context.Context, dir string) error {
	cached := cache.Options{ByObject: map[client.Object]cache.ByObject{&corev1.Pod{}: {Label: inBurst.AsSelector()}}}
	// At Kubernetes' limit, the control plane needs more than etcd's default of 2 GiB, and would fill the machine's memory.
	options := sandbox.Options{Podtide: *podtide, Clock: scene.Now, ControlPlaneEnv: []string{"ETCD_QUOTA_BACKEND_BYTES=8589934592", "GOMEMLIMIT=9GiB"}}
	return rig.With(ctx, options, cached, func(started *rig.Cluster) error {
		c := &cluster{Cluster: started, dir: dir, metricsURLs: map[string]string{}, used: map[string]usage{}}
		defer func() {
			for _, reservation := range c.reservations {
				_ = reservation.Close()
			}
		}()
		if err := errors.Join(c.stop(sandbox.ControllerManager, sandbox.DefaultScheduler, sandbox.PackingScheduler), c.fill(ctx)); err != nil {
			return fmt.Errorf("fill the cluster: %w", err)
		}
		if err := c.turnOnFeatures(ctx); err != nil {
			return fmt.Errorf("turn on the optional features: %w", err)
		}
		fmt.Println("| Pods | Phase | Process | MiB at the end | Peak so far | CPU-seconds | Requests | Seconds | Load average |")
		fmt.Println("|---|---|---|---|---|---|---|---|---|")
		for _, phase := range []struct {
			name string
			run  func(context.Context) error
		}{{"Start", c.startUp}, {"Deletion costs", c.awaitDeletionCosts}, {"Idle", c.idle}, {"Burst", c.burst}} {
			began := time.Now()
			if err := phase.run(ctx); err != nil {
				return fmt.Errorf("%s: %w", phase.name, err)
			}
			if err := c.report(ctx, phase.name, time.Since(began)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *cluster) stop(processes ...string) (err error) {
	for _, name := range processes {
		err = errors.Join(err, c.Process(name).Stop())
	}
	return err
}

// fill has Podtide launch the nodes, and then, with Podtide stopped, puts running pods on them.
func (c *cluster) fill(ctx context.Context) error {
	group := newGroup()
	group.Spec.MinSize, group.Spec.Provider.Simulated.NeverRegisters = int32(*nodes), []string{machineType}
	group.Spec.ScaleDown.EmptyAfter, group.Spec.ScaleDown.ReplaceDrifted = scene.Duration("1h"), true
	group.Spec.Machines[0].Devices = gpu
	schedule := newSchedule()
	schedule.Spec.Idle, schedule.Spec.NamespaceSelector = &v1alpha1.Idle{After: "30m"}, scene.Selector("env=dev")
	if err := c.CreateAll(ctx, group, schedule, scene.NewDeviceClass(scene.GPUDriver, scene.GPUDriver)); err != nil {
		return err
	}
	err := c.Await(ctx, func() (string, error) {
		ready, err := c.registerNodes(ctx)
		if ready < *nodes {
			return "the nodes", err
		}
		return "", err
	})
	if err = errors.Join(err, c.stop(components...), c.MergePatch(ctx, group, `{"spec": {"minSize": 0}}`)); err != nil {
		return err
	}
	pods := *nodes * *podsPerNode
	if err := c.createWorkloads(ctx, 0, pods); err != nil {
		return err
	}
	err = rig.Each(ctx, pods, func(i int) error {
		pod := boundPod(i, c.nodes)
		if err := c.createPod(ctx, i, pod); err != nil {
			return err
		}
		return c.startPod(ctx, pod)
	})
	return errors.Join(err, c.optIn(ctx, 0, pods))
}

// startUp ends once Podtide has loaded its caches, made a plan and scanned for unmutated pods.
func (c *cluster) startUp(ctx context.Context) error {
	for _, name := range components {
		if err := c.Restart(ctx, name, c.flags...); err != nil {
			return err
		}
		c.metricsURLs[name] = c.Process(name).MetricsURL()
	}
	if err := errors.Join(c.startResponder(ctx), c.Process(sandbox.PackingScheduler).Start(ctx)); err != nil {
		return err
	}
	return c.Await(ctx, func() (string, error) {
		controllers, controllersErr := c.Scrape(ctx, sandbox.Controllers)
		webhook, err := c.Scrape(ctx, sandbox.Webhook)
		if int(controllers.Sum("podtide_ready_nodes")) < *nodes || webhook["podtide_missed_pods"] == nil {
			return "a plan and a scan", errors.Join(controllersErr, err)
		}
		return "", nil
	})
}

// awaitDeletionCosts keeps the one write to each existing pod out of the later phases.
func (c *cluster) awaitDeletionCosts(ctx context.Context) error {
	return c.Await(ctx, func() (string, error) {
		controllers, err := c.Scrape(ctx, sandbox.Controllers)
		if left := controllers.Sum("workqueue_depth", "name=deletion-cost"); left > 0 {
			return fmt.Sprint("the deletion costs on ", left, " more nodes"), err
		}
		return "", err
	})
}

// idle makes only the writes that kubelets make: each reports its node's status every five minutes.
func (c *cluster) idle(ctx context.Context) error {
	began, reported := time.Now(), 0
	return c.Await(ctx, func() (string, error) {
		for ; reported < int(float64(*nodes)*time.Since(began).Minutes()/5); reported++ {
			if err := c.heartbeat(ctx, c.nodes[reported%*nodes]); err != nil {
				return "", err
			}
		}
		if time.Since(began) < *idleFor {
			return "the end of the idle time", nil
		}
		return "", nil
	})
}

// burst adds a quarter more pods, up to maxBurst, through the webhook and the scheduler. None fits on the existing nodes.
func (c *cluster) burst(ctx context.Context) error {
	first := *nodes * *podsPerNode
	count := min(first/4, maxBurst)
	if err := errors.Join(c.createWorkloads(ctx, first, count), c.optIn(ctx, first, count)); err != nil {
		return err
	}
	created := make(chan error, 1)
	go func() {
		created <- rig.Each(ctx, count, func(i int) error {
			pod := newPod(first + i)
			pod.Labels = labels.Merge(pod.Labels, inBurst)
			if err := c.createPod(ctx, first+i, pod); err != nil || pod.Spec.SchedulerName == sandbox.PackingScheduler {
				return err
			}
			return fmt.Errorf("pod %s was not sent to the packing scheduler", pod.Name)
		})
	}()
	return c.Await(ctx, func() (string, error) {
		select {
		case err := <-created:
			if err != nil {
				return "", err
			}
		default:
		}
		_, registerErr := c.registerNodes(ctx)
		running, err := c.startBoundPods(ctx)
		if running < count {
			return fmt.Sprint(count-running, " more pods to run"), errors.Join(registerErr, err)
		}
		fmt.Fprintf(os.Stderr, "The burst's %d pods run, and took %d new nodes\n", count, len(c.nodes)-*nodes)
		return "", nil
	})
}

// usage is what a process has used since it started.
type usage struct{ cpuSeconds, requests float64 }

func (c *cluster) report(ctx context.Context, phase string, took time.Duration) error {
	for _, name := range slices.Sorted(maps.Keys(c.metricsURLs)) {
		metrics, scrapeErr := scraper.Scrape(ctx, c.metricsURLs[name])
		peak, err := peakMiB(c.Process(name).PID())
		if err := errors.Join(scrapeErr, err); err != nil {
			return err
		}
		now, before := usage{metrics.Sum("process_cpu_seconds_total"), metrics.Sum("rest_client_requests_total")}, c.used[name]
		c.used[name] = now
		fmt.Printf("| %d | %s | %s | %.0f | %d | %.1f | %.0f | %.0f | %s |\n", *nodes**podsPerNode, phase, name,
			metrics.Sum("process_resident_memory_bytes")/(1<<20), peak, now.cpuSeconds-before.cpuSeconds, now.requests-before.requests, took.Seconds(), rig.LoadAverage())
	}
	return nil
}

func peakMiB(pid int) (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	amount, _, _ := strings.Cut(rest, "kB")
	kibibytes, err := strconv.Atoi(strings.TrimSpace(amount))
	return kibibytes >> 10, err
}
