package planning

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/podtide/podtide/internal/autoscaling/planner"
	"github.com/podtide/podtide/test/scene"
)

// commonMachines are three sizes of AWS's c6i, m6i and r6i, less what DaemonSets take.
func commonMachines() (machines []machine) {
	for _, s := range []struct{ cpus, pods int64 }{{2, 29}, {4, 58}, {8, 58}} {
		for _, family := range []struct {
			name        string
			gibPerCPU   int64
			pricePerCPU float64
		}{{"c6i", 2, 0.0425}, {"m6i", 4, 0.048}, {"r6i", 8, 0.063}} {
			allocatable := size{1000*s.cpus - 280, 947*family.gibPerCPU*s.cpus - 755 - 11*s.pods, s.pods - 1}
			machines = append(machines, machine{fmt.Sprint(family.name, ".", s.cpus), allocatable, family.pricePerCPU * float64(s.cpus)})
		}
	}
	return machines
}

// services are Deployments of up to nine replicas. A fifth are spread over zones, and a fifth have a host anti-affinity.
func services(random *rand.Rand, pods int) (s *scene.Scene, classes []podClass) {
	s = &scene.Scene{}
	s.Group("all", append(offers(commonMachines()), scene.Zones("a", "b", "c"))...)
	index := map[size]int{}
	for app := 0; len(s.Pods) < pods; app++ {
		cpu, name := []int64{100, 250, 500, 500, 1000, 2000}[random.IntN(6)], fmt.Sprint("app", app)
		requests, replicas := size{cpu, cpu << random.IntN(4), 1}, 1+random.IntN(9)
		rules := [][]scene.PodOption{nil, nil, nil, {scene.Spreads("app="+name, scene.Zone)}, {scene.Avoids("app="+name, scene.Host)}}
		s.App(name, replicas, requests.String(), rules[random.IntN(len(rules))]...)
		if _, seen := index[requests]; !seen {
			index[requests], classes = len(classes), append(classes, podClass{size: requests})
		}
		classes[index[requests]].count += replicas
	}
	return s, classes
}

// servicesOverBound returns how many percent the plans cost over a lower bound that ignores the pods' constraints.
func servicesOverBound(pods int, seeds uint64) (mean, worst float64) {
	for seed := range seeds {
		s, classes := services(rand.New(rand.NewPCG(seed, 0)), pods)
		excess := 100 * (planner.Provision(&s.Snapshot, scene.Now).CostPerHour.After/cuttingStockBound(commonMachines(), classes) - 1)
		mean, worst = mean+excess/float64(seeds), max(worst, excess)
	}
	return mean, worst
}

func BenchmarkServicesCost(b *testing.B) {
	for _, pods := range []int{50, 300, 1000} {
		b.Run(fmt.Sprint("pods=", pods), func(b *testing.B) {
			mean, worst := servicesOverBound(pods, 10)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(mean, "mean-%")
			b.ReportMetric(worst, "worst-%")
		})
	}
}

func TestOrdinaryClustersCostLittleOverTheBound(t *testing.T) {
	if mean, worst := servicesOverBound(300, 3); mean > 4.5 {
		t.Errorf("the plans cost %.1f%% over the bound, and %.1f%% at worst; want at most 4.5%% on average", mean, worst)
	}
}
