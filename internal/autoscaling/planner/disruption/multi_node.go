package disruption

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/internal/autoscaling/binpack"
	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// Multi-node consolidation replaces several nodes by several. There are too many sets of nodes to try them all, so it starts
// from the nodes that waste most, and from seeded random sets, and then improves the best set one node at a time.

const (
	// maxBatch is the most nodes that one Disruption replaces, and maxPool is how many it chooses them from.
	maxBatch = 32
	maxPool  = 48
	// maxPackings bounds the time that one plan spends on the search.
	maxPackings = 160
)

// prefixSizes are the numbers of nodes, most wasteful first, that are tried together. One node may be replaced by several.
var prefixSizes = []int{1, 2, 3, 4, 6, 8, 12, 16, 24, maxBatch}

// batchSearch looks for multi-node replacements among nodes that may all be replaced by the same options.
type batchSearch struct {
	*disruptor
	options []*simulation.LaunchOption
	prices  binpack.UnitPrices
	// singly caches the gain of replacing each node by itself. It is negative for a node whose pods fit on no machine.
	singly map[*simulation.Node]float64
}

// batch is a set of nodes, and how much more is gained by replacing them together than one by one.
type batch struct {
	nodes []*simulation.Node
	gain  float64
}

// replaceMultiNode commits multi-node replacements, and returns the nodes that are in none.
func (d *disruptor) replaceMultiNode(nodes []*simulation.Node, options []*simulation.LaunchOption) (rest []*simulation.Node) {
	s := &batchSearch{disruptor: d, options: options, singly: map[*simulation.Node]float64{}}
	ranked := s.rankByWaste(nodes)
	commit := func(b batch) {
		cmd, _ := s.simulate(b.nodes, 0)
		d.isSafe(&cmd)
		cmd.reason = cmd.replacementReason()
		d.commit(cmd)
		clear(s.singly)
	}
	// A set that is waiting goes first, so that it is not abandoned halfway through its wait. That is no part of the search.
	searched, eligible := d.packings, sets.New(nodes...)
	lists.Retry(d.waiting, func(waiting []*simulation.Node) bool {
		waiting = lists.Filter(waiting, func(n *simulation.Node) bool { return eligible.Has(n) && s.canJoin(n) })
		// replaceSingleNode finds a one-for-one replacement again.
		if len(waiting) == 0 || (len(waiting) == 1 && s.singly[waiting[0]] > 0) {
			return true
		}
		b := s.better(batch{}, waiting)
		if b.nodes != nil {
			commit(b)
		}
		return b.nodes != nil
	})
	d.packings = searched
	for d.maySearch() {
		b := s.search(s.pool(ranked))
		if b.nodes == nil {
			break
		}
		commit(b)
	}
	return slices.DeleteFunc(nodes, func(n *simulation.Node) bool { return n.Disrupted })
}

func (d *disruptor) maySearch() bool {
	return d.packings < maxPackings && d.packedPods < cmp.Or(d.Snapshot.MaxPodsToRepack, math.MaxInt)
}

// rankByWaste puts first the nodes that cost most beyond what their pods need, and beyond the cost of evicting them.
func (s *batchSearch) rankByWaste(nodes []*simulation.Node) []*simulation.Node {
	requests, total := map[*simulation.Node]scheduling.Resources{}, make(scheduling.Resources, len(nodes[0].Free))
	evictions := map[*simulation.Node]float64{}
	for _, n := range nodes {
		pods := n.ReschedulablePods()
		requests[n], evictions[n] = requestsOf(pods, len(total)), float64(len(pods))*s.evictionCosts[n.Group]
		total.Add(requests[n], 1)
	}
	bins := make([]binpack.Bin, len(s.options))
	for i, o := range s.options {
		bins[i] = binpack.Bin{Capacity: o.Template.Free, Price: o.PricePerHour}
	}
	s.prices = binpack.NewUnitPrices(bins, total)
	needed := map[*simulation.Node]float64{}
	for _, n := range nodes {
		needed[n] = (s.prices.Worth(requests[n]) + evictions[n]) / n.Price
	}
	return slices.SortedStableFunc(slices.Values(nodes), func(a, b *simulation.Node) int { return cmp.Compare(needed[a], needed[b]) })
}

