package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/watch"
	"sigs.k8s.io/yaml"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/placement"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/scene"
)

// BenchmarkBinding compares how fast the packing scheduler binds 2,000 pods to 200 nodes, with every pod reserved and with no extender.
func BenchmarkBinding(b *testing.B) {
	without, with := bindingsPerSecond(b, false), bindingsPerSecond(b, true)
	b.ReportMetric(without, "pods/s-without")
	b.ReportMetric(with, "pods/s-with")
	b.ReportMetric(with/without, "ratio")
}

func bindingsPerSecond(b *testing.B, extender bool) float64 {
	const nodes, apps = 200, 10
	ctx := b.Context()
	s, err := sandbox.Start(ctx, sandbox.Options{Dir: b.TempDir(), Podtide: podtide})
	must(b, err)
	defer func() { must(b, errors.Join(s.Err(), s.Stop())) }()
	scheduler, api := s.Process(sandbox.PackingScheduler), kubernetes.NewForConfigOrDie(s.Config()).CoreV1()
	var flags []string
	if !extender {
		flags = append(flags, "--config="+withoutExtender(b, scheduler))
		must(b, s.Process(sandbox.Placement).Stop())
	}
	for _, name := range []string{sandbox.PackingScheduler, sandbox.DefaultScheduler, sandbox.ControllerManager, sandbox.Controllers, sandbox.Webhook} {
		must(b, s.Process(name).Stop())
	}

	var creating errgroup.Group
	creating.SetLimit(16)
	reservations := placement.Reservations{Nodes: make([]placement.NodeReservations, nodes)}
	for n := range nodes {
		reservations.Nodes[n].Node = fmt.Sprint("node-", n)
		creating.Go(func() error {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: reservations.Nodes[n].Node}, Status: corev1.NodeStatus{Allocatable: scene.Resources("cpu=10 pods=110")}}
			_, err := api.Nodes().Create(ctx, node, metav1.CreateOptions{})
			return err
		})
		for app := range apps {
			pod := scene.Pod(fmt.Sprint("app", app), n, "cpu=1", packed, scene.Tolerates(corev1.TaintNodeNotReady))
			pod.UID, pod.OwnerReferences[0].UID = "", "none"
			reservations.Nodes[n].Reservations = append(reservations.Nodes[n].Reservations, placement.Reservation{Workload: placement.WorkloadOf(&pod), Requests: scene.Resources("cpu=1"), Pods: 1})
			creating.Go(func() error {
				_, err := api.Pods(pod.Namespace).Create(ctx, &pod, metav1.CreateOptions{})
				return err
			})
		}
	}
	must(b, creating.Wait())
	reservations.Deadline = time.Now().Add(placement.Lifetime)
	text, _, err := reservations.Encode()
	must(b, err)
	stored := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: placement.ConfigMap}, Data: map[string]string{placement.DataKey: text}}
	stored, err = api.ConfigMaps(v1alpha1.DefaultNamespace).Update(ctx, stored, metav1.UpdateOptions{})
	must(b, err)

	// The API server closes a watch that falls behind, as this one can on a busy machine.
	watching, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	boundPods := cache.NewListWatchFromClient(api.RESTClient(), "pods", metav1.NamespaceDefault, fields.OneTermNotEqualSelector("spec.nodeName", ""))
	bound, err := watch.NewRetryWatcherWithContext(watching, stored.ResourceVersion, boundPods)
	must(b, err)
	defer bound.Stop()
	var restarting errgroup.Group
	restarting.Go(func() error { return s.Restart(ctx, sandbox.PackingScheduler, flags...) })
	var first time.Time
	for count := range nodes * apps {
		if _, open := <-bound.ResultChan(); !open {
			b.Fatalf("only %d pods were bound", count)
		}
		if count == 0 {
			first = time.Now()
		}
	}
	took := time.Since(first)
	must(b, restarting.Wait())
	if extender {
		must(b, same(nodes*apps, int(scrape(b, s.Process(sandbox.Placement)).Sum("podtide_placement_decisions_total", "outcome=reserved"))))
	}
	return nodes * apps / took.Seconds()
}

// withoutExtender copies a running scheduler's configuration, less what the chart leaves out when the extender is off.
func withoutExtender(b *testing.B, scheduler *sandbox.Process) (path string) {
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/cwd/%s.yaml", scheduler.PID(), scheduler.Name()))
	var configuration map[string]any
	must(b, errors.Join(err, yaml.Unmarshal(content, &configuration)))
	delete(configuration, "extenders")
	delete(configuration, "percentageOfNodesToScore")
	content, err = yaml.Marshal(configuration)
	path = filepath.Join(b.TempDir(), "scheduler.yaml")
	must(b, errors.Join(err, os.WriteFile(path, content, 0o600)))
	return path
}
