package patch

import (
	"regexp"
	"slices"
)

// reference also matches $$, which escapes what follows it.
var reference = regexp.MustCompile(`\$\$|\$\(([^)]*)\)`)

// variablesIn returns the other variables that a variable's value refers to. The kubelet expands only those defined before it.
func variablesIn(variable any) (names []string) {
	for _, match := range reference.FindAllStringSubmatch(text(get(variable, "value")), -1) {
		if name := match[1]; name != "" && name != text(get(variable, "name")) {
			names = append(names, name)
		}
	}
	return names
}

// insertion is a new entry with its index in the finished list.
type insertion struct {
	index int
	entry any
}

// arrange places each added entry at the list's position for new ones, or else right after all that it refers to.
// The result is in order of index. Present entries keep their order. Added ones that refer to each other in a cycle go last.
func (r *listRule) arrange(present, added []any) []insertion {
	type waiting struct {
		entry    any
		refersTo []string
	}
	position := r.position(present)
	// remaining counts, by identity, the entries that are not yet before the insertion point.
	remaining := map[string]int{}
	count := func(entry any, change int) {
		if r.refersTo != nil {
			remaining[r.identify(entry)] += change
		}
	}
	queue := make([]waiting, len(added))
	for i, entry := range added {
		count(entry, 1)
		if queue[i].entry = entry; r.refersTo != nil {
			queue[i].refersTo = r.refersTo(entry)
		}
	}
	for _, entry := range present[position:] {
		count(entry, 1)
	}
	isReady := func(w waiting) bool {
		return !slices.ContainsFunc(w.refersTo, func(identity string) bool { return remaining[identity] > 0 })
	}

	placed := make([]insertion, 0, len(added))
	for len(queue) > 0 {
		next := slices.IndexFunc(queue, isReady)
		if next < 0 && position < len(present) {
			count(present[position], -1)
			position++
			continue
		}
		next = max(next, 0)
		count(queue[next].entry, -1)
		placed = append(placed, insertion{position + len(placed), queue[next].entry})
		queue = slices.Delete(queue, next, next+1)
	}
	return placed
}
