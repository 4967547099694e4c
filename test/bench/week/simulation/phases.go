package simulation

import "time"

// phase is a part of the week in which the load is constant.
type phase struct {
	name   string
	starts time.Time
	// hours is how much of the week it stands for, and times is how often it begins.
	hours, times float64
	// traffic is production's, as a share of its peak.
	traffic float64
	// open is true inside working hours.
	open bool
	// batch is true if the team's Jobs run.
	batch bool
}

// MorningTraffic is production's usual share of its peak from 08:00.
const MorningTraffic = 0.7

func friday(hour, minute int) time.Time {
	return time.Date(2027, time.March, 19, hour, minute, 0, 0, time.UTC)
}

var (
	warmUp  = phase{name: "07:50", starts: friday(7, 50), hours: 5.0 / 6, times: 5, traffic: 0.4}
	morning = phase{name: "morning", starts: friday(8, 0), hours: 5 * 2, times: 5, traffic: MorningTraffic, open: true}
	peak    = phase{name: "peak", starts: friday(10, 0), hours: 5 * 7, times: 5, traffic: 1, open: true, batch: true}
	late    = phase{name: "late", starts: friday(17, 0), hours: 5 * 2, times: 5, traffic: 0.8, open: true}
	evening = phase{name: "evening", starts: friday(19, 0), hours: 5 * 3, times: 5, traffic: 0.6}
	night   = phase{name: "night", starts: friday(22, 0), hours: 7*10 - warmUp.hours, times: 7, traffic: 0.4, batch: true}
	weekend = phase{name: "weekend", starts: friday(24+8, 0), hours: 2 * 14, times: 2, traffic: 0.6}

	week = []phase{warmUp, morning, peak, late, evening, night, weekend}
	// leadIn is not measured. It lets Friday start from the nodes that a day leaves behind, rather than from a fresh plan.
	leadIn = []phase{peak.dayBefore(), night.dayBefore()}
)

func (p phase) dayBefore() phase {
	p.starts, p.hours, p.times = p.starts.AddDate(0, 0, -1), 0, 0
	return p
}
