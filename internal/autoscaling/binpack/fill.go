package binpack

import "math/bits"

// filler is a knapsack heuristic: it fills one bin from the remaining items, for the highest total value.
type filler struct {
	*subproblem
	values    []float64
	remaining []int
	trySwaps  bool
	// counterShare is the share of a bin that each of an item's counter limits stands for.
	counterShare float64
	current      contents
	saved        contents
	scarcity     []float64
}

type contents struct {
	counts   []int
	free     []int64
	counters []int
	value    float64
}

func newFiller(p *subproblem, values []float64, remaining []int, trySwaps bool) *filler {
	dimensions := len(p.kinds[0].size)
	empty := func() contents {
		return contents{counts: make([]int, len(p.kinds)), free: make([]int64, dimensions), counters: make([]int, p.counters)}
	}
	return &filler{subproblem: p, values: values, remaining: remaining, trySwaps: trySwaps, current: empty(), saved: empty(), scarcity: make([]float64, dimensions)}
}

func (c *contents) copyFrom(other *contents) {
	copy(c.counts, other.counts)
	copy(c.free, other.free)
	copy(c.counters, other.counters)
	c.value = other.value
}

// fill writes the bin's contents to counts and returns their total value.
func (f *filler) fill(bin *candidate, counts []int) float64 {
	available := f.empty(bin)
	f.fillGreedily(available)
	if f.trySwaps {
		f.swap(available)
	}
	copy(counts, f.current.counts)
	return f.current.value
}

// improve is fill for a bin that starts with the entries.
func (f *filler) improve(bin *candidate, entries []ItemCount, counts []int) float64 {
	available := f.empty(bin)
	for _, entry := range entries {
		f.add(entry.Item, entry.Count)
	}
	f.fillGreedily(available)
	f.exchange(available)
	if f.trySwaps {
		f.swap(available)
	}
	copy(counts, f.current.counts)
	return f.current.value
}

// exchange replaces one copy of each kind with the most valuable item that fits in its place.
func (f *filler) exchange(available kindSet) {
	for i := range f.kinds {
		if f.current.counts[i] == 0 {
			continue
		}
		f.add(i, -1)
		best := i
		for rest := available; rest != 0; rest &= rest - 1 {
			j := bits.TrailingZeros64(uint64(rest))
			if k := &f.kinds[j]; f.values[j] > f.values[best] && f.current.counts[j] < f.remaining[j] && fits(f.current.free, k.size) && k.allowedByCounters(f.current.counters) > 0 {
				best = j
			}
		}
		f.add(best, 1)
		f.steps += bits.OnesCount64(uint64(available)) / 2
	}
}

// empty starts a new bin, and returns the remaining kinds that it allows.
func (f *filler) empty(bin *candidate) kindSet {
	clear(f.current.counts)
	clear(f.current.counters)
	copy(f.current.free, bin.capacity)
	f.current.value = 0
	var available kindSet
	for i, count := range f.remaining {
		if count > 0 {
			available |= 1 << i
		}
	}
	return available & bin.allowed
}

// fillGreedily keeps adding the kind with the highest value for its share of the free capacity. That favours items which use
// the resource that the bin has most of.
func (f *filler) fillGreedily(open kindSet) {
	for open != 0 {
		for d, free := range f.current.free {
			f.scarcity[d] = 1 / float64(max(free, 1))
		}
		best, bestDensity := -1, 0.0
		f.steps += bits.OnesCount64(uint64(open)) + 4
		for rest := open; rest != 0; rest &= rest - 1 {
			i := bits.TrailingZeros64(uint64(rest))
			share := f.share(i)
			if share < 0 {
				open &^= 1 << i
			} else if density := f.values[i] / (share + f.counterShare*float64(len(f.kinds[i].counterLimits))); best < 0 || density > bestDensity {
				best, bestDensity = i, density
			}
		}
		if best < 0 {
			return
		}
		copies := f.kinds[best].copies(f.current.free, f.current.counters, f.remaining[best]-f.current.counts[best])
		if copies > 0 {
			// Add only about half of what would fit, so that other kinds can still balance the bin.
			f.add(best, max(1, min(copies, int(0.5/f.share(best)))))
		}
		if copies == 0 || f.current.counts[best] == f.remaining[best] {
			open &^= 1 << best
		}
	}
}

// share sums, over all dimensions, the fraction of the free capacity that one copy takes. It is -1 if the copy doesn't fit.
func (f *filler) share(kind int) float64 {
	share := 1e-9
	for d, amount := range f.kinds[kind].size {
		if amount > f.current.free[d] {
			return -1
		}
		share += float64(amount) * f.scarcity[d]
	}
	return share
}

func (f *filler) add(kind, copies int) {
	f.current.counts[kind] += copies
	f.current.value += f.values[kind] * float64(copies)
	f.kinds[kind].addToCounters(f.current.counters, copies)
	for d, amount := range f.kinds[kind].size {
		f.current.free[d] -= amount * int64(copies)
	}
}

// swap tries removing one copy of each kind and refilling with the other kinds, and keeps any improvement.
func (f *filler) swap(available kindSet) {
	for i := range f.kinds {
		if f.current.counts[i] == 0 {
			continue
		}
		f.saved.copyFrom(&f.current)
		f.add(i, -1)
		f.fillGreedily(available &^ (1 << i))
		if f.current.value <= f.saved.value*(1+1e-9) {
			f.current.copyFrom(&f.saved)
		}
	}
}
