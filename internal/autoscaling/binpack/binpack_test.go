package binpack_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/podtide/podtide/internal/autoscaling/binpack"
)

func randomProblem(random *rand.Rand) binpack.Problem {
	p := binpack.Problem{Effort: 200_000}
	if random.IntN(2) == 0 {
		p.Budgets = []float64{float64(random.IntN(60))}
	}
	for range 1 + random.IntN(12) {
		p.Bins = append(p.Bins, binpack.Bin{Room: []int64{10 + random.Int64N(90), 10 + random.Int64N(90)}, Price: 10 * random.Float64(), Spends: []float64{1}})
	}
	// Sometimes more kinds than one part takes.
	for range 1 + random.IntN([]int{6, 150}[random.IntN(2)]) {
		item := binpack.Item{Size: []int64{random.Int64N(40), 1 + random.Int64N(40)}, Count: 1 + random.IntN(20)}
		for range p.Bins {
			item.Allowed = append(item.Allowed, random.IntN(4) > 0)
		}
		if counter := random.IntN(8); counter < 2 {
			item.Counters, item.Limits = []int{counter}, []binpack.Limit{{Counter: counter, Others: counter}}
		}
		p.Items = append(p.Items, item)
	}
	return p
}

func TestEveryPackingIsValidAndWholeUnlessABudgetStopsIt(t *testing.T) {
	for seed := range uint64(200) {
		p := randomProblem(rand.New(rand.NewPCG(seed, 0)))
		packed, bins := make([]int, len(p.Items)), 0
		for _, load := range binpack.Solve(p) {
			bins += load.Times
			room, counters := slices.Clone(p.Bins[load.Bin].Room), [2]int{}
			for _, take := range load.Takes {
				item := p.Items[take.Item]
				packed[take.Item] += take.Count * load.Times
				room[0], room[1] = room[0]-item.Size[0]*int64(take.Count), room[1]-item.Size[1]*int64(take.Count)
				for _, counter := range item.Counters {
					counters[counter] += take.Count
				}
				if !item.Allowed[load.Bin] {
					t.Fatalf("seed %d: item %d may not go in bin %d", seed, take.Item, load.Bin)
				}
			}
			if slices.Min(room) < 0 || counters[0] > 1 || counters[1] > 2 {
				t.Fatalf("seed %d: load %+v leaves room %v and counters %v", seed, load, room, counters)
			}
		}
		if len(p.Budgets) > 0 && float64(bins) > p.Budgets[0] {
			t.Fatalf("seed %d: %d bins on a budget of %v", seed, bins, p.Budgets[0])
		}
		for i, item := range p.Items {
			want := 0
			for b, bin := range p.Bins {
				if item.Allowed[b] && item.Size[0] <= bin.Room[0] && item.Size[1] <= bin.Room[1] {
					want = item.Count
				}
			}
			if packed[i] > want || (packed[i] < want && len(p.Budgets) == 0) {
				t.Fatalf("seed %d: %d of item %d are packed, want %d", seed, packed[i], i, want)
			}
		}
	}
}

func TestAMixtureThatFillsEveryBinIsFound(t *testing.T) {
	allowed := []bool{true, true, true}
	loads := binpack.Solve(binpack.Problem{
		Effort: 1_000_000,
		Items:  []binpack.Item{{Size: []int64{7, 1}, Count: 100_000, Allowed: allowed}, {Size: []int64{1, 7}, Count: 100_000, Allowed: allowed}},
		Bins:   []binpack.Bin{{Room: []int64{7, 1}, Price: 1}, {Room: []int64{1, 7}, Price: 1}, {Room: []int64{8, 8}, Price: 1.5}},
	})
	bins := map[int]int{}
	for _, load := range loads {
		bins[load.Bin] += load.Times
	}
	if len(bins) != 1 || bins[2] != 100_000 {
		t.Errorf("bought %v, want 100000 of bin 2", bins)
	}
}
