package binpack

import (
	"cmp"
	"slices"
)

// polishWindow is how many of the loosest bins are repacked with each other.
const polishWindow = 12

// polish repacks the emptiest bins two at a time, which is where a greedy packing loses most.
// Budgets, unless nil, is what remains after the loads.
func polish(problem Problem, loads []Load, budgets []float64) []Load {
	loads, loose := takeLoosest(problem, loads)
	steps := 0
	for a := 0; a < len(loose) && steps < problem.Effort/4; a++ {
		for b := 0; b < a; b++ {
			pair := []Load{loose[a], loose[b]}
			better, spent := repack(problem, pair, budgets)
			steps += spent
			if better == nil {
				continue
			}
			before, after := problem.spending(pair), problem.spending(better)
			for i := range budgets {
				budgets[i] += before[i] - after[i]
			}
			loose = append(slices.Delete(slices.Delete(loose, a, a+1), b, b+1), better...)
			a = max(a-2, 0)
			break
		}
	}
	return append(loads, loose...)
}

// takeLoosest splits off single bins, starting with those whose unused room costs most.
func takeLoosest(problem Problem, loads []Load) (rest, loose []Load) {
	waste := func(load Load) float64 {
		bin := problem.Bins[load.Bin]
		fullest := 0.0
		for d, room := range bin.Room {
			used := 0.0
			for _, take := range load.Takes {
				used += float64(problem.Items[take.Item].Size[d]) * float64(take.Count)
			}
			fullest = max(fullest, used/float64(max(room, 1)))
		}
		return bin.Price * (1 - fullest)
	}
	slices.SortStableFunc(loads, func(a, b Load) int { return cmp.Compare(waste(b), waste(a)) })
	for _, load := range loads {
		for range min(load.Times, 2, polishWindow-len(loose)) {
			loose = append(loose, Load{Bin: load.Bin, Takes: load.Takes, Times: 1})
			load.Times--
		}
		if load.Times > 0 {
			rest = append(rest, load)
		}
	}
	return rest, loose
}

// repack returns a cheaper packing of the loads' items, or nil, and the steps that it took.
func repack(problem Problem, loads []Load, budgets []float64) (better []Load, steps int) {
	var takes []Take
	for _, load := range loads {
		for _, take := range load.Takes {
			if at := slices.IndexFunc(takes, func(t Take) bool { return t.Item == take.Item }); at >= 0 {
				takes[at].Count += take.Count
			} else {
				takes = append(takes, take)
			}
		}
	}
	if len(takes) > maxKinds {
		return nil, 0
	}
	freed := slices.Clone(budgets)
	for i := range freed {
		freed[i] += problem.spending(loads)[i]
	}
	p := newPart(problem, takes, freed)
	better, solved := p.exact(exactFew)
	if !solved {
		counts := make([]int, len(takes))
		for i, take := range takes {
			counts[i] = take.Count
		}
		b := p.cheapestFor(counts, freed)
		if b < 0 {
			return nil, p.steps
		}
		better = []Load{p.load(b, counts, 1)}
	}
	if problem.cost(better) >= problem.cost(loads)-1e-9 || !Within(freed, problem.spending(better)) {
		return nil, p.steps
	}
	return better, p.steps
}
