package downscalers

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/calendar"
)

const (
	maxPeriods = 64
	instant    = `\d{4}-\d\d-\d\d[T ]\d\d?:\d\d:\d\d(?:\.\d+)?(?:[-+]\d\d:\d\d|Z)`
)

var (
	recurring = regexp.MustCompile(`(?i)^(?:([a-z]{3})(?:-([a-z]{3}))?\s+)?(\d\d:\d\d)-(\d\d:\d\d)(?:\s+(\S{1,64}))?$`)
	absolute  = regexp.MustCompile(`(?i)^(` + instant + `)\s*-\s*(` + instant + `)$`)
	openEnded = regexp.MustCompile(`(?i)^(from|until)\s*-?\s*(` + instant + `)$`)
	// pythonAbsolute is the one spelling of an absolute period that py-kube-downscaler accepts.
	pythonAbsolute = regexp.MustCompile(`^(?:-?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[-+]\d\d:\d\d){2}$`)

	weekdays = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}

	errNotAPeriod = errors.New(`write always, never, or periods such as "Mon-Fri 06:30-20:30 Europe/Berlin", "from 2027-01-01T00:00:00Z" or "2027-01-01T00:00:00Z - 2027-01-02T12:00:00Z"`)
	errIncomplete = errors.New(`the downscaler's DEFAULT_WEEKFRAME and DEFAULT_TIMEZONE are not read; write the days and the zone, as in "Mon-Fri 06:30-20:30 Europe/Berlin"`)
	errEmpty      = errors.New(`it does not end after it starts, so it never matches; write a whole day as "Sat-Sat 00:00-24:00 UTC"`)
)

func (h *Hours) parsePeriods(key, text string) (periods Periods) {
	switch {
	case equalsWord(text, "never"), equalsWord(text, "false"):
		return nil
	case strings.Count(text, ",") >= maxPeriods:
		h.addError(key, text, fmt.Sprintf("there may be at most %d periods", maxPeriods))
		return nil
	}
	for item := range strings.SplitSeq(text, ",") {
		switch p, err := parsePeriod(strings.TrimSpace(item)); {
		case errors.Is(err, errEmpty):
			h.Warnings = append(h.Warnings, fmt.Sprintf("%s has %.60q: %v", key, item, err))
			periods = append(periods, constant(false))
		case err != nil:
			h.addError(key, item, err)
		default:
			periods = append(periods, p)
		}
	}
	return periods
}

// parsePeriod accepts what either downscaler does.
func parsePeriod(text string) (period, error) {
	switch strings.ToLower(text) {
	case "always", "true":
		return constant(true), nil
	case "never", "false":
		return constant(false), nil
	}
	if parts := recurring.FindStringSubmatch(text); parts != nil {
		return parseRecurring(parts[1], parts[2], parts[3], parts[4], parts[5])
	}
	if parts := absolute.FindStringSubmatch(text); parts != nil {
		return parseAbsolute(parts[1], parts[2], pythonAbsolute.MatchString(text))
	}
	if parts := openEnded.FindStringSubmatch(text); parts != nil {
		if at, valid := parseInstant(parts[2]); valid && equalsWord(parts[1], "from") {
			return since(at), nil
		} else if valid {
			return between(time.Time{}, at), nil
		}
	}
	return nil, errNotAPeriod
}

// parseAbsolute includes the last second where py-kube-downscaler would. GoKubeDownscaler does not.
func parseAbsolute(from, to string, includesEnd bool) (period, error) {
	start, startOK := parseInstant(from)
	end, endOK := parseInstant(to)
	if includesEnd {
		end = end.Add(time.Second)
	}
	switch {
	case !startOK || !endOK:
		return nil, errNotAPeriod
	case !end.After(start):
		return nil, errEmpty
	}
	return between(start, end), nil
}

func parseRecurring(firstDay, lastDay, from, to, zoneName string) (period, error) {
	if firstDay == "" || zoneName == "" {
		return nil, errIncomplete
	}
	first := slices.Index(weekdays, strings.ToLower(firstDay))
	last := first
	if lastDay != "" {
		last = slices.Index(weekdays, strings.ToLower(lastDay))
	}
	if first < 0 || last < 0 {
		return nil, errNotAPeriod
	}
	zone, err := loadZone(zoneName)
	if err != nil {
		return nil, err
	}
	start, end := sinceMidnight(from), sinceMidnight(to)
	if start == end {
		return nil, errEmpty
	}
	weekly := calendar.Weekly(zone, time.Weekday(first), time.Weekday(last), start, end)
	return func(now time.Time) (bool, time.Time) {
		state, boundary := weekly.At(now)
		return state == v1alpha1.StateAwake, boundary
	}, nil
}

// sinceMidnight reads a time that matched hh:mm.
func sinceMidnight(clock string) time.Duration {
	hours, _ := strconv.Atoi(clock[:2])
	minutes, _ := strconv.Atoi(clock[3:])
	return min(time.Duration(hours*60+minutes)*time.Minute, 24*time.Hour)
}

// parseInstant takes a time without a zone as UTC. Like Python's strptime, it needs no leading zeros.
func parseInstant(text string) (time.Time, bool) {
	text = strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	for _, layout := range []string{"2006-1-2T15:4:5Z07:00", "2006-1-2T15:4:5", "2006-1-2T15:4", "2006-1-2"} {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed.UTC(), true
		}
	}
	return time.Time{}, false
}
