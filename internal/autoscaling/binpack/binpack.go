// Package binpack chooses the cheapest set of bins that holds a set of items. It knows nothing of
// Kubernetes. It works on kinds and counts, so its time depends on the number of kinds and not of items,
// and its effort is counted in steps, so the same problem always gets the same answer.
package binpack

import (
	"cmp"
	"math"
	"slices"
)

// Item is a kind of thing to be packed.
type Item struct {
	Size  []int64
	Count int
	// Allowed says, for each bin, whether the item may go in it.
	Allowed []bool
	// Counters are those that each copy adds one to in its bin.
	Counters []int
	Limits   []Limit
}

// Limit lets an item join a bin only while a counter there is at most Others.
type Limit struct{ Counter, Others int }

// Bin is a kind of container, of which any number can be bought within the budgets.
type Bin struct {
	Room  []int64
	Price float64
	// Spends is what one bin takes from each budget.
	Spends []float64
}

// Problem is what to pack, in what, and within which budgets.
type Problem struct {
	Items   []Item
	Bins    []Bin
	Budgets []float64
	// Effort is the number of steps after which no more refinement is begun. A step takes some nanoseconds.
	Effort int
}

// Take is a number of copies of one item.
type Take struct{ Item, Count int }

// Load is one way to fill a bin, used a number of times.
type Load struct {
	Bin   int
	Takes []Take
	Times int
}

// maxKinds bounds the kinds solved together, because the time for one part grows with the square of its kinds.
const maxKinds = 64

// Solve packs as many items as the budgets allow, as cheaply as it can. Items that fit no bin are left out.
func Solve(problem Problem) []Load {
	loads := solveInParts(problem, nil)
	if Within(problem.Budgets, problem.spending(loads)) {
		return loads
	}
	// A tight budget is a second price. Charging ever more for it turns the answer towards bins that use less of it.
	scarce := problem.spending(loads)
	for i, budget := range problem.Budgets {
		if scarce[i] <= budget {
			scarce[i] = 0
		} else {
			scarce[i] = problem.cost(loads) / scarce[i]
		}
	}
	var best []Load
	for _, weight := range []float64{0, 0.25, 2, 1000} {
		charged := problem
		charged.Bins = slices.Clone(problem.Bins)
		for b := range charged.Bins {
			for i, spend := range charged.Bins[b].Spends {
				charged.Bins[b].Price += weight * scarce[i] * spend
			}
		}
		loads := solveInParts(charged, slices.Clone(problem.Budgets))
		if cmp.Or(cmp.Compare(packed(best), packed(loads)), cmp.Compare(problem.cost(loads), problem.cost(best))) < 0 {
			best = loads
		}
	}
	return best
}

// solveInParts deals the kinds out to parts, so that each gets a like mixture, and then joins the parts' loose ends.
// It uses up budgets, unless that is nil.
func solveInParts(problem Problem, budgets []float64) []Load {
	var kinds []int
	for i, item := range problem.Items {
		if item.Count > 0 {
			kinds = append(kinds, i)
		}
	}
	parts := (len(kinds) + maxKinds - 1) / maxKinds
	var loads []Load
	for part := range parts {
		var takes []Take
		for i := part; i < len(kinds); i += parts {
			takes = append(takes, Take{Item: kinds[i], Count: problem.Items[kinds[i]].Count})
		}
		solved := newPart(problem, takes, budgets).solve(problem.Effort / parts)
		for i, spent := range problem.spending(solved) {
			if budgets != nil {
				budgets[i] -= spent
			}
		}
		loads = append(loads, solved...)
	}
	return polish(problem, loads, budgets)
}

// Within reports whether spends fit in budgets, allowing for rounding.
func Within(budgets, spends []float64) bool {
	for i, budget := range budgets {
		if spends[i] > 0 && spends[i] > budget+1e-9 {
			return false
		}
	}
	return true
}

// affordable is how many bins with those spends the budgets allow.
func affordable(budgets, spends []float64) int {
	times := float64(math.MaxInt32)
	for i, budget := range budgets {
		if spends[i] > 0 {
			times = min(times, (budget+1e-9)/spends[i])
		}
	}
	return max(int(times), 0)
}

func (p Problem) spending(loads []Load) []float64 {
	spent := make([]float64, len(p.Budgets))
	for _, load := range loads {
		for i := range spent {
			spent[i] += p.Bins[load.Bin].Spends[i] * float64(load.Times)
		}
	}
	return spent
}

// price adds a trifle for each bin, so that of two equal plans the one with fewer bins wins, and no bin is free.
func (p Problem) price(bin int) float64 { return p.Bins[bin].Price + 1e-7 }

func (p Problem) cost(loads []Load) float64 {
	cost := 0.0
	for _, load := range loads {
		cost += p.price(load.Bin) * float64(load.Times)
	}
	return cost
}

func packed(loads []Load) int {
	count := 0
	for _, load := range loads {
		for _, take := range load.Takes {
			count += take.Count * load.Times
		}
	}
	return count
}
