package binpack_test

import (
	"testing"

	"github.com/podtide/podtide/internal/autoscaling/binpack"
)

func TestUnitPricesAreALowerBoundThatMixingBinsReaches(t *testing.T) {
	// Both bins cost 3 for each unit of the first dimension and 1 for each of the second. The third is never scarce.
	bins := []binpack.Bin{{Capacity: []int64{4, 8, 1 << 50}, Price: 20}, {Capacity: []int64{4, 32, 1 << 50}, Price: 44}}
	for _, test := range []struct {
		total []int64
		want  float64
	}{{[]int64{40, 160, 1}, 280}, {[]int64{40, 0, 1}, 200}, {[]int64{0, 320, 0}, 440}, {[]int64{0, 0, 0}, 0}} {
		prices := binpack.NewUnitPrices(bins, test.total)
		if got := prices.Worth(test.total); got > test.want+1e-9 || got < 0.99*test.want {
			t.Errorf("%v is worth %v, want just under %v", test.total, got, test.want)
		}
		for _, bin := range bins {
			if prices.Worth(bin.Capacity) > bin.Price+1e-9 {
				t.Errorf("for %v, the bin %+v is worth more than it costs", test.total, bin)
			}
		}
	}
}
