package calendar

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/kube/manifest"
)

// validateWithCRD returns the Schedule CRD's validation error for a spec.
func validateWithCRD(spec v1alpha1.ScheduleSpec) error {
	data, err := json.Marshal(v1alpha1.Schedule{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Schedule"},
		ObjectMeta: metav1.ObjectMeta{Name: "office"},
		Spec:       spec,
	})
	if err != nil {
		return err
	}
	docs, err := manifest.Read([]string{"-"}, bytes.NewReader(data))
	if err == nil {
		_, err = manifest.NewReader(docs)
	}
	return err
}

func withWindows(windows ...string) v1alpha1.ScheduleSpec {
	return v1alpha1.ScheduleSpec{TimeZone: "UTC", Awake: windows}
}

func withHolidays(holidays ...string) v1alpha1.ScheduleSpec {
	return v1alpha1.ScheduleSpec{TimeZone: "UTC", Awake: []string{"Mon 08:00-19:00"}, Holidays: holidays}
}

func withZone(zone string) v1alpha1.ScheduleSpec {
	return v1alpha1.ScheduleSpec{TimeZone: zone, Awake: []string{"Mon 08:00-19:00"}}
}

func TestSpellingsThatMeanTheSame(t *testing.T) {
	office, christmas := withWindows("Mon-Fri 08:00-19:00"), withHolidays("2026-12-24", "2026-12-25")
	for _, pair := range [][2]v1alpha1.ScheduleSpec{
		{withWindows("mon-fri 8:00-19:00"), office},
		{withWindows("Monday–Friday 08:00 - 19:00"), office},
		{withWindows(" MON - FRI:\u00a008:00—19:00 "), office},
		{withWindows("Monday to Friday 8am to 7 PM"), office},
		{withWindows("Mon,Tues, Wed-Thurs ,Fri 08:00-19:00"), office},
		{withWindows("Fri-Mon 22:00-2:00"), withWindows("Mon,Fri,Sat,Sun 22:00-02:00")},
		{withWindows("daily 12pm-12am"), withWindows("Sun-Sat 12:00-24:00")},
		{withWindows("Sat 12:30am-12:30pm"), withWindows("Sat 00:30-12:30")},
		{withHolidays("2026-12-24..2026-12-25"), christmas},
		{withHolidays("2026-12-24/2026-12-25"), christmas},
		{withHolidays("2026-12-24 – 2026-12-25"), christmas},
		{withHolidays("2026-12-25", "2026-12-24 to 2026-12-25"), christmas},
	} {
		typed, err := New(pair[0])
		if crdErr := validateWithCRD(pair[0]); err != nil || crdErr != nil {
			t.Fatalf("%+v: the parser says %v, and the CRD %v", pair[0], err, crdErr)
		}
		plain, _ := New(pair[1])
		if diff := cmp.Diff([]any{plain.windows, plain.holidays}, []any{typed.windows, typed.holidays}, cmp.AllowUnexported(window{}, span{})); diff != "" {
			t.Errorf("%+v: %s", pair[0], diff)
		}
	}
}

func TestErrorsNameTheFieldAndTheCause(t *testing.T) {
	for _, test := range []struct {
		spec         v1alpha1.ScheduleSpec
		field, cause string
	}{
		{withZone("CEST"), "spec.timeZone", "such as Europe/Berlin"},
		{withZone("EST"), "spec.timeZone", "when the clocks change"},
		{withZone("+02:00"), "spec.timeZone", "an offset"},
		{withZone("Local"), "spec.timeZone", "IANA"},
		{withZone(""), "spec.timeZone", "IANA"},
		{withZone("europe/berlin"), "spec.timeZone", "capitals"},
		{withZone("Europe/Munich"), "spec.timeZone", "no such time zone"},
		{withWindows([]string{}...), "spec.awake", "at least one"},
		{withWindows("Sat 08:00-12:00", "Mon-Fri 8-7"), "spec.awake[1]", `"Mon-Fri 08:00-19:00"`},
		{withWindows("Mon-Fri 9:00-5:00"), "spec.awake[0]", "hours are ambiguous"},
		{withWindows("Mon-Fri 1:00-5pm"), "spec.awake[0]", "hours are ambiguous"},
		{withWindows("Mon 08:00-8:00"), "spec.awake[0]", "00:00-24:00"},
		{withWindows("Mon 8am-8:00am"), "spec.awake[0]", "00:00-24:00"},
		{withWindows("Mon-Monday 08:00-19:00"), "spec.awake[0]", "days are ambiguous"},
		{withWindows("Mon-Wed-Fri 08:00-19:00"), "spec.awake[0]", "Mon,Wed,Fri"},
		{withWindows("Weekdays 08:00-19:00"), "spec.awake[0]", "Mon-Fri"},
		{withWindows("08:00-19:00"), "spec.awake[0]", "Daily"},
		{withWindows("Mon", "Wed 08:00-19:00"), "spec.awake[0]", "hours"},
		{withWindows("Mon 08:00-24:30"), "spec.awake[0]", "of day"},
		{withWindows("Mon 24:00-02:00"), "spec.awake[0]", "end"},
		{withWindows("Mon 08:00-19:00 Europe/Berlin"), "spec.awake[0]", "of day"},
		{withWindows("Mon 08:00-12:00,13:00-19:00"), "spec.awake[0]", "one start and one end"},
		{withWindows("Mon 08:00-19:00" + strings.Repeat(" ", maxWindowLength)), "spec.awake[0]", "100"},
		{withWindows(slices.Repeat([]string{"Mon 08:00-19:00"}, maxWindows+1)...), "spec.awake", "at most 64"},
		{withHolidays("2027-02-29"), "spec.holidays[0]", "there is no"},
		{withHolidays("2027-04-01..2027-04-31"), "spec.holidays[0]", "there is no"},
		{withHolidays("01/02/2027"), "spec.holidays[0]", "year-month-day"},
		{withHolidays("2027-01-02..2027-01-01"), "spec.holidays[0]", "ends before it starts"},
		{withHolidays(slices.Repeat([]string{"2027-01-01"}, maxHolidays+1)...), "spec.holidays", "at most 1000"},
	} {
		_, parserErr := New(test.spec)
		for validator, err := range map[string]error{"parser": parserErr, "CRD": validateWithCRD(test.spec)} {
			if err == nil || !strings.Contains(err.Error(), test.field) || !strings.Contains(err.Error(), test.cause) {
				t.Errorf("%.120s: the %s says %v, want %s … %s", fmt.Sprint(test.spec), validator, err, test.field, test.cause)
			}
		}
	}
}

