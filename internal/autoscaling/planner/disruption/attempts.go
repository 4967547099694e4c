package disruption

import (
	"hash/fnv"
	"strconv"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
)

// maxFailedAttempts is how many tight moves (see risk) may fail to lower the cost before Podtide stops trying until the
// workloads change. The simulation can be wrong about the scheduler, so this guarantees that evictions end in a stable cluster.
const maxFailedAttempts = 2

// nextAttempt returns the group's status.attempts as it would be if a tight move began now.
func (d *disruptor) nextAttempt(g *simulation.Group) v1alpha1.Attempts {
	next := v1alpha1.Attempts{Workloads: d.workloads, LowestCost: d.steadyCost}
	if last := g.Status.Attempts; last != nil && last.Workloads == next.Workloads && next.LowestCost.Amount() >= last.LowestCost.Amount() {
		next.LowestCost, next.Fruitless = last.LowestCost, last.Fruitless+1
	}
	return next
}

func (d *disruptor) attemptsExhausted(g *simulation.Group) bool {
	return d.nextAttempt(g).Fruitless > maxFailedAttempts
}

// workloadsFingerprint changes when a workload is deployed or scaled, and not when its pods are moved or a Job runs.
func workloadsFingerprint(s *simulation.Simulation) string {
	var sum uint64
	for controller, replicas := range s.Replicas {
		if controller.Kind != "" && controller.Kind != "Job" && controller.Kind != "DaemonSet" && controller.Kind != "Node" {
			digest := fnv.New64a()
			digest.Write([]byte(controller.Namespace + "/" + controller.Name))
			sum += digest.Sum64() * uint64(replicas)
		}
	}
	return strconv.FormatUint(sum, 36)
}

// steadyStateCost omits machines that are starting or being removed, so that a replacement in progress doesn't look like a
// failed one.
func steadyStateCost(s *simulation.Simulation) v1alpha1.Price {
	cost := 0.0
	for _, n := range s.Nodes {
		if n.Stage == simulation.Ready && !n.Marks.Removing() {
			cost += n.Price
		}
	}
	return v1alpha1.NewPrice(cost)
}
