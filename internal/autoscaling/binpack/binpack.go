// Package binpack solves multi-dimensional bin packing with priced bins: it looks for the cheapest set of bins that holds a set
// of items. It knows nothing of Kubernetes.
//
// Small problems are solved exactly (exact.go). Larger ones are split into subproblems (split.go), packed by column generation
// (column_generation.go) and then improved by local search (local_search.go). Where limits bind or steps are few, a greedy
// packing with sequential value correction (value_correction.go) takes the place of column generation.
//
// Equal items are one kind with a count, so the running time depends on the number of kinds. Work is limited by steps rather
// than time, so the same problem always gets the same answer.
package binpack

import (
	"cmp"
	"slices"
)

// Item is one kind of item, with the number of copies to pack.
type Item struct {
	Size  []int64
	Count int
	// Allowed says, for each bin, whether the item may go in it.
	Allowed []bool
	// Counters lists the per-bin counters that each copy increments.
	Counters      []int
	CounterLimits []CounterLimit
}

// CounterLimit allows an item in a bin only while that bin's counter is at most Others. It can express a conflict between
// items, or a maximum number of copies per bin.
type CounterLimit struct{ Counter, Others int }

// Bin is one kind of bin. Any number of them can be used, within the problem's limits.
type Bin struct {
	Capacity []int64
	Price    float64
	Usage    Usage
}

// Problem is the items to pack, the bins to choose from, and limits on the total Usage of the chosen bins.
type Problem struct {
	Items  []Item
	Bins   []Bin
	Limits []float64
	// MaxSteps is the number of steps after which no further improvement pass starts. A step takes a few nanoseconds.
	MaxSteps int

	// byPrice lists the bins, cheapest first.
	byPrice []int
}

// ItemCount is a number of copies of one item.
type ItemCount struct{ Item, Count int }

// Pattern is one way to fill a bin, and how many bins are filled that way.
type Pattern struct {
	Bin   int
	Items []ItemCount
	Times int
}

// maxKinds is the most kinds of item in one subproblem, whose running time is quadratic in that number.
const maxKinds = 64

// Solve packs as many items as the limits allow, as cheaply as it can. Items that fit no bin are left out.
func Solve(problem Problem) []Pattern {
	narrowed, bins := problem.narrowed()
	patterns := solveWithinLimits(narrowed)
	for i := range patterns {
		patterns[i].Bin = bins[patterns[i].Bin]
	}
	return patterns
}

// narrowed returns the problem with only the bins that some item allows, and only their limits. It also returns those bins'
// original indexes. A cluster may have hundreds of groups, of which the pods can use a few.
func (p Problem) narrowed() (narrowed Problem, bins []int) {
	narrowed.MaxSteps = p.MaxSteps
	limits := map[int]int{}
	for b, bin := range p.Bins {
		if !slices.ContainsFunc(p.Items, func(item Item) bool { return item.Allowed[b] }) {
			continue
		}
		bin.Usage = slices.Clone(bin.Usage)
		for i, use := range bin.Usage {
			if _, known := limits[use.Limit]; !known && p.Limits != nil {
				limits[use.Limit], narrowed.Limits = len(narrowed.Limits), append(narrowed.Limits, p.Limits[use.Limit])
			}
			bin.Usage[i].Limit = limits[use.Limit]
		}
		narrowed.Bins, bins = append(narrowed.Bins, bin), append(bins, b)
	}
	if len(bins) == len(p.Bins) {
		return p, bins
	}
	for _, item := range p.Items {
		allowed := make([]bool, len(bins))
		for i, b := range bins {
			allowed[i] = item.Allowed[b]
		}
		item.Allowed = allowed
		narrowed.Items = append(narrowed.Items, item)
	}
	return narrowed, bins
}

func solveWithinLimits(problem Problem) []Pattern {
	patterns := solveInSubproblems(problem, nil)
	usage := problem.usageOf(patterns)
	if usage.Within(problem.Limits) {
		return patterns
	}
	// The cheapest packing exceeds a limit. Add a penalty for using that limit to each bin's price, at several weights, and
	// keep the packing that holds the most items.
	penalty := make([]float64, len(problem.Limits))
	for _, use := range usage {
		if use.Amount > problem.Limits[use.Limit] {
			penalty[use.Limit] = problem.cost(patterns) / use.Amount
		}
	}
	var best []Pattern
	for _, weight := range []float64{0, 0.25, 2, 1000} {
		penalised := problem
		penalised.Bins = slices.Clone(problem.Bins)
		for b := range penalised.Bins {
			for _, use := range penalised.Bins[b].Usage {
				penalised.Bins[b].Price += weight * penalty[use.Limit] * use.Amount
			}
		}
		patterns := solveInSubproblems(penalised, slices.Clone(problem.Limits))
		if cmp.Or(cmp.Compare(packed(best), packed(patterns)), cmp.Compare(problem.cost(patterns), problem.cost(best))) < 0 {
			best = patterns
		}
	}
	return best
}

// solveInSubproblems solves each subproblem, and then repacks the most wasteful bins across subproblems. It
// subtracts what it uses from limits, unless that is nil.
func solveInSubproblems(problem Problem, limits []float64) []Pattern {
	problem.byPrice = make([]int, len(problem.Bins))
	for b := range problem.byPrice {
		problem.byPrice[b] = b
	}
	slices.SortStableFunc(problem.byPrice, func(a, b int) int { return cmp.Compare(problem.Bins[a].Price, problem.Bins[b].Price) })
	parts := split(problem.Items)
	var patterns []Pattern
	for _, entries := range parts {
		solved := newSubproblem(problem, entries, limits).solve(problem.MaxSteps / len(parts))
		problem.usageOf(solved).AddTo(limits, -1)
		patterns = append(patterns, solved...)
	}
	return localSearch(problem, patterns, limits)
}

// price adds a tiny amount to each bin's price, so that no bin is free and a tie goes to the packing with fewer bins.
func (p Problem) price(bin int) float64 { return p.Bins[bin].Price + 1e-7 }

func (p Problem) cost(patterns []Pattern) float64 {
	cost := 0.0
	for _, pattern := range patterns {
		cost += p.price(pattern.Bin) * float64(pattern.Times)
	}
	return cost
}

func packed(patterns []Pattern) int {
	count := 0
	for _, pattern := range patterns {
		for _, entry := range pattern.Items {
			count += entry.Count * pattern.Times
		}
	}
	return count
}

func binsIn(patterns []Pattern) int {
	count := 0
	for _, pattern := range patterns {
		count += pattern.Times
	}
	return count
}
