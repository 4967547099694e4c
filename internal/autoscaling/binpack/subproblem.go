package binpack

import (
	"math"
	"slices"
)

// kindSet has one bit for each of a subproblem's kinds.
type kindSet uint64

// subproblem has at most maxKinds kinds of item, and only the bins that could be useful for them.
type subproblem struct {
	problem Problem
	kinds   []kind
	// bins are in order of price.
	bins     []candidate
	limits   []float64
	counters int
	steps    int
}

type kind struct {
	item          int
	size          []int64
	count         int
	counters      []int
	counterLimits []CounterLimit
}

type candidate struct {
	bin      int
	capacity []int64
	price    float64
	allowed  kindSet
}

func newSubproblem(problem Problem, entries []ItemCount, limits []float64) *subproblem {
	p := &subproblem{problem: problem, limits: limits}
	limited := map[int]int{}
	for _, entry := range entries {
		for _, limit := range problem.Items[entry.Item].CounterLimits {
			if _, known := limited[limit.Counter]; !known {
				limited[limit.Counter] = len(limited)
			}
		}
	}
	p.counters = len(limited)
	for _, entry := range entries {
		item := problem.Items[entry.Item]
		k := kind{item: entry.Item, size: item.Size, count: entry.Count}
		for _, counter := range item.Counters {
			if local, matters := limited[counter]; matters {
				k.counters = append(k.counters, local)
			}
		}
		for _, limit := range item.CounterLimits {
			k.counterLimits = append(k.counterLimits, CounterLimit{Counter: limited[limit.Counter], Others: limit.Others})
		}
		p.kinds = append(p.kinds, k)
	}
	p.findCandidates()
	return p
}

// findCandidates drops dominated bins: those for which another bin costs no more and holds everything that they could.
func (p *subproblem) findCandidates() {
	total := make([]int64, len(p.kinds[0].size))
	for _, k := range p.kinds {
		for d, amount := range k.size {
			total[d] = int64(min(float64(total[d])+float64(amount)*float64(k.count), math.MaxInt64/2))
		}
	}
	capacity := make([]int64, len(total))
	for _, b := range p.problem.byPrice {
		bin := &p.problem.Bins[b]
		if !bin.Usage.Within(p.limits) {
			continue
		}
		c := candidate{bin: b, capacity: capacity, price: p.problem.price(b)}
		for d := range capacity {
			capacity[d] = max(min(bin.Capacity[d], total[d]), 0)
		}
		for i := range p.kinds {
			if p.problem.Items[p.kinds[i].item].Allowed[b] && fits(capacity, p.kinds[i].size) {
				c.allowed |= 1 << i
			}
		}
		if c.allowed != 0 && !p.dominated(c) {
			c.capacity = slices.Clone(capacity)
			p.bins = append(p.bins, c)
		}
	}
	p.steps += len(p.problem.byPrice) * len(p.kinds)
}

func (p *subproblem) dominated(c candidate) bool {
	// Search backwards: the previous bin is often the same machine type in another zone.
	for i := len(p.bins) - 1; i >= 0; i-- {
		other := &p.bins[i]
		if c.allowed&^other.allowed == 0 && fits(other.capacity, c.capacity) &&
			(p.limits == nil || p.problem.Bins[other.bin].Usage.atMost(p.problem.Bins[c.bin].Usage)) {
			return true
		}
	}
	return false
}

func fits(capacity, size []int64) bool {
	for d, amount := range size {
		if amount > capacity[d] {
			return false
		}
	}
	return true
}

// cheapestFor returns the cheapest candidate within the limits that holds all of the counts, or -1.
func (p *subproblem) cheapestFor(counts []int, limits []float64) int {
	used := make([]int64, len(p.kinds[0].size))
	counters := make([]int, p.counters)
	var present kindSet
	for i, count := range counts {
		if count == 0 {
			continue
		}
		k := &p.kinds[i]
		if k.allowedByCounters(counters) < count {
			return -1
		}
		k.addToCounters(counters, count)
		present |= 1 << i
		for d, amount := range k.size {
			used[d] += amount * int64(count)
		}
	}
	for b := range p.bins {
		c := &p.bins[b]
		if present&^c.allowed == 0 && fits(c.capacity, used) && p.problem.Bins[c.bin].Usage.Within(limits) {
			p.steps += b
			return b
		}
	}
	p.steps += len(p.bins)
	return -1
}

// allowedByCounters returns how many more copies the kind's counter limits allow in a bin.
func (k *kind) allowedByCounters(counters []int) int {
	most := math.MaxInt
	for _, limit := range k.counterLimits {
		spare := limit.Others - counters[limit.Counter]
		if spare < 0 {
			return 0
		}
		if slices.Contains(k.counters, limit.Counter) {
			most = min(most, spare+1)
		}
	}
	return most
}

func (k *kind) addToCounters(counters []int, copies int) {
	for _, counter := range k.counters {
		counters[counter] += copies
	}
}

// copies is how many of the kind could be added to a bin, up to most.
func (k *kind) copies(capacity []int64, counters []int, most int) int {
	most = min(most, k.allowedByCounters(counters))
	for d, amount := range k.size {
		if amount > 0 {
			most = int(min(int64(most), capacity[d]/amount))
		}
	}
	return most
}

func (p *subproblem) toPattern(candidate int, counts []int, times int) Pattern {
	pattern := Pattern{Bin: p.bins[candidate].bin, Times: times}
	for i, count := range counts {
		if count > 0 {
			pattern.Items = append(pattern.Items, ItemCount{Item: p.kinds[i].item, Count: count})
		}
	}
	return pattern
}

func (p *subproblem) solve(maxSteps int) []Pattern {
	if len(p.bins) == 0 {
		return nil
	}
	if patterns, solved := p.solveExactly(min(maxSplitsSolve, float64(p.problem.MaxSteps/10))); solved && p.problem.usageOf(patterns).Within(p.limits) {
		return patterns
	}
	values, aloneIn := p.initialValues()
	var best []Pattern
	if p.limits == nil && maxSteps >= minStepsPerCell*len(p.kinds)*len(p.kinds) {
		best = p.toPatterns(p.solveByColumnGeneration(aloneIn, maxSteps))
		// Value correction can still win, mostly where there are so few bins that rounding to whole ones loses much.
		const fewBins = 12
		if binsIn(best) > fewBins {
			maxSteps /= 4
		}
	}
	return p.solveByValueCorrection(p.shortlist(aloneIn), values, best, maxSteps)
}
