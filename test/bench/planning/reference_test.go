package planning

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

func expand(classes []podClass) (pods []size) {
	for _, s := range classes {
		pods = append(pods, slices.Repeat([]size{s.size}, s.count)...)
	}
	return pods
}

// undominated drops each machine for which another is at least as large and no more expensive.
func undominated(machines []machine) (kept []machine) {
	for _, m := range slices.SortedStableFunc(slices.Values(machines), func(a, b machine) int { return cmp.Compare(a.price, b.price) }) {
		if cheapest(kept, m.allocatable) == nil {
			kept = append(kept, m)
		}
	}
	return kept
}

// optimum tries every partition of the pods. It shares no code with the planner.
func optimum(machines []machine, classes []podClass) float64 {
	pods, machines := expand(classes), undominated(machines)
	sums, alone, best := make([]size, 1<<len(pods)), make([]float64, 1<<len(pods)), make([]float64, 1<<len(pods))
	for set := 1; set < len(best); set++ {
		first := set & -set
		sums[set] = sums[set^first].plus(pods[bits.TrailingZeros(uint(set))], 1)
		if alone[set] = math.Inf(1); !math.IsInf(alone[set^first], 1) {
			if m := cheapest(machines, sums[set]); m != nil {
				alone[set] = m.price
			}
		}
		best[set] = alone[set]
		for rest := set ^ first; rest > 0; rest = (rest - 1) & (set ^ first) {
			best[set] = min(best[set], alone[set^rest]+best[rest])
		}
	}
	return best[len(best)-1]
}

// firstFitDecreasing puts each pod, largest first, on the first node that fits it. A new node is of the machine type
// that costs least per pod of that size. At the end, each node is replaced with the cheapest type that holds its pods.
func firstFitDecreasing(machines []machine, classes []podClass) (cost float64) {
	pods, machines := expand(classes), undominated(machines)
	slices.SortFunc(pods, func(a, b size) int { return cmp.Or(cmp.Compare(b[gpus], a[gpus]), slices.Compare(b[:], a[:])) })
	type node struct{ allocatable, used size }
	var nodes []node
	for _, pod := range pods {
		at := slices.IndexFunc(nodes, func(n node) bool { return n.allocatable.holds(n.used.plus(pod, 1)) })
		if at < 0 {
			each := func(m machine) float64 {
				copies := int64(0)
				for m.allocatable.holds(size{}.plus(pod, copies+1)) {
					copies++
				}
				return m.price / float64(copies)
			}
			at, nodes = len(nodes), append(nodes, node{allocatable: slices.MinFunc(machines, func(a, b machine) int { return cmp.Compare(each(a), each(b)) }).allocatable})
		}
		nodes[at].used = nodes[at].used.plus(pod, 1)
	}
	for _, n := range nodes {
		cost += cheapest(machines, n.used).price
	}
	return cost
}

// cuttingStockBound solves the cutting-stock linear programme by column generation. It returns the dual objective,
// scaled down by the most that any pattern could still gain (Farley's bound), so it is a true lower bound wherever it stops.
func cuttingStockBound(machines []machine, classes []podClass) (bound float64) {
	machines = undominated(machines)
	lp := newMaster(machines, classes)
	var pool []column
	for range 2000 {
		duals := lp.optimise(pool)
		value, mostGain, found := 0.0, 1.0, false
		for i, s := range classes {
			value += duals[i] * float64(s.count)
		}
		for _, m := range machines {
			counts, upper := bestPattern(m, classes, duals)
			mostGain = max(mostGain, upper/m.price)
			if counts != nil {
				pool, found = append(pool, column{counts, m.price}), true
			}
		}
		if bound = max(bound, value/mostGain); !found {
			break
		}
	}
	return bound
}

type column struct {
	counts []float64
	price  float64
}

// master is the revised simplex method for: choose patterns at least cost so that every pod is covered.
type master struct {
	inverse        [][]float64
	prices, levels []float64
}

func newMaster(machines []machine, classes []podClass) *master {
	lp := &master{}
	for i, s := range classes {
		row := make([]float64, len(classes))
		row[i] = 1
		// The small uneven term keeps the method from cycling. The bound is worked out from the true counts.
		level := float64(s.count) + 1e-7*float64(i+1)
		lp.inverse, lp.prices, lp.levels = append(lp.inverse, row), append(lp.prices, cheapest(machines, s.size).price), append(lp.levels, level)
	}
	return lp
}

