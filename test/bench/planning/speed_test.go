package planning

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	"github.com/podtide/podtide/test/scene"
)

// mixedPods is the workload of Karpenter's scheduling benchmark: 400 machine types of five offerings each,
// and pods in five equal parts with no rule, zone spread, host spread, zone affinity and host anti-affinity.
func mixedPods(pods int) *scene.Scene {
	s := &scene.Scene{}
	options := []scene.GroupOption{scene.Zones("test-zone-1", "test-zone-2", "test-zone-3"), scene.Size(0, int32(pods))}
	for i := 1; i <= 400; i++ {
		allocatable := fmt.Sprintf("cpu=%dm memory=%dMi pods=%d", 1000*i-100, 2048*i-10, 10*i)
		add := scene.Machine(fmt.Sprint("type-", i), allocatable, 0.1*float64(i)+0.1*float64(2*i<<30)/1e9)
		options = append(options, add, add, func(spec *v1alpha1.NodeGroupSpec) {
			spec.Machines[len(spec.Machines)-1].CapacityType = v1alpha1.CapacitySpot
		})
	}
	s.Group("all", options...)
	s.Groups[0].Offerings = slices.DeleteFunc(s.Groups[0].Offerings, func(o offering.Offering) bool {
		return o.CapacityType == v1alpha1.CapacitySpot && o.Zone == "test-zone-3"
	})
	random := rand.New(rand.NewPCG(42, 0))
	label := func(key string) string { return fmt.Sprintf("%s=%c", key, 'a'+random.IntN(7)) }
	for i := range pods {
		requests := fmt.Sprintf("cpu=%dm memory=%dMi", []int{100, 250, 500, 1000, 1500}[random.IntN(5)], []int{100, 256, 512, 1024, 2048, 4096}[random.IntN(6)])
		switch own, ring := scene.Labelled(label("tag")), label("ring"); 5 * i / pods {
		case 0:
			s.App("plain", 1, requests, own)
		case 1:
			s.App("zones", 1, requests, own, scene.Spreads(label("tag"), scene.Zone))
		case 2:
			s.App("hosts", 1, requests, own, scene.Spreads(label("tag"), scene.Host))
		case 3:
			s.App("together", 1, requests, scene.Labelled(ring), scene.Seeks(ring, scene.Zone))
		case 4:
			s.App("apart", 1, requests, scene.Avoids("app=apart", scene.Host))
		}
	}
	return s
}

type measurement struct {
	Seconds, CPUSeconds, Cost float64
	Nodes, Refused            int
}

// measure returns the median of five plans, each made from the snapshot with nothing kept from the last.
func measure(tb testing.TB, s *scene.Scene) (measurement, plan.Plan) {
	var plan plan.Plan
	var seconds, cpuSeconds []float64
	for range 5 {
		runtime.GC()
		started, used := time.Now(), cpuTime(tb)
		plan = planner.Decide(&s.Snapshot, scene.Now)
		seconds, cpuSeconds = append(seconds, time.Since(started).Seconds()), append(cpuSeconds, (cpuTime(tb)-used).Seconds())
	}
	slices.Sort(seconds)
	slices.Sort(cpuSeconds)
	return measurement{Seconds: seconds[2], CPUSeconds: cpuSeconds[2], Cost: plan.CostPerHour.After, Nodes: len(plan.Launch), Refused: len(plan.Unschedulable)}, plan
}