func requestsOf(pods []*scheduling.Pod, dimensions int) scheduling.Resources {
	sum := make(scheduling.Resources, dimensions)
	for _, pod := range pods {
		sum.Add(pod.Resources.Requests, 1)
	}
	return sum
}

// pool returns the first nodes that can be part of a new batch.
func (s *batchSearch) pool(ranked []*simulation.Node) (pool []*simulation.Node) {
	for _, n := range ranked {
		// While a group grows, its replacements are postponed and its pods keep changing, so the search would be wasted.
		if len(pool) < maxPool && (s.SkipsWaits() || !s.growing[n.Group]) && s.canJoin(n) {
			pool = append(pool, n)
		}
	}
	return pool
}

// canJoin is false for a node whose pods fit on no machine, since it would make every batch fail.
func (s *batchSearch) canJoin(n *simulation.Node) bool {
	if n.Disrupted || neededForPods(n) != nil {
		return false
	}
	if _, known := s.singly[n]; !known {
		defer s.Cluster.Rollback(s.Cluster.Checkpoint())
		s.singly[n] = -1
		if cmd, possible := s.trySingleNode(n, s.options); possible {
			s.singly[n] = s.replacementGain(cmd)
		}
	}
	return s.singly[n] >= 0
}

func (s *batchSearch) search(pool []*simulation.Node) (best batch) {
	tried := map[string]bool{}
	try := func(indexes []int) {
		slices.Sort(indexes)
		if key := fmt.Sprint(indexes); len(indexes) > 0 && len(indexes) <= maxBatch && !tried[key] && s.maySearch() {
			nodes := make([]*simulation.Node, len(indexes))
			for i, index := range indexes {
				nodes[i] = pool[index]
			}
			best, tried[key] = s.better(best, nodes), true
		}
	}
	all := make([]int, len(pool))
	for i := range all {
		all[i] = i
	}
	for _, size := range prefixSizes {
		try(all[:min(size, len(all))])
	}
	// The seed is fixed, so that the same snapshot always gives the same plan.
	random := rand.New(rand.NewPCG(1, 1))
	for i := 0; i < 2*len(pool) && best.nodes == nil; i++ {
		var indexes []int
		for range 2 + random.IntN(7) {
			indexes = append(indexes, min(random.IntN(len(pool)), random.IntN(len(pool))))
		}
		slices.Sort(indexes)
		try(slices.Compact(indexes))
	}
	// Drop each node, least wasteful first, if the others gain as much without it.
	for _, dropped := range slices.Backward(best.nodes) {
		indexes := lists.Filter(all, func(i int) bool { return pool[i] != dropped && slices.Contains(best.nodes, pool[i]) })
		try(indexes)
	}
	return best
}

// better returns the nodes as a batch if that is safe and gains more than the best so far. Otherwise it returns the best.
func (s *batchSearch) better(best batch, nodes []*simulation.Node) batch {
	defer s.Cluster.Rollback(s.Cluster.Checkpoint())
	singly := 0.0
	for _, n := range nodes {
		singly += s.singly[n]
	}
	if cmd, possible := s.simulate(nodes, singly+best.gain); possible {
		if gain := s.replacementGain(cmd) - singly; gain > best.gain+roundingError && s.isSafe(&cmd) {
			return batch{nodes, gain}
		}
	}
	return best
}

// simulate drains the nodes, and packs the pods that fit on no other node onto new machines. It gives up early if the
// command could not gain as much as is wanted.
func (s *batchSearch) simulate(nodes []*simulation.Node, wanted float64) (cmd command, possible bool) {
	cmd.nodes = nodes
	for _, n := range nodes {
		cmd.pods = append(cmd.pods, s.simulateDrain(n)...)
	}
	simulation.SortForPlacement(cmd.pods)
	left := s.reschedule(cmd.pods)
	// Most batches of a well-packed cluster fail even this bound, which saves packing them.
	if len(left) == 0 || s.prices.Worth(requestsOf(left, len(s.prices))) > min(cmd.saving()-leastSaving(nodes), s.gain(cmd)-wanted)+roundingError {
		return cmd, false
	}
	s.packings, s.packedPods = s.packings+1, s.packedPods+len(left)
	cmd.replacements, left = s.provisionReplacements(nodes, left, s.options)
	return cmd, len(left) == 0 && !slices.ContainsFunc(nodes, func(n *simulation.Node) bool { return n.Group.BelowMinSize() })
}
