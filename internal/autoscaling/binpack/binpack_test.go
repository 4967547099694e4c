package binpack_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/podtide/podtide/internal/autoscaling/binpack"
)

func randomProblem(random *rand.Rand) binpack.Problem {
	p := binpack.Problem{MaxSteps: 200_000}
	var usage binpack.Usage
	if random.IntN(2) == 0 {
		p.Limits, usage = []float64{float64(random.IntN(60))}, binpack.Usage{{Amount: 1}}
	}
	for range 1 + random.IntN(12) {
		p.Bins = append(p.Bins, binpack.Bin{Capacity: []int64{10 + random.Int64N(90), 10 + random.Int64N(90)}, Price: 10 * random.Float64(), Usage: usage})
	}
	// Sometimes there are more kinds than fit in one subproblem.
	for range 1 + random.IntN([]int{6, 150}[random.IntN(2)]) {
		item := binpack.Item{Size: []int64{random.Int64N(40), 1 + random.Int64N(40)}, Count: 1 + random.IntN(20)}
		for range p.Bins {
			item.Allowed = append(item.Allowed, random.IntN(4) > 0)
		}
		if counter := random.IntN(8); counter < 2 {
			item.Counters, item.CounterLimits = []int{counter}, []binpack.CounterLimit{{Counter: counter, Others: counter}}
		}
		p.Items = append(p.Items, item)
	}
	return p
}

func TestEveryPackingIsValidAndWholeUnlessALimitStopsIt(t *testing.T) {
	for seed := range uint64(200) {
		p := randomProblem(rand.New(rand.NewPCG(seed, 0)))
		packed, bins := make([]int, len(p.Items)), 0
		for _, pattern := range binpack.Solve(p) {
			bins += pattern.Times
			free, counters := slices.Clone(p.Bins[pattern.Bin].Capacity), [2]int{}
			for _, entry := range pattern.Items {
				item := p.Items[entry.Item]
				packed[entry.Item] += entry.Count * pattern.Times
				free[0], free[1] = free[0]-item.Size[0]*int64(entry.Count), free[1]-item.Size[1]*int64(entry.Count)
				for _, counter := range item.Counters {
					counters[counter] += entry.Count
				}
				if !item.Allowed[pattern.Bin] {
					t.Fatalf("seed %d: item %d may not go in bin %d", seed, entry.Item, pattern.Bin)
				}
			}
			if slices.Min(free) < 0 || counters[0] > 1 || counters[1] > 2 {
				t.Fatalf("seed %d: pattern %+v leaves capacity %v and counters %v", seed, pattern, free, counters)
			}
		}
		if len(p.Limits) > 0 && float64(bins) > p.Limits[0] {
			t.Fatalf("seed %d: %d bins with a limit of %v", seed, bins, p.Limits[0])
		}
		for i, item := range p.Items {
			want := 0
			for b, bin := range p.Bins {
				if item.Allowed[b] && item.Size[0] <= bin.Capacity[0] && item.Size[1] <= bin.Capacity[1] {
					want = item.Count
				}
			}
			if packed[i] > want || (packed[i] < want && len(p.Limits) == 0) {
				t.Fatalf("seed %d: %d of item %d are packed, want %d", seed, packed[i], i, want)
			}
		}
	}
}

func TestAMixtureThatFillsEveryBinIsFound(t *testing.T) {
	allowed := []bool{true, true, true}
	patterns := binpack.Solve(binpack.Problem{
		MaxSteps: 1_000_000,
		Items:    []binpack.Item{{Size: []int64{7, 1}, Count: 100_000, Allowed: allowed}, {Size: []int64{1, 7}, Count: 100_000, Allowed: allowed}},
		Bins:     []binpack.Bin{{Capacity: []int64{7, 1}, Price: 1}, {Capacity: []int64{1, 7}, Price: 1}, {Capacity: []int64{8, 8}, Price: 1.5}},
	})
	bins := map[int]int{}
	for _, pattern := range patterns {
		bins[pattern.Bin] += pattern.Times
	}
	if len(bins) != 1 || bins[2] != 100_000 {
		t.Errorf("used %v, want 100000 of bin 2", bins)
	}
}
