package calendar

import "time"

// Weekly returns a calendar with one window on each day from first to last, such as Friday to Monday.
// start and end are offsets from midnight. If end is before start, each day is awake until end and again from start.
func Weekly(zone *time.Location, first, last time.Weekday, start, end time.Duration) *Calendar {
	var days [7]bool
	for weekday := first; weekday != last; weekday = (weekday + 1) % 7 {
		days[weekday] = true
	}
	days[last] = true
	if end < start {
		return &Calendar{zone: zone, windows: []window{{days, 0, end}, {days, start, day}}}
	}
	return &Calendar{zone: zone, windows: []window{{days, start, end}}}
}

// Earliest returns the earlier of two times. The zero time means never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