func (m measurement) report(b *testing.B, prefix string) {
	if m.Refused > 0 {
		b.Errorf("%s%d pods are unschedulable", prefix, m.Refused)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(m.Seconds, prefix+"s")
	b.ReportMetric(m.CPUSeconds, prefix+"cpu-s")
	b.ReportMetric(m.Cost, prefix+"cost")
	b.ReportMetric(float64(m.Nodes), prefix+"nodes")
}

func TestALargeBurstPacksAsWellAsASmallOne(t *testing.T) {
	perPod := func(pods int) float64 {
		plan := planner.Provision(&mixedPods(pods).Snapshot, scene.Now)
		if len(plan.Unschedulable) > 0 {
			t.Fatalf("%d of %d pods are unschedulable", len(plan.Unschedulable), pods)
		}
		return plan.CostPerHour.After / float64(pods)
	}
	if small, large := perPod(5_000), perPod(50_000); small > 0.235 || large > 1.03*small {
		t.Errorf("a pod costs %.4f among 5,000 and %.4f among 50,000; want at most 0.235, and at most 3%% more", small, large)
	}
}

func BenchmarkBurst(b *testing.B) {
	small, _ := measure(b, mixedPods(5_000))
	large, _ := measure(b, mixedPods(50_000))
	small.report(b, "5k-")
	large.report(b, "50k-")
	b.ReportMetric(large.CPUSeconds/small.CPUSeconds, "cpu-ratio")
	b.ReportMetric(float64(resourceUsage(b).Maxrss)/1024, "peak-MiB")
}

// BenchmarkBesideKarpenter gives both planners identical pods. $PODTIDE_BENCH_KARPENTER is the program built from ../karpenter.
func BenchmarkBesideKarpenter(b *testing.B) {
	s := mixedPods(5_000)
	pods, err := json.Marshal(s.Pods)
	if err != nil {
		b.Fatal(err)
	}
	peer := exec.CommandContext(b.Context(), os.Getenv("PODTIDE_BENCH_KARPENTER"))
	peer.Stdin, peer.Stderr = bytes.NewReader(pods), os.Stderr
	var theirs measurement
	output, err := peer.Output()
	if err == nil {
		err = json.Unmarshal(output, &theirs)
	}
	if err != nil {
		b.Fatalf("run $PODTIDE_BENCH_KARPENTER, which `make bench` sets: %v", err)
	}
	ours, _ := measure(b, s)
	ours.report(b, "")
	theirs.report(b, "karpenter-")
	b.ReportMetric(theirs.Seconds/ours.Seconds, "times-as-fast")
}

// BenchmarkConsolidation plans a cluster of 1,000 nodes and 30,000 pods of 1,000 apps, among 400 machine types in three zones.
func BenchmarkConsolidation(b *testing.B) {
	machines, classes := catalog(b)
	random := rand.New(rand.NewPCG(7, 0))
	offered, _ := sample(random, machines, classes, 1, false)
	in := cheapest(offered, size{15_000, 56_000, 60})
	for _, c := range []struct {
		name    string
		percent int64
	}{{"full", 97}, {"half-empty", 50}} {
		b.Run(c.name, func(b *testing.B) {
			const nodes, podsEach = 1000, 30
			s := &scene.Scene{}
			s.Group("all", append(offers(offered), scene.Zones("a", "b", "c"))...)
			s.DaemonSet("logs", "cpu=50m memory=64Mi")
			for n := range nodes {
				name := s.Node(fmt.Sprint("n", n), "all", in.name, string(rune('a'+n%3))).Name
				for i := range podsEach {
					app := (n + 33*i) % nodes
					s.App(fmt.Sprint("app", app), 1, appSize(app, in.allocatable, c.percent, podsEach).String(), scene.On(name), appRule(app))
				}
			}
			for app := 0; app < nodes; app += 4 {
				s.Budget(fmt.Sprint("app", app), 1)
			}
			s.FromFiles = true
			m, plan := measure(b, s)
			m.report(b, "")
			b.ReportMetric(float64(len(plan.Remove)), "removed")
		})
	}
}

// appSize varies by app around an equal share of the node.
func appSize(app int, allocatable size, percent, podsEach int64) size {
	vary := int64(80 + 10*(app%5))
	return size{allocatable[0] * percent * vary / (100 * 100 * podsEach), allocatable[1] * percent * (200 - vary) / (100 * 100 * podsEach), 1}
}

func appRule(app int) scene.PodOption {
	selector := fmt.Sprint("app=app", app)
	switch app % 7 {
	case 0:
		return scene.Avoids(selector, scene.Host)
	case 1:
		return scene.Spreads(selector, scene.Zone, func(c *corev1.TopologySpreadConstraint) { c.MaxSkew = 2 })
	}
	return func(*corev1.Pod) {}
}

// BenchmarkBurstInFullCluster makes the plan that a burst repeats: 200 pods are pending beside 1,000 full nodes of 20 pods each.
func BenchmarkBurstInFullCluster(b *testing.B) {
	s := &scene.Scene{}
	s.Group("all", scene.Machine("m", "cpu=10 memory=40Gi", 1), scene.Zones("a", "b", "c"), scene.Size(0, 2000))
	const nodes, replicas = 1000, 10
	for n := range nodes {
		s.Node(fmt.Sprint("n", n), "all", "m", string(rune('a'+n%3)))
	}
	for app := range 2020 {
		for i := range replicas {
			options := []scene.PodOption{appRule(app)}
			if app < 2000 {
				options = append(options, scene.On(fmt.Sprint("n", (app*replicas+i)%nodes)))
			}
			s.App(fmt.Sprint("app", app), 1, "cpu=500m memory=1Gi", options...)
		}
		// The controllers' cache keeps one copy of what replicas have in common.
		own := s.Pods[len(s.Pods)-replicas:]
		for _, pod := range own {
			pod.Labels, pod.Spec.Containers = own[0].Labels, own[0].Spec.Containers
			pod.Spec.Affinity, pod.Spec.TopologySpreadConstraints = own[0].Spec.Affinity, own[0].Spec.TopologySpreadConstraints
		}
	}
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(s.Pods), func(i, j int) { s.Pods[i], s.Pods[j] = s.Pods[j], s.Pods[i] })
	for name, decide := range map[string]func(*plan.Snapshot, time.Time) plan.Plan{"Provision": planner.Provision, "Decide": planner.Decide} {
		b.Run(name, func(b *testing.B) {
			const plans = 10
			before := cpuTime(b)
			for range plans {
				decide(&s.Snapshot, scene.Now)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric((cpuTime(b)-before).Seconds()/plans, "cpu-s")
		})
	}
}
