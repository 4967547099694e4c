package planner_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	kubecache "github.com/podtide/podtide/internal/kube/cache"
	. "github.com/podtide/podtide/test/scene"
)

var randomScenes = flag.Uint64("scenes", 60, "how many random scenes each property is tried on")

func randomScene(seed uint64) *Scene {
	random := rand.New(rand.NewPCG(seed, 0))
	s := &Scene{}
	for g := range 1 + random.IntN(3) {
		options := []GroupOption{abc, Size(int32(random.IntN(2)), int32(2+random.IntN(40)))}
		for m := range 1 + random.IntN(5) {
			cpus := 2 << random.IntN(4)
			options = append(options, Machine(fmt.Sprint("m", m), fmt.Sprintf("cpu=%d memory=%dGi pods=%d", cpus, cpus<<random.IntN(3), 5+random.IntN(30)), float64(cpus)*(1+random.Float64())))
		}
		s.Group(fmt.Sprint("g", g), options...)
	}
	s.DaemonSet("logs", "cpu=100m")
	for a := range 1 + random.IntN(8) {
		app := fmt.Sprint("app", a)
		rules := [][]PodOption{
			nil, nil,
			{Avoids("app="+app, Host)},
			{Spreads("app="+app, Zone)},
			{Spreads("app="+app, Host)},
			{HostPort("", 80)},
			{Selects(Zone + "=b")},
			{Mounts("scratch", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})},
		}
		s.App(app, 1+random.IntN(12), fmt.Sprintf("cpu=%dm memory=%dMi", 100*(1+random.IntN(30)), 256*(1+random.IntN(16))), rules[random.IntN(len(rules))]...)
	}
	return s
}

func forRandomScenes(t *testing.T, check func(*testing.T, *Scene)) {
	for seed := range *randomScenes {
		if !t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { check(t, randomScene(seed)) }) {
			return
		}
	}
}

// request records the plan's launches as the controller would.
func request(s *Scene, plan plan.Plan) {
	for _, launch := range plan.Launch {
		s.Request(fmt.Sprint("n", len(s.Requests)), launch.Group, launch.Machine, launch.Zone).Spec.Pods = launch.Pods
	}
}

// run boots every requested machine and binds its pods.
func run(s *Scene) {
	for r := range s.Requests {
		node := s.Register(&s.Requests[r])
		for i := range s.Pods {
			if slices.Contains(s.Requests[r].Spec.Pods, "default/"+s.Pods[i].Name) {
				On(node.Name)(s.Pods[i])
			}
		}
	}
}

// runAndScaleIn runs the plan, and then deletes some pods so that there is something to consolidate.
func runAndScaleIn(s *Scene) {
	request(s, provision(s))
	run(s)
	s.Pods = slices.DeleteFunc(s.Pods, func(pod *corev1.Pod) bool {
		return pod.Spec.NodeName == "" || strings.ContainsAny(pod.Name[5:], "0357")
	})
}

func TestEveryPlanKeepsEveryRule(t *testing.T) {
	forRandomScenes(t, func(t *testing.T, s *Scene) {
		plan := provision(s)
		byKey := map[string]*corev1.Pod{}
		for i := range s.Pods {
			byKey["default/"+s.Pods[i].Name] = s.Pods[i]
		}
		inGroup := map[string]int32{}
		for _, launch := range plan.Launch {
			inGroup[launch.Group]++
			var pods []*corev1.Pod
			for _, key := range launch.Pods {
				pods = append(pods, byKey[key])
				delete(byKey, key)
			}
			checkNode(t, launch, pods)
		}
		for _, unschedulable := range plan.Unschedulable {
			delete(byKey, unschedulable.Pod)
		}
		if len(byKey) > 0 {
			t.Errorf("%d pods are neither placed nor reported as unschedulable", len(byKey))
		}
		for _, group := range s.Groups {
			if n := inGroup[group.Name]; n < group.Spec.MinSize || n > group.Spec.MaxSize {
				t.Errorf("group %s gets %d machines; its sizes are %d to %d", group.Name, n, group.Spec.MinSize, group.Spec.MaxSize)
			}
		}
	})
}

