// Package lists has the few operations on slices that the standard library lacks and the planner needs.
package lists

import (
	"slices"
	"time"
)

// CompareBools puts false first.
func CompareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// Filter returns a new list of the elements that pass, in their order.
func Filter[T any](list []T, passes func(T) bool) (kept []T) {
	for _, element := range list {
		if passes(element) {
			kept = append(kept, element)
		}
	}
	return kept
}

// Partition splits a list in two, keeping its order.
func Partition[T any](list []T, first func(T) bool) (yes, no []T) {
	for _, element := range list {
		if first(element) {
			yes = append(yes, element)
		} else {
			no = append(no, element)
		}
	}
	return yes, no
}

// FirstFrom returns the first index below n that passes, starting at start and wrapping around, or -1.
func FirstFrom(start, n int, passes func(int) bool) int {
	for i := start; i < n; i++ {
		if passes(i) {
			return i
		}
	}
	for i := range start {
		if passes(i) {
			return i
		}
	}
	return -1
}

// Latest returns the last of the times.
func Latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// Retry tries each element, and then those that failed again for as long as any succeeds. It returns those that never did.
func Retry[T any](list []T, try func(T) bool) (left []T) {
	for before := -1; len(list) > 0 && len(list) != before; {
		before = len(list)
		_, list = Partition(list, try)
	}
	return list
}
