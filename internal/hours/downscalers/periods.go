package downscalers

import (
	"time"

	"github.com/podtide/podtide/internal/calendar"
)

// period reports whether it is active at a time, and when that next changes.
type period func(now time.Time) (active bool, boundary time.Time)

// Periods are active while any one of them is.
type Periods []period

func constant(active bool) period {
	return func(time.Time) (bool, time.Time) { return active, time.Time{} }
}

var always = Periods{constant(true)}

// At reports whether any period is active, and when one next starts or ends.
func (periods Periods) At(now time.Time) (active bool, boundary time.Time) {
	for _, p := range periods {
		one, next := p(now)
		active, boundary = active || one, calendar.Earliest(boundary, next)
	}
	return active, boundary
}

// boundaries returns a trigger that fires when a period starts or, if start is false, when one ends.
func (periods Periods) boundaries(start bool) calendar.Trigger {
	return func(after time.Time) (first time.Time) {
		for _, p := range periods {
			active, boundary := p(after)
			if active == start && !boundary.IsZero() {
				_, boundary = p(boundary)
			}
			first = calendar.Earliest(first, boundary)
		}
		return first
	}
}

func between(start, end time.Time) period {
	return func(now time.Time) (bool, time.Time) {
		switch {
		case now.Before(start):
			return false, start
		case now.Before(end):
			return true, end
		}
		return false, time.Time{}
	}
}

func since(start time.Time) period {
	return func(now time.Time) (bool, time.Time) {
		if now.Before(start) {
			return false, start
		}
		return true, time.Time{}
	}
}
