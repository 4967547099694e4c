package binpack

import (
	"cmp"
	"slices"
)

// split divides the kinds among as few subproblems as possible. Each gets a similar share of every dimension and every counter,
// since items pack well only beside others that need something else.
func split(items []Item) [][]ItemCount {
	var kinds []ItemCount
	for i, item := range items {
		if item.Count > 0 {
			kinds = append(kinds, ItemCount{Item: i, Count: item.Count})
		}
	}
	if len(kinds) <= maxKinds {
		return slices.Collect(slices.Chunk(kinds, maxKinds))
	}
	shares, measures := sharesOf(items)
	largest := make([]float64, len(items))
	for i := range items {
		for _, s := range shares[i] {
			largest[i] = max(largest[i], s.amount)
		}
	}
	slices.SortStableFunc(kinds, func(a, b ItemCount) int { return cmp.Compare(largest[b.Item], largest[a.Item]) })
	parts := make([][]ItemCount, (len(kinds)+maxKinds-1)/maxKinds)
	loads := make([][]float64, measures)
	for m := range loads {
		loads[m] = make([]float64, len(parts))
	}
	for _, k := range kinds {
		best, leastOverlap := -1, 0.0
		for part := range parts {
			overlap := 0.0
			for _, s := range shares[k.Item] {
				overlap += s.amount * loads[s.measure][part]
			}
			if len(parts[part]) < maxKinds && (best < 0 || overlap < leastOverlap) {
				best, leastOverlap = part, overlap
			}
		}
		parts[best] = append(parts[best], k)
		for _, s := range shares[k.Item] {
			loads[s.measure][best] += s.amount
		}
	}
	return parts
}

// share is how much of one measure, which is a dimension or a counter, all the copies of an item take.
type share struct {
	measure int
	amount  float64
}

// sharesOf gives each item's share of each dimension's total and, for each of its counters, of the highest counter's total.
func sharesOf(items []Item) (shares [][]share, measures int) {
	dimensions := len(items[0].Size)
	totals, counters, highest := make([]float64, dimensions), map[int]int{}, 0.0
	shares = make([][]share, len(items))
	for i, item := range items {
		for d, amount := range item.Size {
			shares[i] = append(shares[i], share{d, float64(amount) * float64(item.Count)})
		}
		for _, counter := range item.Counters {
			if _, known := counters[counter]; !known {
				counters[counter], totals = len(totals), append(totals, 0)
			}
			shares[i] = append(shares[i], share{counters[counter], float64(item.Count)})
		}
		for _, s := range shares[i] {
			totals[s.measure] += s.amount
		}
	}
	for _, total := range totals[dimensions:] {
		highest = max(highest, total)
	}
	for _, own := range shares {
		for at, s := range own {
			if s.measure < dimensions {
				own[at].amount /= max(totals[s.measure], 1)
			} else {
				own[at].amount /= max(highest, 1)
			}
		}
	}
	return shares, len(totals)
}
