package planning

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/podtide/podtide/internal/autoscaling/planner"
	"github.com/podtide/podtide/test/scene"
)

func planned(tb testing.TB, machines []machine, classes []podClass) float64 {
	plan := planner.Provision(&sceneOf(machines, classes).Snapshot, scene.Now)
	if len(plan.Unschedulable) > 0 {
		tb.Fatalf("%d pods are unschedulable: %+v", len(plan.Unschedulable), plan.Unschedulable[0].Reason)
	}
	return plan.CostPerHour.After
}

// The planner is measured against these reference solvers, so they are checked against each other.
func TestTheReferencesAreInOrder(t *testing.T) {
	machines, classes := generatedCatalog()
	for seed := range uint64(10) {
		offered, pods := sample(rand.New(rand.NewPCG(seed, 0)), machines, classes, 9, seed%2 == 1)
		const rounding = 1e-5
		bound, best, plan, baseline := cuttingStockBound(offered, pods), optimum(offered, pods), planned(t, offered, pods), firstFitDecreasing(offered, pods)
		if bound > best || bound < best*0.8 || best > plan+rounding || plan > best+rounding || best > baseline+rounding {
			t.Errorf("seed %d: bound %v, optimum %v, plan %v, first-fit %v; want them in that order, and the plan at the optimum", seed, bound, best, plan, baseline)
		}
	}
}

// BenchmarkCost reports how far above a reference the plans cost, over seeded problems.
func BenchmarkCost(b *testing.B) {
	machines, classes := catalog(b)
	for _, c := range []struct {
		against   string
		reference func([]machine, []podClass) float64
		pods      int
		seeds     uint64
		distinct  bool
	}{
		{"optimum", optimum, 16, 20, false},
		{"optimum-distinct-sizes", optimum, 16, 20, true},
		{"bound", cuttingStockBound, 300, 5, false},
		{"bound", cuttingStockBound, 3000, 5, false},
	} {
		for _, kind := range []string{"cpu", "gpu"} {
			b.Run(fmt.Sprintf("%s/pods=%d/%s", c.against, c.pods, kind), func(b *testing.B) {
				var mean, worst, baseline float64
				for seed := range c.seeds {
					offered, pods := sample(rand.New(rand.NewPCG(seed, 0)), machines, classes, c.pods, kind == "gpu")
					if c.distinct {
						pods = makeDistinct(pods)
					}
					reference := c.reference(offered, pods)
					excess := 100 * (planned(b, offered, pods)/reference - 1)
					mean, worst = mean+excess/float64(c.seeds), max(worst, excess)
					baseline += 100 * (firstFitDecreasing(offered, pods)/reference - 1) / float64(c.seeds)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(mean, "mean-%")
				b.ReportMetric(worst, "worst-%")
				b.ReportMetric(baseline, "first-fit-mean-%")
			})
		}
	}
}

// makeDistinct gives each pod a different size, which makes the problem too large for the planner's exact search.
func makeDistinct(classes []podClass) (distinct []podClass) {
	for i, pod := range expand(classes) {
		distinct = append(distinct, podClass{size: pod.plus(size{1, 1}, -int64(i)), count: 1})
	}
	return distinct
}
