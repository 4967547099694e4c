package binpack

import "slices"

// minStepsPerCell is how many steps column generation needs, for each cell of the simplex method's matrix, to beat value
// correction.
const minStepsPerCell = 500

// diver packs by column generation. It solves the linear programme, in which a pattern may be used a fractional number of
// times, fixes the whole bins of that solution, and solves again for the items that remain.
type diver struct {
	*subproblem
	shortlist []int
	// alone holds, for each kind, a column of only that kind. pool holds the other columns.
	alone, pool []column
	remaining   []int
	packing     []localPattern
}

// solveByColumnGeneration ignores the limits. If the steps run out, it packs the remaining items greedily.
func (p *subproblem) solveByColumnGeneration(aloneIn []int, maxSteps int) []localPattern {
	d := &diver{subproblem: p, shortlist: p.shortlist(nil), alone: make([]column, len(p.kinds)), remaining: make([]int, len(p.kinds))}
	noCounters := make([]int, p.counters)
	for i, b := range aloneIn {
		if k := &p.kinds[i]; b >= 0 {
			d.alone[i] = column{entries: []ItemCount{{Item: i, Count: k.copies(p.bins[b].capacity, noCounters, k.count)}}, candidate: b, price: p.bins[b].price}
			d.remaining[i] = k.count
		}
	}
	for slices.Max(d.remaining) > 0 {
		// The first solution decides most bins, but some steps are kept for the rest.
		lp := d.relax(p.steps + (maxSteps-p.steps)*2/3)
		if !d.fixBins(lp) || p.steps >= maxSteps*9/10 {
			// The greedy packing would leave out an item that is worth nothing.
			for i := range lp.duals {
				lp.duals[i] = max(lp.duals[i], d.alone[i].price*minGain/float64(p.kinds[i].count))
			}
			return append(d.packing, p.greedy(p.shortlist(aloneIn), lp.duals, d.remaining, false)...)
		}
		d.trimColumns(lp.basis)
	}
	return d.packing
}

// relax solves the linear programme for the remaining items. It finds new columns by valuing items at their dual prices, and
// then filling empty bins and improving the bins of the basis.
func (d *diver) relax(maxSteps int) *simplex {
	lp := newSimplex(slices.Clone(d.alone), d.remaining, &d.steps)
	lp.optimise(d.pool, maxSteps)
	filler, counts := newFiller(d.subproblem, lp.duals, d.remaining, false), make([]int, len(d.kinds))
	// An item that shuts others out has a high dual price, so without this the smallest such item would always be chosen.
	filler.counterShare = 0.5
	addIfWorthwhile := func(value, price float64) bool {
		if value <= price*(1+minGain) {
			return false
		}
		d.pool = append(d.pool, d.columnOf(counts))
		lp.optimise(d.pool[len(d.pool)-1:], maxSteps)
		return true
	}
	// Most bins are never worth using, so a bin that yields no column is skipped for twice as many rounds each time.
	nextRound, skips := make([]int, len(d.shortlist)), make([]int, len(d.shortlist))
	for round := 0; d.steps < maxSteps; round++ {
		const maxLoss = 0.03
		d.pool = slices.DeleteFunc(d.pool, func(c column) bool { return lp.gain(c) < -maxLoss*c.price })
		before, triesAll := len(d.pool), slices.Max(nextRound) <= round
		for i, b := range d.shortlist {
			if nextRound[i] <= round && d.steps < maxSteps && !addIfWorthwhile(filler.fill(&d.bins[b], counts), d.bins[b].price) {
				skips[i] = min(2*skips[i]+1, maxKinds)
				nextRound[i] = round + 1 + skips[i]
			}
		}
		for _, c := range lp.basis {
			if c.price > 0 && d.steps < maxSteps {
				addIfWorthwhile(filler.improve(&d.bins[c.candidate], c.entries, counts), c.price)
			}
		}
		lp.optimise(d.pool, maxSteps)
		// After a round that finds nothing, the next tries every bin, and the one after that tries swaps too.
		switch {
		case len(d.pool) > before:
			filler.trySwaps = false
		case filler.trySwaps:
			return lp
		default:
			filler.trySwaps = triesAll
			clear(nextRound)
		}
	}
	return lp
}

// fixBins packs the whole bins of the solution or, if it has none, the bin that is nearest to whole.
func (d *diver) fixBins(lp *simplex) bool {
	before, nearest := len(d.packing), -1
	for r, c := range lp.basis {
		if c.price > 0 {
			d.take(c, int(lp.levels[r]))
			if nearest < 0 || lp.levels[r] > lp.levels[nearest] {
				nearest = r
			}
		}
	}
	if len(d.packing) == before && nearest >= 0 {
		d.take(lp.basis[nearest], 1)
	}
	return len(d.packing) > before
}

// take packs the column that many times, or as often as the remaining items allow.
func (d *diver) take(c column, times int) {
	counts := d.countsOf(c)
	if times = min(times, repeats(counts, d.remaining)); times <= 0 {
		return
	}
	for i, count := range counts {
		d.remaining[i] -= count * times
	}
	d.packing = append(d.packing, localPattern{candidate: d.cheapestFor(counts, nil), counts: counts, times: times})
}

// trimColumns drops the columns that need more items than remain, except for those that the next solution should start from.
func (d *diver) trimColumns(basis []column) {
	needsTooMany := func(c column) bool {
		return slices.ContainsFunc(c.entries, func(entry ItemCount) bool { return entry.Count > d.remaining[entry.Item] })
	}
	d.pool = slices.DeleteFunc(d.pool, needsTooMany)
	for _, c := range basis {
		if needsTooMany(c) {
			if c = d.columnOf(d.countsOf(c)); c.entries != nil {
				d.pool = append(d.pool, c)
			}
		}
	}
	for i, c := range d.alone {
		if needsTooMany(c) {
			d.alone[i] = d.columnOf(d.countsOf(c))
		}
	}
}

// countsOf returns the column's count of each kind, up to what remains.
func (d *diver) countsOf(c column) []int {
	counts := make([]int, len(d.kinds))
	for _, entry := range c.entries {
		counts[entry.Item] = min(entry.Count, d.remaining[entry.Item])
	}
	return counts
}

// columnOf prices the counts at the cheapest bin that holds them.
func (d *diver) columnOf(counts []int) (c column) {
	for i, count := range counts {
		if count > 0 {
			c.entries = append(c.entries, ItemCount{Item: i, Count: count})
		}
	}
	if c.entries != nil {
		c.candidate = d.cheapestFor(counts, nil)
		c.price = d.bins[c.candidate].price
	}
	return c
}
