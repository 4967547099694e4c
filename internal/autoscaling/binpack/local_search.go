package binpack

import (
	"cmp"
	"slices"
)

// searchWindow is how many of the most wasteful bins are repacked with each other.
const searchWindow = 12

// localSearch repacks the most wasteful bins two at a time, since that is where a greedy packing loses most. limits, unless
// nil, is what the patterns leave unused.
func localSearch(problem Problem, patterns []Pattern, limits []float64) []Pattern {
	patterns, wasteful := splitOffWasteful(problem, patterns)
	steps := 0
	for a := 0; a < len(wasteful) && steps < problem.MaxSteps/4; a++ {
		for b := 0; b < a; b++ {
			pair := []Pattern{wasteful[a], wasteful[b]}
			better, taken := repack(problem, pair, limits)
			steps += taken
			if better == nil {
				continue
			}
			problem.usageOf(pair).AddTo(limits, 1)
			problem.usageOf(better).AddTo(limits, -1)
			wasteful = append(slices.Delete(slices.Delete(wasteful, a, a+1), b, b+1), better...)
			a = max(a-2, 0)
			break
		}
	}
	return append(patterns, wasteful...)
}

// splitOffWasteful takes up to searchWindow single bins out of the patterns, starting with those whose free capacity costs
// most.
func splitOffWasteful(problem Problem, patterns []Pattern) (rest, wasteful []Pattern) {
	waste := func(pattern Pattern) float64 {
		bin := problem.Bins[pattern.Bin]
		fullest := 0.0
		for d, capacity := range bin.Capacity {
			used := 0.0
			for _, entry := range pattern.Items {
				used += float64(problem.Items[entry.Item].Size[d]) * float64(entry.Count)
			}
			fullest = max(fullest, used/float64(max(capacity, 1)))
		}
		return bin.Price * (1 - fullest)
	}
	slices.SortStableFunc(patterns, func(a, b Pattern) int { return cmp.Compare(waste(b), waste(a)) })
	for _, pattern := range patterns {
		for range min(pattern.Times, 2, searchWindow-len(wasteful)) {
			wasteful = append(wasteful, Pattern{Bin: pattern.Bin, Items: pattern.Items, Times: 1})
			pattern.Times--
		}
		if pattern.Times > 0 {
			rest = append(rest, pattern)
		}
	}
	return rest, wasteful
}

// repack returns a cheaper packing of the patterns' items, or nil, and the number of steps taken.
func repack(problem Problem, patterns []Pattern, limits []float64) (better []Pattern, steps int) {
	var entries []ItemCount
	for _, pattern := range patterns {
		for _, entry := range pattern.Items {
			if at := slices.IndexFunc(entries, func(t ItemCount) bool { return t.Item == entry.Item }); at >= 0 {
				entries[at].Count += entry.Count
			} else {
				entries = append(entries, entry)
			}
		}
	}
	if len(entries) > maxKinds {
		return nil, 0
	}
	freed := slices.Clone(limits)
	problem.usageOf(patterns).AddTo(freed, 1)
	p := newSubproblem(problem, entries, freed)
	better, solved := p.solveExactly(maxSplitsRepack)
	if !solved {
		counts := make([]int, len(entries))
		for i, entry := range entries {
			counts[i] = entry.Count
		}
		b := p.cheapestFor(counts, freed)
		if b < 0 {
			return nil, p.steps
		}
		better = []Pattern{p.toPattern(b, counts, 1)}
	}
	if problem.cost(better) >= problem.cost(patterns)-1e-9 || !problem.usageOf(better).Within(freed) {
		return nil, p.steps
	}
	return better, p.steps
}
