package calendar

import "time"

// Weekly returns the calendar of one window on the days from first to last, which may wrap round the week.
// start and end count from midnight. If end comes before start, each of those days is awake until end and again from start.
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

// Earliest returns the earlier of two times, taking the zero time for never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
