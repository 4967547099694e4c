package binpack

import (
	"cmp"
	"math"
	"slices"
)

// kindSet has one bit for each of a part's kinds.
type kindSet uint64

// part is a problem of at most maxKinds kinds, cut down to the bins that could be worth buying for it.
type part struct {
	problem Problem
	kinds   []kind
	// bins are in order of price.
	bins     []candidate
	budgets  []float64
	counters int
	steps    int
}

type kind struct {
	item     int
	size     []int64
	count    int
	counters []int
	limits   []Limit
}

type candidate struct {
	bin     int
	room    []int64
	price   float64
	allowed kindSet
}

func newPart(problem Problem, takes []Take, budgets []float64) *part {
	p := &part{problem: problem, budgets: budgets}
	limited := map[int]int{}
	for _, take := range takes {
		for _, limit := range problem.Items[take.Item].Limits {
			if _, known := limited[limit.Counter]; !known {
				limited[limit.Counter] = len(limited)
			}
		}
	}
	p.counters = len(limited)
	for _, take := range takes {
		item := problem.Items[take.Item]
		k := kind{item: take.Item, size: item.Size, count: take.Count}
		for _, counter := range item.Counters {
			if local, matters := limited[counter]; matters {
				k.counters = append(k.counters, local)
			}
		}
		for _, limit := range item.Limits {
			k.limits = append(k.limits, Limit{Counter: limited[limit.Counter], Others: limit.Others})
		}
		p.kinds = append(p.kinds, k)
	}
	p.findCandidates()
	return p
}

// findCandidates drops each bin for which another costs no more and holds all that it could.
func (p *part) findCandidates() {
	total := make([]int64, len(p.kinds[0].size))
	for _, k := range p.kinds {
		for d, amount := range k.size {
			total[d] = int64(min(float64(total[d])+float64(amount)*float64(k.count), math.MaxInt64/2))
		}
	}
	order := make([]int, len(p.problem.Bins))
	for b := range order {
		order[b] = b
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(p.problem.Bins[a].Price, p.problem.Bins[b].Price) })

	room := make([]int64, len(total))
	for _, b := range order {
		bin := &p.problem.Bins[b]
		if !Within(p.budgets, bin.Spends) {
			continue
		}
		c := candidate{bin: b, room: room, price: p.problem.price(b)}
		for d := range room {
			room[d] = max(min(bin.Room[d], total[d]), 0)
		}
		for i := range p.kinds {
			if p.problem.Items[p.kinds[i].item].Allowed[b] && holds(room, p.kinds[i].size) {
				c.allowed |= 1 << i
			}
		}
		if c.allowed != 0 && !p.dominated(c) {
			c.room = slices.Clone(room)
			p.bins = append(p.bins, c)
		}
	}
	p.steps += len(order) * len(p.kinds)
}

func (p *part) dominated(c candidate) bool {
	// The bin just before is the likeliest: the same machine in another zone.
	for i := len(p.bins) - 1; i >= 0; i-- {
		other := &p.bins[i]
		if c.allowed&^other.allowed == 0 && holds(other.room, c.room) &&
			(p.budgets == nil || Within(p.problem.Bins[c.bin].Spends, p.problem.Bins[other.bin].Spends)) {
			return true
		}
	}
	return false
}

func holds(room, size []int64) bool {
	for d, amount := range size {
		if amount > room[d] {
			return false
		}
	}
	return true
}

// cheapestFor returns the cheapest candidate that holds all the copies within the budgets, or -1.
func (p *part) cheapestFor(counts []int, budgets []float64) int {
	used := make([]int64, len(p.kinds[0].size))
	counters := make([]int, p.counters)
	var present kindSet
	for i, count := range counts {
		if count == 0 {
			continue
		}
		k := &p.kinds[i]
		if k.admitted(counters) < count {
			return -1
		}
		k.tally(counters, count)
		present |= 1 << i
		for d, amount := range k.size {
			used[d] += amount * int64(count)
		}
	}
	for b := range p.bins {
		c := &p.bins[b]
		if present&^c.allowed == 0 && holds(c.room, used) && Within(budgets, p.problem.Bins[c.bin].Spends) {
			p.steps += b
			return b
		}
	}
	p.steps += len(p.bins)
	return -1
}

// admitted is how many more copies the kind's limits let into a bin.
func (k *kind) admitted(counters []int) int {
	most := math.MaxInt
	for _, limit := range k.limits {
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

func (k *kind) tally(counters []int, copies int) {
	for _, counter := range k.counters {
		counters[counter] += copies
	}
}

// copies is how many of the kind could be added to a bin, up to most.
func (k *kind) copies(room []int64, counters []int, most int) int {
	most = min(most, k.admitted(counters))
	for d, amount := range k.size {
		if amount > 0 {
			most = int(min(int64(most), room[d]/amount))
		}
	}
	return most
}

func (p *part) load(candidate int, counts []int, times int) Load {
	load := Load{Bin: p.bins[candidate].bin, Times: times}
	for i, count := range counts {
		if count > 0 {
			load.Takes = append(load.Takes, Take{Item: p.kinds[i].item, Count: count})
		}
	}
	return load
}

func (p *part) solve(effort int) []Load {
	if len(p.bins) == 0 {
		return nil
	}
	if loads, solved := p.exact(exactWhole); solved && Within(p.budgets, p.problem.spending(loads)) {
		return loads
	}
	return p.refine(effort)
}
