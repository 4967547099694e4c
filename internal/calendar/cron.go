package calendar

import (
	"errors"
	"fmt"
	"sort"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Trigger is a recurring event, such as a cron schedule. It returns its first time after the given one, or zero if there is none.
type Trigger func(after time.Time) time.Time

// ParseCron reads five-field cron. It is in UTC unless it starts with a zone, as in "CRON_TZ=Europe/Berlin 0 3 * * *".
func ParseCron(text string) (Trigger, error) {
	const example = `write minute, hour, day, month and weekday, as in "0 18 * * 1-5"`
	fields, zone := strings.Fields(text), time.UTC
	if len(fields) > 0 && strings.HasPrefix(fields[0], "CRON_TZ=") {
		var err error
		if zone, err = loadZone(strings.TrimPrefix(fields[0], "CRON_TZ=")); err != nil {
			return nil, err
		}
		fields = fields[1:]
	}
	if len(fields) != 5 || len(text) > 1000 || strings.Contains(fields[0], "=") {
		return nil, errors.New(example)
	}
	fields[4] = sundayAsZero(fields[4])
	schedule, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return nil, fmt.Errorf("%.100w; %s", err, example)
	}
	return func(after time.Time) time.Time { return schedule.Next(after.In(zone)).UTC() }, nil
}

// sundayAsZero rewrites weekday 7 as 0. Most cron implementations accept both for Sunday, but the library does not.
func sundayAsZero(weekdays string) string {
	items := strings.Split(weekdays, ",")
	for i, item := range items {
		if item == "7" || item == "7-7" {
			items[i] = "0"
		} else if first, toSunday := strings.CutSuffix(item, "-7"); toSunday {
			items[i] = first + "-6,0"
		}
	}
	return strings.Join(items, ",")
}

// Fired reports whether the trigger fires in the interval (after, by]. A nil Trigger never fires.
func (t Trigger) Fired(after, by time.Time) bool {
	next := t.Next(after)
	return !next.IsZero() && !next.After(by)
}

// Next returns the first time after the given one, or zero if there is none or the Trigger is nil.
func (t Trigger) Next(after time.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t(after)
}

// Last returns the latest time at or before now, or zero if there is none in the past four years.
func (t Trigger) Last(now time.Time) time.Time {
	const longest = (4*366 + 1) * 24 * 60 * 60
	before := func(seconds int) time.Time {
		return now.Truncate(time.Second).Add(-time.Duration(seconds) * time.Second)
	}
	seconds := sort.Search(longest, func(seconds int) bool { return t.Fired(before(seconds), now) })
	if seconds == longest {
		return time.Time{}
	}
	return t(before(seconds))
}
