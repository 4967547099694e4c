package planning

import (
	"fmt"
	"runtime"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/internal/autoscaling/planner"
	"github.com/podtide/podtide/test/scene"
)

// BenchmarkGrowth plans for an input and for ten times that input, which should take about ten times as long.
func BenchmarkGrowth(b *testing.B) {
	for _, input := range []struct {
		name  string
		build func(s *scene.Scene, scale int)
	}{{"PodDisruptionBudgets with matchExpressions", manyPDBs}, {"NodeGroups with 50 priorities", manyGroups}, {"pods spread over hosts", manySpreadPods}} {
		b.Run(input.name, func(b *testing.B) {
			var seconds [2]float64
			for i, scale := range []int{1, 10} {
				s := &scene.Scene{}
				input.build(s, scale)
				s.FromFiles = true
				const plans = 5
				runtime.GC()
				before := cpuTime(b)
				for range plans {
					planner.Decide(&s.Snapshot, scene.Now)
				}
				seconds[i] = (cpuTime(b) - before).Seconds() / plans
			}
			b.ReportMetric(seconds[1], "cpu-s")
			b.ReportMetric(seconds[1]/seconds[0], "growth")
		})
	}
}

func manyPDBs(s *scene.Scene, scale int) {
	s.Group("g", scene.Machine("m", "cpu=32 memory=128Gi", 1), scene.Size(0, 1000))
	for i := range 34 * scale {
		s.Node(fmt.Sprint("n", i), "g", "m", "")
	}
	for i := range 340 * scale {
		app := fmt.Sprint("app", i)
		s.App(app, 3, "cpu=1", scene.On(fmt.Sprint("n", i/10)))
		s.Budget(app, 1).Spec.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: "app", Operator: metav1.LabelSelectorOpIn, Values: []string{app, app + "-canary"}},
		}}
	}
}

// manyGroups has too little capacity for its pods, so every group and every priority is tried.
func manyGroups(s *scene.Scene, scale int) {
	for i := range 30 * scale {
		options := []scene.GroupOption{scene.Zones("a", "b", "c"), scene.Size(0, 2)}
		for _, cpus := range []int{2, 4, 8} {
			options = append(options, scene.Machine(fmt.Sprint("m", cpus), fmt.Sprintf("cpu=%d memory=%dGi", cpus, 4*cpus), float64(cpus)))
		}
		s.Group(fmt.Sprint("g", i), options...).Spec.Priority = int32(i % 50)
	}
	for i := range 50 {
		s.App(fmt.Sprint("app", i), 12*scale, "cpu=1", scene.Priority(int32(i)))
	}
}

func manySpreadPods(s *scene.Scene, scale int) {
	s.Group("g", scene.Machine("m", "cpu=8 memory=32Gi", 1), scene.Size(0, 10_000))
	s.App("web", 200*scale, "cpu=250m", scene.Spreads("app=web", scene.Host))
}
