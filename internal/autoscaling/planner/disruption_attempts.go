package planner

import (
	"hash/fnv"
	"strconv"

	"github.com/podtide/podtide/api/v1alpha1"
)

// maxFailedAttempts is how many tight moves (see risk) may fail to lower the cost before Podtide stops trying until the
// workloads change. The simulation can be wrong about the scheduler, so this guarantees that evictions end in a stable cluster.
const maxFailedAttempts = 2

// nextAttempt returns the group's status.attempts as it would be if a tight move began now.
func (d *disruptor) nextAttempt(g *group) v1alpha1.Attempts {
	next := v1alpha1.Attempts{Workloads: d.workloads, LowestCost: d.steadyCost}
	if last := g.Status.Attempts; last != nil && last.Workloads == next.Workloads && next.LowestCost.Amount() >= last.LowestCost.Amount() {
		next.LowestCost, next.Fruitless = last.LowestCost, last.Fruitless+1
	}
	return next
}

func (d *disruptor) attemptsExhausted(g *group) bool {
	return d.nextAttempt(g).Fruitless > maxFailedAttempts
}

// workloadsFingerprint changes when a workload is deployed or scaled, and not when its pods are moved or a Job runs.
func (s *simulation) workloadsFingerprint() string {
	var sum uint64
	for controller, replicas := range s.replicas {
		if controller.kind != "" && controller.kind != "Job" && controller.kind != "DaemonSet" && controller.kind != "Node" {
			digest := fnv.New64a()
			digest.Write([]byte(controller.namespace + "/" + controller.name))
			sum += digest.Sum64() * uint64(replicas)
		}
	}
	return strconv.FormatUint(sum, 36)
}

// steadyStateCost omits machines that are starting or being removed, so that a replacement in progress doesn't look like a
// failed one.
func (s *simulation) steadyStateCost() v1alpha1.Price {
	cost := 0.0
	for _, n := range s.nodes {
		if n.stage == ready && !n.marks.Removing() {
			cost += n.price
		}
	}
	return v1alpha1.NewPrice(cost)
}