func (lp *master) optimise(pool []column) (duals []float64) {
	for {
		duals = make([]float64, len(lp.prices))
		for r, row := range lp.inverse {
			for i := range duals {
				duals[i] += lp.prices[r] * row[i]
			}
		}
		entering, gain := column{}, 1e-9
		for i, dual := range duals {
			if -dual > gain {
				entering, gain = column{counts: make([]float64, len(duals))}, -dual
				entering.counts[i] = -1
			}
		}
		for _, c := range pool {
			if g := dot(c.counts, duals) - c.price; g > gain {
				entering, gain = c, g
			}
		}
		if entering.counts == nil {
			for i := range duals {
				duals[i] = max(duals[i], 0)
			}
			return duals
		}
		lp.pivot(entering)
	}
}

func (lp *master) pivot(entering column) {
	direction, leaving := make([]float64, len(lp.levels)), -1
	for r, row := range lp.inverse {
		if direction[r] = dot(row, entering.counts); direction[r] > 1e-9 && (leaving < 0 || lp.levels[r]/direction[r] < lp.levels[leaving]/direction[leaving]) {
			leaving = r
		}
	}
	for i := range lp.inverse[leaving] {
		lp.inverse[leaving][i] /= direction[leaving]
	}
	lp.levels[leaving] /= direction[leaving]
	lp.prices[leaving] = entering.price
	for r, row := range lp.inverse {
		if r == leaving {
			continue
		}
		for i := range row {
			row[i] -= direction[r] * lp.inverse[leaving][i]
		}
		lp.levels[r] -= direction[r] * lp.levels[leaving]
	}
}

func dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

// bestPattern searches by branch and bound for contents worth more than the machine costs. It returns the best
// that it found, or nil, and a limit on what any contents are worth.
func bestPattern(m machine, classes []podClass, duals []float64) (best []float64, upper float64) {
	const tolerance, maxSteps = 1.002, 200_000
	var order []int
	for i, s := range classes {
		if duals[i] > 0 && m.allocatable.holds(s.size) {
			order = append(order, i)
		}
	}
	if len(order) == 0 {
		return nil, 0
	}
	weight := tightestWeighting(m, classes, duals, order)
	density := func(i int) float64 { return duals[i] / weight(classes[i].size) }
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(density(b), density(a)) })

	bestValue, steps, counts := m.price, 0, make([]float64, len(classes))
	var search func(depth int, free size, value float64)
	search = func(depth int, free size, value float64) {
		if value > bestValue*(1+1e-7) {
			bestValue, best = value, slices.Clone(counts)
		}
		for ; depth < len(order); depth++ {
			i := order[depth]
			limit := value + weight(free)*density(i)
			if limit <= bestValue*tolerance {
				return
			}
			if steps++; steps > maxSteps {
				upper = max(upper, limit)
				return
			}
			if free.holds(classes[i].size) && int(counts[i]) < classes[i].count {
				counts[i]++
				search(depth, free.plus(classes[i].size, -1), value+duals[i])
				counts[i]--
			}
		}
	}
	search(0, m.allocatable, 0)
	return best, max(upper, bestValue*tolerance)
}

// tightestWeighting folds the resources into the one measure that limits the machine's worth most.
func tightestWeighting(m machine, classes []podClass, duals []float64, order []int) func(size) float64 {
	const parts = 12
	weighting := func(shares [4]int) func(size) float64 {
		return func(s size) (weight float64) {
			for d, share := range shares {
				weight += (float64(share) + 1e-6) * float64(s[d]) / float64(max(m.allocatable[d], 1))
			}
			return weight
		}
	}
	best, lowest := [4]int{}, math.Inf(1)
	for a := range parts + 1 {
		for b := range parts + 1 - a {
			for c := range parts + 1 - a - b {
				shares := [4]int{a, b, c, parts - a - b - c}
				if shares[gpus] > 0 && m.allocatable[gpus] == 0 {
					continue
				}
				weight, limit := weighting(shares), 0.0
				for _, i := range order {
					limit = max(limit, duals[i]/weight(classes[i].size)*weight(m.allocatable))
				}
				if limit < lowest {
					best, lowest = shares, limit
				}
			}
		}
	}
	return weighting(best)
}
