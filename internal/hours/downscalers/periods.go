package downscalers

import (
	"time"

	"github.com/podtide/podtide/internal/calendar"
)

// period says whether it holds at a time, and when that next changes.
type period func(now time.Time) (holds bool, edge time.Time)

// Periods hold while any one of them does.
type Periods []period

func constant(holds bool) period {
	return func(time.Time) (bool, time.Time) { return holds, time.Time{} }
}

var always = Periods{constant(true)}

// At reports whether the periods hold, and the next time that one of them starts or ends.
func (periods Periods) At(now time.Time) (holds bool, edge time.Time) {
	for _, p := range periods {
		one, next := p(now)
		holds, edge = holds || one, calendar.Earliest(edge, next)
	}
	return holds, edge
}

// nextEdge fires whenever a period starts, or whenever one ends.
func (periods Periods) nextEdge(start bool) calendar.Trigger {
	return func(after time.Time) (first time.Time) {
		for _, p := range periods {
			holds, edge := p(after)
			if holds == start && !edge.IsZero() {
				_, edge = p(edge)
			}
			first = calendar.Earliest(first, edge)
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
