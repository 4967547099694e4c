package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/podtide/podtide/api/v1alpha1"
	podutil "github.com/podtide/podtide/internal/kube/pods"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/scene"
)

var fullSize = flag.Bool("measure", false, "run the measurements at full size")

func sized[T any](quick, full T) T {
	if *fullSize {
		return full
	}
	return quick
}

// These log figures for docs/performance.md. They assert nothing about speed.
func TestMeasureNodePlanning(t *testing.T) {
	t.Parallel()
	c := freshClusterWith(t, patientScheduler)
	t.Run("from unschedulable to launched", func(t *testing.T) { measureReaction(c.in(t).newPool()) })
	t.Run("cost under the real scheduler", func(t *testing.T) { measureRealCost(c.in(t).newPool()) })
}

func measureReaction(p *pool) {
	p.group(smallMachine)
	api := kubernetes.NewForConfigOrDie(p.Config())
	pods, err := api.CoreV1().Pods(p.name).Watch(p.t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	must(p.t, err)
	defer pods.Stop()
	machines, err := api.CoreV1().ConfigMaps(v1alpha1.DefaultNamespace).Watch(p.t.Context(), metav1.ListOptions{ResourceVersion: "0", LabelSelector: v1alpha1.LabelSimulatedGroup + "=" + p.name})
	must(p.t, err)
	defer machines.Stop()

	var waits []time.Duration
	seen := map[string]bool{}
	for i := range sized(2, 21) {
		app := fmt.Sprint("app", i)
		p.deploy(app, 1, "cpu=3")
		firstRevision(p.t, pods, func(pod *corev1.Pod) bool { return pod.Labels["app"] == app && podutil.IsUnschedulable(pod) })
		refused := time.Now()
		firstRevision(p.t, machines, func(machine *corev1.ConfigMap) bool {
			isNew := !seen[machine.Name]
			seen[machine.Name] = true
			return isNew
		})
		waits = append(waits, time.Since(refused))
		p.running(app, 1)
	}
	slices.Sort(waits)
	p.t.Logf("over %d pods: median %s, slowest %s", len(waits), waits[len(waits)/2].Round(time.Millisecond), slices.Max(waits).Round(time.Millisecond))
}

func measureRealCost(p *pool) {
	rc := &randomCluster{pool: p, random: rand.New(rand.NewPCG(1, 0)), replicas: map[string]int{}, scheduler: sandbox.PackingScheduler}
	var machines []scene.GroupOption
	for family, gibPerCPU := range map[string]int{"c": 2, "m": 4, "r": 8} {
		for _, cpus := range []int{2, 4, 8, 16, 32} {
			allocatable := fmt.Sprintf("cpu=%dm memory=%dMi pods=%d", cpus*995-60, cpus*gibPerCPU*940-400, min(15*cpus, 110))
			machines = append(machines, scene.Machine(fmt.Sprint(family, cpus), allocatable, float64(cpus)*(0.032+0.004*float64(gibPerCPU))))
		}
	}
	rc.addGroup("all", machines...)
	for i := range sized(3, 20) {
		requests := fmt.Sprintf("cpu=%dm memory=%dMi", pick(rc, 250, 500, 1000, 2000, 4000), pick(rc, 512, 1024, 2048, 4096, 8192))
		rc.addReplicas(fmt.Sprint("app", i), 1+rc.random.IntN(sized(4, 30)), requests)
	}
	v := rc.check()
	p.t.Logf("%d pods cost %.3f as planned, %.3f once bound (%+.1f%%) and %.3f once consolidated (%+.1f%%)",
		v.placed, v.planned, v.bound, 100*(v.bound/v.planned-1), v.consolidated, 100*(v.consolidated/v.planned-1))
	if !v.firstPlanEnough {
		p.t.Error("the pods needed more machines than were planned")
	}
}
