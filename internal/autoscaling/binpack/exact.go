package binpack

import "math"

// The most splits that the exact search may try, for a whole subproblem and for a pair of bins in the local search.
const (
	maxSplitsSolve  = 600_000
	maxSplitsRepack = 20_000
)

// solveExactly finds the cheapest packing by dynamic programming over all subsets of the items. It ignores the bins' combined
// usage of the limits. It gives up if that would take more than limit splits, or if an item fits in no bin.
func (p *subproblem) solveExactly(limit float64) (patterns []Pattern, solved bool) {
	splits, states := 1.0, 1
	strides := make([]int, len(p.kinds))
	for i, k := range p.kinds {
		if splits *= float64(k.count+1) * float64(k.count+2) / 2; splits > limit {
			return nil, false
		}
		strides[i] = states
		states *= k.count + 1
	}
	p.steps += int(splits)

	// A state is a subset of the items, written in mixed radix.
	bin := make([]int, states)
	cost := make([]float64, states)
	firstBin := make([]int, states)
	counts, taken := make([]int, len(p.kinds)), make([]int, len(p.kinds))
	for state := 1; state < states; state++ {
		p.decodeState(state, counts)
		bin[state], cost[state] = p.cheapestFor(counts, nil), math.Inf(1)
		for subset := nextSubset(0, taken, counts, strides); subset != 0; subset = nextSubset(subset, taken, counts, strides) {
			if bin[subset] < 0 {
				continue
			}
			if total := p.bins[bin[subset]].price + cost[state-subset]; total < cost[state] {
				cost[state], firstBin[state] = total, subset
			}
		}
	}
	if math.IsInf(cost[states-1], 1) {
		return nil, false
	}
	for state := states - 1; state > 0; state -= firstBin[state] {
		p.decodeState(firstBin[state], counts)
		patterns = append(patterns, p.toPattern(bin[firstBin[state]], counts, 1))
	}
	return patterns, true
}

func (p *subproblem) decodeState(state int, counts []int) {
	for i, k := range p.kinds {
		counts[i], state = state%(k.count+1), state/(k.count+1)
	}
}

// nextSubset increments taken, a mixed-radix number whose digits go up to counts. It returns 0 after the last subset.
func nextSubset(subset int, taken, counts, strides []int) int {
	for i := range taken {
		if taken[i] < counts[i] {
			taken[i]++
			return subset + strides[i]
		}
		subset -= taken[i] * strides[i]
		taken[i] = 0
	}
	return 0
}
