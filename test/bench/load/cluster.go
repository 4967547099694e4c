package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/bench/rig"
	"github.com/podtide/podtide/test/scene"
)

var (
	measured = []string{sandbox.Controllers, sandbox.Webhook, sandbox.Placement}
	inBurst  = labels.Set{"burst": "true"}
)

// cluster has no controller manager: the benchmark creates the pods, and acts as the kubelets.
type cluster struct {
	*rig.Cluster
	// nodes are the names of those registered so far.
	nodes []string
	used  map[string]usage
}

func measureCluster(ctx context.Context) error {
	cached := cache.Options{ByObject: map[client.Object]cache.ByObject{&corev1.Pod{}: {Label: inBurst.AsSelector()}}}
	return rig.With(ctx, sandbox.Options{Podtide: *podtide, Clock: scene.Now}, cached, func(started *rig.Cluster) error {
		c := &cluster{Cluster: started, used: map[string]usage{}}
		if err := errors.Join(c.stop(sandbox.ControllerManager, sandbox.DefaultScheduler, sandbox.PackingScheduler), c.fill(ctx)); err != nil {
			return fmt.Errorf("fill the cluster: %w", err)
		}
		fmt.Println("| Pods | Phase | Process | MiB at the end | Peak so far | CPU-seconds | Requests | Seconds | Load average |")
		fmt.Println("|---|---|---|---|---|---|---|---|---|")
		for _, phase := range []struct {
			name string
			run  func(context.Context) error
		}{{"Start", c.startUp}, {"Idle", c.idle}, {"Burst", c.burst}} {
			began := time.Now()
			if err := phase.run(ctx); err != nil {
				return fmt.Errorf("%s: %w", phase.name, err)
			}
			if err := c.report(phase.name, time.Since(began)); err != nil {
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
	group.Spec.ScaleDown.EmptyAfter = scene.Duration("1h")
	if err := c.CreateAll(ctx, group, newSchedule()); err != nil {
		return err
	}
	err := c.Await(ctx, func() (string, error) {
		ready, err := c.registerNodes(ctx)
		if ready < *nodes {
			return "the nodes", err
		}
		return "", err
	})
	if err = errors.Join(err, c.stop(measured...), c.patch(ctx, group, `{"spec": {"minSize": 0}}`)); err != nil {
		return err
	}
	pods := *nodes * podsPerNode
	if err := c.createWorkloads(ctx, 0, pods); err != nil {
		return err
	}
	err = rig.Each(ctx, pods, func(i int) error {
		pod := boundPod(i, c.nodes)
		if err := c.Create(ctx, pod); err != nil {
			return err
		}
		return c.startPod(ctx, pod)
	})
	return errors.Join(err, c.optIn(ctx, 0, pods))
}

// namespacesOf names the namespaces of count pods from number first.
func namespacesOf(first, count int) (names []string) {
	for workload := first / replicas; workload < (first+count)/replicas; workload += workloadsPerNamespace {
		names = append(names, namespaceOf(workload))
	}
	return names
}

func (c *cluster) createWorkloads(ctx context.Context, firstPod, pods int) error {
	for _, name := range namespacesOf(firstPod, pods) {
		if err := c.CreateAll(ctx, newNamespace(name), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "default"}}); err != nil {
			return err
		}
	}
	return rig.Each(ctx, pods/replicas, func(i int) error { return c.Create(ctx, newDeployment(firstPod/replicas+i)) })
}

func (c *cluster) optIn(ctx context.Context, firstPod, pods int) (err error) {
	for _, name := range namespacesOf(firstPod, pods) {
		err = errors.Join(err, c.patch(ctx, newNamespace(name), fmt.Sprintf(`{"metadata": {"labels": {%q: "enabled"}}}`, v1alpha1.LabelInject)))
	}
	return err
}

// startUp ends once Podtide has loaded its caches, made a plan and scanned for unmutated pods.
func (c *cluster) startUp(ctx context.Context) error {
	for _, name := range append([]string{sandbox.PackingScheduler}, measured...) {
		if err := c.Process(name).Start(ctx); err != nil {
			return err
		}
	}
	return c.Await(ctx, func() (string, error) {
		controllers, controllersErr := c.Scrape(sandbox.Controllers)
		webhook, err := c.Scrape(sandbox.Webhook)
		if int(controllers.Sum("podtide_ready_nodes")) < *nodes || !strings.Contains(string(webhook), "podtide_missed_pods{") {
			return "a plan and a scan", errors.Join(controllersErr, err)
		}
		return "", nil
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

// burst adds a quarter more pods, through the webhook and the scheduler. None fits on the existing nodes.
func (c *cluster) burst(ctx context.Context) error {
	first := *nodes * podsPerNode
	count := first / 4
	if err := errors.Join(c.createWorkloads(ctx, first, count), c.optIn(ctx, first, count)); err != nil {
		return err
	}
	created := make(chan error, 1)
	go func() {
		created <- rig.Each(ctx, count, func(i int) error {
			pod := newPod(first + i)
			pod.Labels = labels.Merge(pod.Labels, inBurst)
			if err := c.Create(ctx, pod); err != nil || pod.Spec.SchedulerName == sandbox.PackingScheduler {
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

func (c *cluster) report(phase string, took time.Duration) error {
	for _, name := range measured {
		metrics, scrapeErr := c.Scrape(name)
		peak, err := peakMiB(c.Process(name).PID())
		if err := errors.Join(scrapeErr, err); err != nil {
			return err
		}
		now, before := usage{metrics.Sum("process_cpu_seconds_total"), metrics.Sum("rest_client_requests_total")}, c.used[name]
		c.used[name] = now
		fmt.Printf("| %d | %s | %s | %.0f | %d | %.1f | %.0f | %.0f | %s |\n", *nodes*podsPerNode, phase, name,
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

func (c *cluster) patch(ctx context.Context, object client.Object, patch string) error {
	return c.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(patch)))
}
