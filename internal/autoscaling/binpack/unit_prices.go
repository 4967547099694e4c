package binpack

import (
	"math"
	"slices"
)

// UnitPrices gives each dimension a price per unit, such that no bin's capacity is worth more than the bin costs. So no packing
// of any items costs less than they are worth. The prices are chosen to make the total size worth as much as possible.
type UnitPrices []float64

// Worth prices a size.
func (u UnitPrices) Worth(size []int64) (worth float64) {
	for d, amount := range size {
		worth += u[d] * float64(amount)
	}
	return worth
}

// NewUnitPrices approximates the dual of the fractional problem, by shifting weight between dimensions in ever smaller steps.
func NewUnitPrices(bins []Bin, total []int64) UnitPrices {
	scaled := func(weights []float64) (prices UnitPrices, worth float64) {
		prices = make(UnitPrices, len(total))
		for d, weight := range weights {
			prices[d] = weight / float64(max(total[d], 1))
		}
		scale := math.Inf(1)
		for _, bin := range bins {
			if worth := prices.Worth(bin.Capacity); worth > 0 {
				scale = min(scale, bin.Price/worth)
			}
		}
		for d := range prices {
			if prices[d] *= scale; math.IsInf(scale, 1) {
				prices[d] = 0
			}
		}
		return prices, prices.Worth(total)
	}
	weights := make([]float64, len(total))
	weights[0] = 1
	best, bestWorth := scaled(weights)
	const smallestStep = 1.0 / 256
	for step := 1.0; step >= smallestStep; {
		before := bestWorth
		for from := range weights {
			for to := range weights {
				if from == to || weights[from] < step || total[to] == 0 {
					continue
				}
				shifted := slices.Clone(weights)
				shifted[from], shifted[to] = shifted[from]-step, shifted[to]+step
				if prices, worth := scaled(shifted); worth > bestWorth*(1+roundingError) {
					weights, best, bestWorth = shifted, prices, worth
				}
			}
		}
		if bestWorth == before {
			step /= 2
		}
	}
	return best
}
