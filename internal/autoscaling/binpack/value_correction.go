package binpack

import (
	"cmp"
	"math"
	"slices"
)

const maxPasses = 60

// pattern is a load in a part's own terms.
type pattern struct {
	candidate int
	counts    []int
	times     int
}

// refine packs greedily by the items' worth, then corrects each item's worth to what its place
// turned out to cost, and packs again. An item that was left to a wasteful bin is so placed earlier next time.
func (p *part) refine(effort int) []Load {
	worth, alone := p.worthAlone()
	shortlist := p.shortlist(alone)
	var best []Load
	for pass := 0; pass == 0 || (pass < maxPasses && p.steps < effort); pass++ {
		patterns := p.greedy(shortlist, worth, pass > 0)
		loads := make([]Load, len(patterns))
		for i, pattern := range patterns {
			loads[i] = p.load(pattern.candidate, pattern.counts, pattern.times)
		}
		if cmp.Or(cmp.Compare(packed(best), packed(loads)), cmp.Compare(p.problem.cost(loads), p.problem.cost(best))) < 0 {
			best = loads
		}
		p.correct(worth, patterns, max(0.25, 1/float64(pass+1)))
	}
	return best
}

// worthAlone prices each kind as if it had its best bin to itself, and returns those bins.
func (p *part) worthAlone() (worth []float64, bins []int) {
	worth = make([]float64, len(p.kinds))
	counters := make([]int, p.counters)
	for i := range p.kinds {
		best := -1
		for b, c := range p.bins {
			if c.allowed&(1<<i) == 0 {
				continue
			}
			if each := c.price / float64(p.kinds[i].copies(c.room, counters, p.kinds[i].count)); best < 0 || each < worth[i] {
				best, worth[i] = b, each
			}
		}
		if best >= 0 {
			bins = append(bins, best)
		}
	}
	p.steps += len(p.kinds) * len(p.bins)
	return worth, bins
}

// shortlist keeps, of bins with much the same room, the one that gives most for its price.
// Every pattern is later moved to the cheapest of all bins that holds it.
func (p *part) shortlist(required []int) []int {
	const classesPerDoubling = 2
	type class struct {
		allowed kindSet
		room    uint64
		pool    uint64
	}
	best := map[class]int{}
	bargain := make([]float64, len(p.bins))
	for b, c := range p.bins {
		key := class{allowed: c.allowed}
		for _, amount := range c.room {
			scale := math.Log2(float64(amount + 1))
			key.room = key.room*1009 + uint64(scale*classesPerDoubling)
			bargain[b] += scale
		}
		bargain[b] = bargain[b]/float64(len(c.room)) - math.Log2(c.price)
		for i, spend := range p.problem.Bins[c.bin].Spends {
			if p.budgets != nil && spend > 0 {
				key.pool = key.pool*1009 + uint64(i) + 1
			}
		}
		if other, taken := best[key]; !taken || bargain[b] > bargain[other] {
			best[key] = b
		}
	}
	for _, b := range best {
		required = append(required, b)
	}
	slices.Sort(required)
	return slices.Compact(required)
}

// greedy buys the bin whose contents are worth most for its price, as often as it can, until nothing is left.
// A bin's best contents only lose worth as items go, so a bin is filled afresh only when it comes to the top.
func (p *part) greedy(shortlist []int, worth []float64, thorough bool) []pattern {
	type offer struct {
		candidate int
		counts    []int
		yield     float64
	}
	byYield := func(a, b *offer) int {
		return cmp.Or(cmp.Compare(a.yield, b.yield), cmp.Compare(a.candidate, b.candidate))
	}
	left := make([]int, len(p.kinds))
	for i, k := range p.kinds {
		left[i] = k.count
	}
	offers := make([]*offer, len(shortlist))
	for i, b := range shortlist {
		offers[i] = &offer{candidate: b, counts: make([]int, len(p.kinds)), yield: math.Inf(1)}
	}
	budgets := slices.Clone(p.budgets)
	filler := newFiller(p, worth, left, thorough)
	var patterns []pattern
	for len(offers) > 0 {
		top := offers[len(offers)-1]
		offers = offers[:len(offers)-1]
		times := repeats(top.counts, left)
		if times == 0 {
			if value := filler.fill(&p.bins[top.candidate], top.counts); value > 0 {
				top.yield = value / p.bins[top.candidate].price
				at, _ := slices.BinarySearchFunc(offers, top, byYield)
				offers = slices.Insert(offers, at, top)
			}
			continue
		}
		b := p.cheapestFor(top.counts, budgets)
		if b < 0 {
			continue
		}
		spends := p.problem.Bins[p.bins[b].bin].Spends
		times = min(times, affordable(budgets, spends))
		for i := range budgets {
			budgets[i] -= spends[i] * float64(times)
		}
		for i, count := range top.counts {
			left[i] -= count * times
		}
		patterns = append(patterns, pattern{candidate: b, counts: slices.Clone(top.counts), times: times})
		offers = append(offers, top)
	}
	return patterns
}

// repeats is how many times the counts can be taken from what is left.
func repeats(counts, left []int) int {
	times := math.MaxInt
	for i, count := range counts {
		if count > 0 {
			times = min(times, left[i]/count)
		}
	}
	if times == math.MaxInt {
		return 0
	}
	return times
}

func (p *part) correct(worth []float64, patterns []pattern, rate float64) {
	paid, placed := make([]float64, len(worth)), make([]int, len(worth))
	for _, pattern := range patterns {
		value := 0.0
		for i, count := range pattern.counts {
			value += worth[i] * float64(count)
		}
		for i, count := range pattern.counts {
			paid[i] += p.bins[pattern.candidate].price * worth[i] / value * float64(count*pattern.times)
			placed[i] += count * pattern.times
		}
	}
	for i := range worth {
		// What the budgets left out counts as having cost double.
		paid[i] += 2 * worth[i] * float64(p.kinds[i].count-placed[i])
		worth[i] += rate * (paid[i]/float64(p.kinds[i].count) - worth[i])
	}
}
