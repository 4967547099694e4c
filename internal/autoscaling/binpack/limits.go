package binpack

import (
	"math"
	"slices"
)

// Usage is what a bin counts against the limits. It lists only those that it uses, since a problem may have a limit for every
// few bins.
type Usage []Use

// Use is an amount above zero of the limit at an index.
type Use struct {
	Limit  int
	Amount float64
}

const roundingError = 1e-9

// Within reports whether the usage fits within the limits. Nil limits allow anything.
func (u Usage) Within(limits []float64) bool {
	return limits == nil || !slices.ContainsFunc(u, func(use Use) bool { return use.Amount > limits[use.Limit]+roundingError })
}

// times returns how many bins with that usage the limits allow.
func (u Usage) times(limits []float64) int {
	times := float64(math.MaxInt32)
	for _, use := range u {
		if limits != nil {
			times = min(times, (limits[use.Limit]+roundingError)/use.Amount)
		}
	}
	return int(max(times, 0))
}

// AddTo adds the usage to the limits that many times, unless they are nil.
func (u Usage) AddTo(limits []float64, times int) {
	for _, use := range u {
		if limits != nil {
			limits[use.Limit] += use.Amount * float64(times)
		}
	}
}

// atMost reports whether the usage is no higher than the other for any limit.
func (u Usage) atMost(other Usage) bool {
	return !slices.ContainsFunc(u, func(use Use) bool {
		return !slices.ContainsFunc(other, func(o Use) bool { return o.Limit == use.Limit && use.Amount <= o.Amount+roundingError })
	})
}

// usageOf sums the usage of the patterns' bins.
func (p Problem) usageOf(patterns []Pattern) (total Usage) {
	for _, pattern := range patterns {
		for _, use := range p.Bins[pattern.Bin].Usage {
			at := slices.IndexFunc(total, func(other Use) bool { return other.Limit == use.Limit })
			if at < 0 {
				at, total = len(total), append(total, Use{Limit: use.Limit})
			}
			total[at].Amount += use.Amount * float64(pattern.Times)
		}
	}
	return total
}
