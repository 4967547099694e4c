package binpack

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

const maxPasses = 60

// localPattern is a Pattern that uses a subproblem's own indexes for bins and kinds.
type localPattern struct {
	candidate int
	counts    []int
	times     int
}

// solveByValueCorrection packs greedily by item value, moves each value towards what the item really cost in that packing, and
// repeats. An item that ended up in a wasteful bin gains value, so it is placed earlier in the next pass.
// It returns best unless it finds a better packing.
func (p *subproblem) solveByValueCorrection(shortlist []int, values []float64, best []Pattern, maxSteps int) []Pattern {
	remaining := make([]int, len(p.kinds))
	for pass := 0; (pass == 0 && best == nil) || (pass < maxPasses && p.steps < maxSteps); pass++ {
		for i, k := range p.kinds {
			remaining[i] = k.count
		}
		packing := p.greedy(shortlist, values, remaining, pass > 0)
		if patterns := p.toPatterns(packing); cmp.Or(cmp.Compare(packed(best), packed(patterns)), cmp.Compare(p.problem.cost(patterns), p.problem.cost(best))) < 0 {
			best = patterns
		}
		p.correctValues(values, packing, max(0.25, 1/float64(pass+1)))
	}
	return best
}

func (p *subproblem) toPatterns(packing []localPattern) []Pattern {
	patterns := make([]Pattern, len(packing))
	for i, bin := range packing {
		patterns[i] = p.toPattern(bin.candidate, bin.counts, bin.times)
	}
	return patterns
}

// initialValues prices each kind by the bin that holds it most cheaply with no other kind, and returns those bins, or -1 for
// a kind that fits none.
func (p *subproblem) initialValues() (values []float64, bins []int) {
	values = make([]float64, len(p.kinds))
	counters := make([]int, p.counters)
	for i := range p.kinds {
		best := -1
		for b, c := range p.bins {
			if c.allowed&(1<<i) == 0 {
				continue
			}
			if each := c.price / float64(p.kinds[i].copies(c.capacity, counters, p.kinds[i].count)); best < 0 || each < values[i] {
				best, values[i] = b, each
			}
		}
		bins = append(bins, best)
	}
	p.steps += len(p.kinds) * len(p.bins)
	return values, bins
}

// shortlist returns the required bins and, from each class of bins with similar capacity, the one with most capacity for its
// price. The other bins are not lost: each pattern later moves to the cheapest bin that holds it.
func (p *subproblem) shortlist(required []int) []int {
	const classesPerDoubling = 2
	type class struct {
		allowed  kindSet
		capacity uint64
		pool     uint64
	}
	best := map[class]int{}
	capacityPerPrice := make([]float64, len(p.bins))
	for b, c := range p.bins {
		key := class{allowed: c.allowed}
		for _, amount := range c.capacity {
			scale := math.Log2(float64(amount + 1))
			key.capacity = key.capacity*1009 + uint64(scale*classesPerDoubling)
			capacityPerPrice[b] += scale
		}
		capacityPerPrice[b] = capacityPerPrice[b]/float64(len(c.capacity)) - math.Log2(c.price)
		for _, use := range p.problem.Bins[c.bin].Usage {
			if p.limits != nil {
				key.pool = key.pool*1009 + uint64(use.Limit) + 1
			}
		}
		if other, taken := best[key]; !taken || capacityPerPrice[b] > capacityPerPrice[other] {
			best[key] = b
		}
	}
	required = slices.DeleteFunc(slices.Clone(required), func(b int) bool { return b < 0 })
	required = slices.AppendSeq(required, maps.Values(best))
	slices.Sort(required)
	return slices.Compact(required)
}

// greedy repeatedly takes the bin whose contents have the highest value for its price, as many times as it can. A bin's best
// value only falls as items are used up, so a bin is refilled lazily, when it reaches the top of the queue.
func (p *subproblem) greedy(shortlist []int, values []float64, remaining []int, trySwaps bool) []localPattern {
	type filling struct {
		candidate     int
		counts        []int
		valuePerPrice float64
	}
	byValuePerPrice := func(a, b *filling) int {
		return cmp.Or(cmp.Compare(a.valuePerPrice, b.valuePerPrice), cmp.Compare(a.candidate, b.candidate))
	}
	fillings := make([]*filling, len(shortlist))
	for i, b := range shortlist {
		fillings[i] = &filling{candidate: b, counts: make([]int, len(p.kinds)), valuePerPrice: math.Inf(1)}
	}
	limits := slices.Clone(p.limits)
	filler := newFiller(p, values, remaining, trySwaps)
	var packing []localPattern
	for len(fillings) > 0 {
		top := fillings[len(fillings)-1]
		fillings = fillings[:len(fillings)-1]
		times := repeats(top.counts, remaining)
		if times == 0 {
			if value := filler.fill(&p.bins[top.candidate], top.counts); value > 0 {
				top.valuePerPrice = value / p.bins[top.candidate].price
				at, _ := slices.BinarySearchFunc(fillings, top, byValuePerPrice)
				fillings = slices.Insert(fillings, at, top)
			}
			continue
		}
		b := p.cheapestFor(top.counts, limits)
		if b < 0 {
			continue
		}
		usage := p.problem.Bins[p.bins[b].bin].Usage
		times = min(times, usage.times(limits))
		usage.AddTo(limits, -times)
		for i, count := range top.counts {
			remaining[i] -= count * times
		}
		packing = append(packing, localPattern{candidate: b, counts: slices.Clone(top.counts), times: times})
		fillings = append(fillings, top)
	}
	return packing
}

// repeats is how many times the counts can be taken from what is left.
func repeats(counts, remaining []int) int {
	times := math.MaxInt
	for i, count := range counts {
		if count > 0 {
			times = min(times, remaining[i]/count)
		}
	}
	if times == math.MaxInt {
		return 0
	}
	return times
}

func (p *subproblem) correctValues(values []float64, packing []localPattern, rate float64) {
	paid, placed := make([]float64, len(values)), make([]int, len(values))
	for _, bin := range packing {
		value := 0.0
		for i, count := range bin.counts {
			value += values[i] * float64(count)
		}
		for i, count := range bin.counts {
			paid[i] += p.bins[bin.candidate].price * values[i] / value * float64(count*bin.times)
			placed[i] += count * bin.times
		}
	}
	for i := range values {
		// An item that the limits left out counts as having cost double.
		paid[i] += 2 * values[i] * float64(p.kinds[i].count-placed[i])
		values[i] += rate * (paid[i]/float64(p.kinds[i].count) - values[i])
	}
}
