package planner

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/autoscaling/binpack"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// limits is how much more may be launched: under each ClusterLimit, and then under each group's maxSize.
type limits []float64

const (
	limitCPU = iota
	limitMemory
	limitGPUs
	limitCost
	firstGroupLimit
)

var limitNames = [firstGroupLimit]string{"cpu", "memory", "gpus", "costPerHour"}

func (s *simulation) newLimits() limits {
	l := make(limits, firstGroupLimit, firstGroupLimit+len(s.groups))
	for i := range l {
		l[i] = math.Inf(1)
	}
	for _, limit := range s.snapshot.Limits {
		if cpu := limit.Spec.CPU; cpu != nil {
			l[limitCPU] = min(l[limitCPU], cpu.AsApproximateFloat64())
		}
		if memory := limit.Spec.Memory; memory != nil {
			l[limitMemory] = min(l[limitMemory], memory.AsApproximateFloat64())
		}
		if gpus := limit.Spec.GPUs; gpus != nil {
			l[limitGPUs] = min(l[limitGPUs], float64(*gpus))
		}
		if cost := limit.Spec.CostPerHour; cost != nil {
			l[limitCost] = min(l[limitCost], cost.Amount())
		}
	}
	for _, g := range s.groups {
		g.limitIndex = len(l)
		l = append(l, float64(g.Spec.MaxSize))
	}
	// A terminating machine still counts, since the cloud still counts it.
	for _, n := range s.nodes {
		if !n.isGone() {
			usageOf(n.group, n.Status.Allocatable, n.price).AddTo(l, -1)
		}
	}
	return l
}

func usageOf(g *group, allocatable corev1.ResourceList, price float64) binpack.Usage {
	usage := binpack.Usage{
		{Limit: limitCPU, Amount: allocatable.Cpu().AsApproximateFloat64()},
		{Limit: limitMemory, Amount: allocatable.Memory().AsApproximateFloat64()},
		{Limit: limitGPUs, Amount: float64(scheduling.Accelerators(allocatable))},
		{Limit: limitCost, Amount: price},
	}
	if g != nil {
		usage = append(usage, binpack.Use{Limit: g.limitIndex, Amount: 1})
	}
	return slices.DeleteFunc(usage, func(use binpack.Use) bool { return use.Amount <= 0 })
}

func (l limits) allow(o *launchOption) bool { return o.usage.Within(l) }

// whyExceeded names the limit that launching the option would exceed.
func (l limits) whyExceeded(o *launchOption) plan.Reason {
	for i, use := range o.usage {
		if use.Limit < firstGroupLimit && !o.usage[i:i+1].Within(l) {
			return because("cluster-limit", "another machine in group %s would exceed the ClusterLimit on %s", o.group.Name, limitNames[use.Limit])
		}
	}
	return because("max-size", "group %s is at its maxSize of %d", o.group.Name, o.group.Spec.MaxSize)
}

// minPodPriority defaults to -10, as in Cluster Autoscaler. Pods of lower priority only use free capacity.
func (s *simulation) minPodPriority() int32 {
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
