package simulation

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/autoscaling/binpack"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// Limits is how much more may be launched: under each ClusterLimit, and then under each group's maxSize.
type Limits []float64

const (
	limitCPU = iota
	limitMemory
	limitGPUs
	limitCost
	firstGroupLimit
)

var limitNames = [firstGroupLimit]string{"cpu", "memory", "gpus", "costPerHour"}

func (s *Simulation) newLimits() Limits {
	l := make(Limits, firstGroupLimit, firstGroupLimit+len(s.Groups))
	for i := range l {
		l[i] = math.Inf(1)
	}
	for _, limit := range s.Snapshot.Limits {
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
	for _, g := range s.Groups {
		g.LimitIndex = len(l)
		l = append(l, float64(g.Spec.MaxSize))
	}
	// A terminating machine still counts, since the cloud still counts it.
	for _, n := range s.Nodes {
		if !n.IsGone() {
			usageOf(n.Group, n.Status.Allocatable, n.Price).AddTo(l, -1)
		}
	}
	return l
}

func usageOf(g *Group, allocatable corev1.ResourceList, price float64) binpack.Usage {
	usage := binpack.Usage{
		{Limit: limitCPU, Amount: allocatable.Cpu().AsApproximateFloat64()},
		{Limit: limitMemory, Amount: allocatable.Memory().AsApproximateFloat64()},
		{Limit: limitGPUs, Amount: float64(scheduling.Accelerators(allocatable))},
		{Limit: limitCost, Amount: price},
	}
	if g != nil {
		usage = append(usage, binpack.Use{Limit: g.LimitIndex, Amount: 1})
	}
	return slices.DeleteFunc(usage, func(use binpack.Use) bool { return use.Amount <= 0 })
}

// Allow reports whether one more machine of the option stays within the limits.
func (l Limits) Allow(o *LaunchOption) bool { return o.Usage.Within(l) }

// WhyExceeded names the limit that launching the option would exceed.
func (l Limits) WhyExceeded(o *LaunchOption) plan.Reason {
	for i, use := range o.Usage {
		if use.Limit < firstGroupLimit && !o.Usage[i:i+1].Within(l) {
			return plan.Because("cluster-limit", "another machine in group %s would exceed the ClusterLimit on %s", o.Group.Name, limitNames[use.Limit])
		}
	}
	return plan.Because("max-size", "group %s is at its maxSize of %d", o.Group.Name, o.Group.Spec.MaxSize)
}

// MinPodPriority defaults to -10, as in Cluster Autoscaler. Pods of lower priority only use free capacity.
func (s *Simulation) MinPodPriority() int32 {
	var highest *int32
	for _, limit := range s.Snapshot.Limits {
		if p := limit.Spec.MinPodPriority; p != nil && (highest == nil || *p > *highest) {
			highest = p
		}
	}
	if highest == nil {
		return -10
	}
	return *highest
}