// checkNode checks the scheduling constraints independently of the planner's code.
func checkNode(t *testing.T, launch plan.Launch, pods []*corev1.Pod) {
	cpu, memory, exclusive := int64(100), int64(0), map[string]int{}
	for _, pod := range pods {
		container := pod.Spec.Containers[0]
		cpu, memory = cpu+container.Resources.Requests.Cpu().MilliValue(), memory+container.Resources.Requests.Memory().Value()
		if len(container.Ports) > 0 {
			exclusive["port"]++
		}
		if pod.Spec.Affinity != nil {
			exclusive[pod.Labels["app"]]++
		}
		if zone := pod.Spec.NodeSelector[Zone]; zone != "" && zone != launch.Zone {
			t.Errorf("%s is in zone %s", pod.Name, launch.Zone)
		}
	}
	if allocatable := launch.Allocatable; cpu > allocatable.Cpu().MilliValue() || memory > allocatable.Memory().Value() || int64(len(pods)) >= allocatable.Pods().Value() {
		t.Errorf("%v overfill %s", launch.Pods, launch.Machine)
	}
	for what, count := range exclusive {
		if count > 1 {
			t.Errorf("%v share a node in spite of %s", launch.Pods, what)
		}
	}
}

func TestNothingIsLaunchedTwice(t *testing.T) {
	forRandomScenes(t, func(t *testing.T, s *Scene) {
		request(s, provision(s))
		if again := provision(s); len(again.Launch) > 0 {
			t.Errorf("launched again: %+v", again.Launch)
		}
	})
}

func TestConsolidationNeverCostsMoreOrBreaksMinSize(t *testing.T) {
	forRandomScenes(t, func(t *testing.T, s *Scene) {
		runAndScaleIn(s)
		plan := decideWithoutWaiting(s)
		if len(plan.Remove) > 0 && plan.CostPerHour.After >= plan.CostPerHour.Before {
			t.Errorf("removes %+v for a cost of %+v", plan.Remove, plan.CostPerHour)
		}
		if verdicts := len(plan.Remove) + len(plan.Keep); verdicts != len(s.Nodes) {
			t.Errorf("%d decisions for %d nodes", verdicts, len(s.Nodes))
		}
		left := map[string]int{}
		for _, launch := range plan.Launch {
			left[launch.Group]++
		}
		for _, removal := range plan.Remove {
			left[removal.Group]--
			if slices.ContainsFunc(s.Pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == removal.Node && len(pod.Spec.Volumes) > 0 }) {
				t.Errorf("node %s is removed with scratch data on it", removal.Node)
			}
		}
		for _, g := range plan.Groups {
			if n := g.Machines + left[g.Group.Name]; n < int(g.Group.Spec.MinSize) {
				t.Errorf("group %s is left with %d machines", g.Group.Name, n)
			}
		}
	})
}

// The controller plans from a cache: in any order, trimmed, and shared with other readers.
func TestAPlanDependsOnNeitherOrderNorTrimmingAndChangesNothing(t *testing.T) {
	for seed := range *randomScenes / 5 {
		build := func() *Scene {
			s := randomScene(seed)
			request(s, provision(s))
			run(s)
			s.Pods = s.Pods[:len(s.Pods)*2/3]
			s.App("late", 5, "cpu=700m")
			s.FromFiles = true
			return s
		}
		s, cached := build(), build()
		want := outcomeOf(decide(s))
		if diff := cmp.Diff(cached.Snapshot, s.Snapshot); diff != "" {
			t.Fatalf("seed %d: planning changed the snapshot:\n%s", seed, diff)
		}
		slices.Reverse(cached.Pods)
		slices.Reverse(cached.Nodes)
		slices.Reverse(cached.Requests)
		slices.Reverse(cached.Groups)
		transform := kubecache.Transform()
		for i := range cached.Pods {
			if _, err := transform(cached.Pods[i]); err != nil {
				t.Fatal(err)
			}
		}
		expect(t, want, decide(cached))
	}
}

func applyMarks(s *Scene, p plan.Plan) {
	s.Disruptions = p.Disruptions
	for _, change := range p.Marks {
		change.Marks.WriteTo(change.Node)
	}
}

// Writing a mark triggers the next plan, so marks that kept changing would be written without end.
func TestMarksStopChanging(t *testing.T) {
	check := func(t *testing.T, s *Scene) {
		runAndScaleIn(s)
		for range 10 {
			p := decide(s)
			if len(p.Marks) == 0 {
				return
			}
			applyMarks(s, p)
		}
		t.Errorf("after ten plans, the marks of %d nodes still change", len(decide(s).Marks))
	}
	forRandomScenes(t, check)
	t.Run("when one waiting replacement is safe only after another", func(t *testing.T) { check(t, randomScene(269)) })
}
