package planner

import (
	"hash/fnv"
	"strconv"

	"github.com/podtide/podtide/api/v1alpha1"
)

// maxFruitless is how many tight moves may fail to lower the cost before no more are tried on the same workloads.
// No rehearsal is perfect, and this is what makes certain that a cluster which stops changing stops moving.
const maxFruitless = 2

// attempt returns what the group's record would be if it began a tight move now.
func (k *shrinker) attempt(g *group) v1alpha1.Attempts {
	next := v1alpha1.Attempts{Workloads: k.workloads, LowestCost: k.restingCost}
	if last := g.Status.Attempts; last != nil && last.Workloads == next.Workloads && next.LowestCost.Amount() >= last.LowestCost.Amount() {
		next.LowestCost, next.Fruitless = last.LowestCost, last.Fruitless+1
	}
	return next
}

func (k *shrinker) hasGivenUp(g *group) bool { return k.attempt(g).Fruitless > maxFruitless }

// workloadsFingerprint changes when a workload is deployed or scaled, and not when its pods are moved or a Job runs.
func (s *state) workloadsFingerprint() string {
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

// costAtRest leaves out the machines that are coming or going, so that a move under way does not look like one that failed.
func (s *state) costAtRest() v1alpha1.Price {
	cost := 0.0
	for _, n := range s.nodes {
		if n.stage == ready && !n.marks.Removing() {
			cost += n.price
		}
	}
	return v1alpha1.NewPrice(cost)
}
