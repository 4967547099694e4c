package binpack

import "math/bits"

// filler finds good contents for one bin from what is left.
type filler struct {
	*part
	worth    []float64
	left     []int
	thorough bool
	now      contents
	saved    contents
	scarcity []float64
}

type contents struct {
	counts   []int
	room     []int64
	counters []int
	value    float64
}

func newFiller(p *part, worth []float64, left []int, thorough bool) *filler {
	dimensions := len(p.kinds[0].size)
	empty := func() contents {
		return contents{counts: make([]int, len(p.kinds)), room: make([]int64, dimensions), counters: make([]int, p.counters)}
	}
	return &filler{part: p, worth: worth, left: left, thorough: thorough, now: empty(), saved: empty(), scarcity: make([]float64, dimensions)}
}

func (c *contents) copyFrom(other *contents) {
	copy(c.counts, other.counts)
	copy(c.room, other.room)
	copy(c.counters, other.counters)
	c.value = other.value
}

// fill writes the contents to counts and returns their worth.
func (f *filler) fill(bin *candidate, counts []int) float64 {
	clear(f.now.counts)
	clear(f.now.counters)
	copy(f.now.room, bin.room)
	f.now.value = 0
	var available kindSet
	for i, left := range f.left {
		if left > 0 {
			available |= 1 << i
		}
	}
	available &= bin.allowed
	f.topUp(available)
	if f.thorough {
		f.swap(available)
	}
	copy(counts, f.now.counts)
	return f.now.value
}

// topUp keeps adding the kind that is worth most for its share of the room that remains,
// which steers towards whatever the bin has most of.
func (f *filler) topUp(open kindSet) {
	for open != 0 {
		for d, room := range f.now.room {
			f.scarcity[d] = 1 / float64(max(room, 1))
		}
		best, bestDensity := -1, 0.0
		f.steps += bits.OnesCount64(uint64(open)) + 4
		for rest := open; rest != 0; rest &= rest - 1 {
			i := bits.TrailingZeros64(uint64(rest))
			share := f.share(i)
			if share < 0 {
				open &^= 1 << i
			} else if density := f.worth[i] / share; best < 0 || density > bestDensity {
				best, bestDensity = i, density
			}
		}
		if best < 0 {
			return
		}
		copies := f.kinds[best].copies(f.now.room, f.now.counters, f.left[best]-f.now.counts[best])
		if copies > 0 {
			// Only half of what would fit, so that the mixture can still be corrected.
			f.add(best, max(1, min(copies, int(0.5/f.share(best)))))
		}
		if copies == 0 || f.now.counts[best] == f.left[best] {
			open &^= 1 << best
		}
	}
}

// share is the sum of the fractions of the remaining room that one copy takes, or -1 if it does not fit.
func (f *filler) share(kind int) float64 {
	share := 1e-9
	for d, amount := range f.kinds[kind].size {
		if amount > f.now.room[d] {
			return -1
		}
		share += float64(amount) * f.scarcity[d]
	}
	return share
}

func (f *filler) add(kind, copies int) {
	f.now.counts[kind] += copies
	f.now.value += f.worth[kind] * float64(copies)
	f.kinds[kind].tally(f.now.counters, copies)
	for d, amount := range f.kinds[kind].size {
		f.now.room[d] -= amount * int64(copies)
	}
}

// swap tries taking out one copy of each kind and topping up with the others.
func (f *filler) swap(available kindSet) {
	for i := range f.kinds {
		if f.now.counts[i] == 0 {
			continue
		}
		f.saved.copyFrom(&f.now)
		f.add(i, -1)
		f.topUp(available &^ (1 << i))
		if f.now.value <= f.saved.value*(1+1e-9) {
			f.now.copyFrom(&f.saved)
		}
	}
}