func TestTheLargestScheduleIsWithinTheCELCostLimit(t *testing.T) {
	spec := withHolidays(slices.Repeat([]string{fmt.Sprintf("%-*s", maxHolidayLength, "2027-01-01..2027-01-02")}, maxHolidays)...)
	spec.Awake = slices.Repeat([]string{fmt.Sprintf("%-*s", maxWindowLength, "Mon 1:00-1:30")}, maxWindows)
	if err := validateWithCRD(spec); err != nil {
		t.Error(err)
	}
}

func checkAgreement(t interface{ Fatalf(string, ...any) }, spec v1alpha1.ScheduleSpec) {
	_, parserErr := New(spec)
	if crdErr := validateWithCRD(spec); (parserErr == nil) != (crdErr == nil) {
		t.Fatalf("%q %q %q: the parser says %v, and the CRD %v", spec.TimeZone, spec.Awake, spec.Holidays, parserErr, crdErr)
	}
}

// withTypos generates text that matches a pattern, and sometimes adds a typo.
func withTypos(pattern string) *rapid.Generator[string] {
	valid, typos := rapid.StringMatching(pattern), rapid.SampledFrom([]string{"", "0", "2", "9", " ", "\t", "\n", "-", ",", ":", "m", "s", "to", "ſ", "/", "."})
	return rapid.Custom(func(t *rapid.T) string {
		text := []rune(valid.Draw(t, "text"))
		if rapid.IntRange(0, 2).Draw(t, "slip") == 2 {
			at := rapid.IntRange(0, len(text)-1).Draw(t, "at")
			text = slices.Replace(text, at, at+rapid.IntRange(0, 1).Draw(t, "over"), []rune(typos.Draw(t, "with"))...)
		}
		return string(text)
	})
}

func TestTheCRDAndTheParserAgree(t *testing.T) {
	const (
		weekday = `(Mon|monday|TUES|Wed|thur|Friday|sat|Sun)`
		through = `(-| - |–| to )`
		days    = ` ?(Daily|` + weekday + `((,|, |` + through + `)` + weekday + `){0,2}):? `
		time24  = `(0?[0189]|1[023]|2[34]):[03]0`
		time12  = `(0?[18]|12)(:[03]0)? ?(am|PM)`
		date    = `20(00|26|28)-(0[24]|12)-(01|29|30|31)`
	)
	windows := withTypos(days + `(` + time24 + through + time24 + `|` + time12 + through + time12 + `) ?`)
	holidays := withTypos(date + `( ?(\.\.|/|-|to) ?` + date + `)? ?`)
	zones := withTypos(`UTC|CET|Europe/Berlin|Etc/GMT\+2|America/Argentina/Salta|America/Port-au-Prince`)
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			checkAgreement(t, withWindows(windows.Draw(t, "window")))
		}
		checkAgreement(t, withHolidays(holidays.Draw(t, "holiday")))
		checkAgreement(t, withZone(zones.Draw(t, "zone")))
	})
}

func TestTheCRDKnowsEveryDate(t *testing.T) {
	for month := range 14 {
		for _, date := range []int{0, 1, 28, 29, 30, 31, 32, 40} {
			checkAgreement(t, withHolidays(fmt.Sprintf("2027-%02d-%02d", month, date)))
		}
	}
	for year := 1999; year <= 2100; year++ {
		checkAgreement(t, withHolidays(fmt.Sprintf("%d-02-29", year)))
	}
}

func FuzzTheCRDAndTheParserAgree(f *testing.F) {
	f.Add("Mon-Fri 08:00-19:00")
	f.Add("2026-12-24..2027-01-01")
	f.Fuzz(func(t *testing.T, text string) {
		checkAgreement(t, withWindows(text))
		checkAgreement(t, withHolidays(text))
		if parsed, err := New(withWindows(text)); err == nil {
			now := time.Date(2027, 3, 28, 0, 30, 0, 0, time.UTC)
			state, next := parsed.At(now)
			if after, _ := parsed.At(next); !next.IsZero() && (!next.After(now) || after == state) {
				t.Fatalf("%q is %s at %s, and %s at its next change, %s", text, state, now, after, next)
			}
		}
	})
}
