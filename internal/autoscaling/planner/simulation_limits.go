package planner

import (
	"math"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/autoscaling/binpack"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// budgets is what may still be bought: the cluster's limits, and then each group's room below its maxSize.
type budgets []float64

const (
	budgetCPU = iota
	budgetMemory
	budgetGPUs
	budgetCost
	firstGroupBudget
)

var limitNames = [firstGroupBudget]string{"cpu", "memory", "gpus", "costPerHour"}

func (s *state) newBudgets() budgets {
	b := make(budgets, firstGroupBudget, firstGroupBudget+len(s.groups))
	for i := range b {
		b[i] = math.Inf(1)
	}
	for _, limit := range s.snapshot.Limits {
		if cpu := limit.Spec.CPU; cpu != nil {
			b[budgetCPU] = min(b[budgetCPU], cpu.AsApproximateFloat64())
		}
		if memory := limit.Spec.Memory; memory != nil {
			b[budgetMemory] = min(b[budgetMemory], memory.AsApproximateFloat64())
		}
		if gpus := limit.Spec.GPUs; gpus != nil {
			b[budgetGPUs] = min(b[budgetGPUs], float64(*gpus))
		}
		if cost := limit.Spec.CostPerHour; cost != nil {
			b[budgetCost] = min(b[budgetCost], cost.Amount())
		}
	}
	for _, g := range s.groups {
		g.budget = len(b)
		b = append(b, float64(g.Spec.MaxSize))
	}
	// A machine that is leaving still counts, since the cloud still counts it.
	for _, n := range s.nodes {
		if !n.isGone() {
			b.add(b.spendsOf(n.group, n.Status.Allocatable, n.price), -1)
		}
	}
	return b
}

func (b budgets) spendsOf(g *group, allocatable corev1.ResourceList, price float64) []float64 {
	spends := make([]float64, len(b))
	spends[budgetCPU] = allocatable.Cpu().AsApproximateFloat64()
	spends[budgetMemory] = allocatable.Memory().AsApproximateFloat64()
	spends[budgetGPUs] = float64(scheduling.Accelerators(allocatable))
	spends[budgetCost] = price
	if g != nil {
		spends[g.budget] = 1
	}
	return spends
}

func (b budgets) add(spends []float64, times float64) {
	for i, spend := range spends {
		b[i] += spend * times
	}
}

func (b budgets) afford(o *offer) bool { return binpack.Within(b, o.spends) }

// refusal names the budget that an offer would pass.
func (b budgets) refusal(o *offer) plan.Reason {
	for i, name := range limitNames {
		if !binpack.Within(b[i:i+1], o.spends[i:]) {
			return because("cluster-limit", "another machine in group %s would exceed the ClusterLimit on %s", o.group.Name, name)
		}
	}
	return because("max-size", "group %s is at its maxSize of %d", o.group.Name, o.group.Spec.MaxSize)
}

// minPodPriority is below the default priority of 0, so that pods meant only to soak up idle room can be set lower still.
func (s *state) minPodPriority() int32 {
	var highest *int32
	for _, limit := range s.snapshot.Limits {
		if p := limit.Spec.MinPodPriority; p != nil && (highest == nil || *p > *highest) {
			highest = p
		}
	}
	if highest == nil {
		return -10
	}
	return *highest
}
