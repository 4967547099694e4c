package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const exampleWindow = `"Mon-Fri 08:00-19:00"`

// window is an interval that starts on certain weekdays. start and end are offsets from that day's midnight.
type window struct {
	days       [7]bool
	start, end time.Duration
}

var (
	// rangeSeparator is the word "to" or any kind of dash, since word processors replace hyphens.
	rangeSeparator = regexp.MustCompile(`(?i)\pZ*\p{Pd}\pZ*|\pZ+to\pZ+`)
	clock24        = regexp.MustCompile(`^([01]?[0-9]|2[0-4]):([0-5][0-9])$`)
	clock12        = regexp.MustCompile(`(?i)^(0?[1-9]|1[0-2])(?::([0-5][0-9]))?\pZ*([ap])m$`)
	bareHour       = regexp.MustCompile(`^[0-9]{1,2}$`)

	dayNames = [7][]string{
		time.Sunday:    {"sun", "sunday"},
		time.Monday:    {"mon", "monday"},
		time.Tuesday:   {"tue", "tues", "tuesday"},
		time.Wednesday: {"wed", "weds", "wednesday"},
		time.Thursday:  {"thu", "thur", "thurs", "thursday"},
		time.Friday:    {"fri", "friday"},
		time.Saturday:  {"sat", "saturday"},
	}
)

func parseWindow(text string) (w window, err error) {
	firstDigit := strings.IndexAny(text, "0123456789")
	if firstDigit < 0 {
		return w, errors.New(`has no hours; write "Mon,Wed 08:00-19:00", in quotes, or "Sat 00:00-24:00" for a whole day`)
	}
	if w.days, err = parseDays(strings.TrimSuffix(trim(text[:firstDigit]), ":")); err != nil {
		return w, err
	}
	w.start, w.end, err = parseHours(trim(text[firstDigit:]))
	return w, err
}

// trim removes Unicode spaces, but not line breaks or tabs.
func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return unicode.Is(unicode.Z, r) })
}

func parseDays(text string) (days [7]bool, err error) {
	switch text = trim(text); {
	case text == "":
		return days, errors.New(`has no days; write ` + exampleWindow + ` or "Daily 08:00-19:00"`)
	case strings.EqualFold(text, "daily"):
		text = "Mon-Sun"
	}
	for item := range strings.SplitSeq(text, ",") {
		var ends []int
		for _, name := range rangeSeparator.Split(trim(item), -1) {
			weekday := slices.IndexFunc(dayNames[:], func(names []string) bool {
				return slices.ContainsFunc(names, func(known string) bool { return strings.EqualFold(name, known) })
			})
			if weekday < 0 {
				return days, fmt.Errorf("%q is not a day; name days in English, as in %s", name, exampleWindow)
			}
			ends = append(ends, weekday)
		}
		first, last := ends[0], ends[len(ends)-1]
		if len(ends) > 2 || len(ends) == 2 && first == last {
			return days, errors.New(`days are ambiguous; write a range as "Mon-Fri", a list as "Mon,Wed,Fri", and every day as "Daily"`)
		}
		for weekday := first; weekday != last; weekday = (weekday + 1) % 7 {
			days[weekday] = true
		}
		days[last] = true
	}
	return days, nil
}

func parseHours(text string) (start, end time.Duration, err error) {
	ends := rangeSeparator.Split(text, -1)
	if len(ends) != 2 {
		return 0, 0, errors.New("needs one start and one end, as in " + exampleWindow + "; list each window by itself")
	}
	if start, err = parseTime(ends[0]); err != nil {
		return 0, 0, err
	}
	if end, err = parseTime(ends[1]); err != nil {
		return 0, 0, err
	}
	// In "9:00-5:00" the end is more likely five in the afternoon than five the next morning.
	nineToFive := clock24.MatchString(ends[1]) && len(ends[1]) == len("5:00") && end >= time.Hour && end < start && start < 13*time.Hour
	switch {
	case nineToFive, clock12.MatchString(ends[0]) != clock12.MatchString(ends[1]):
		return 0, 0, errAmbiguousHours
	case start == day:
		return 0, 0, errors.New(`24:00 only ends a window; start the next day's at 00:00, as in "Sat 00:00-06:00"`)
	case start == end:
		return 0, 0, errors.New(`starts when it ends, which could mean no time or a whole day; write a whole day as "Sat 00:00-24:00"`)
	case end < start:
		end += day
	}
	return start, end, nil
}

var errAmbiguousHours = errors.New("hours are ambiguous; write " + exampleWindow + ` or "Mon-Fri 8am-7pm"`)

func parseTime(text string) (time.Duration, error) {
	if parts := clock24.FindStringSubmatch(text); parts != nil && sinceMidnight(parts[1], parts[2]) <= day {
		return sinceMidnight(parts[1], parts[2]), nil
	}
	if parts := clock12.FindStringSubmatch(text); parts != nil {
		since := sinceMidnight(parts[1], parts[2]) % (day / 2)
		if strings.EqualFold(parts[3], "p") {
			since += day / 2
		}
		return since, nil
	}
	if bareHour.MatchString(text) {
		return 0, errAmbiguousHours
	}
	return 0, fmt.Errorf("%q is not a time of day; write %s, and the zone in timeZone", text, exampleWindow)
}

func sinceMidnight(hours, minutes string) time.Duration {
	h, _ := strconv.Atoi(hours)
	m, _ := strconv.Atoi(cmp.Or(minutes, "0"))
	return time.Duration(h)*time.Hour + time.Duration(m)*time.Minute
}
