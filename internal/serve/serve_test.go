package serve

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestALeaderStopsBeforeItsLeaseRunsOut(t *testing.T) {
	for _, duration := range []time.Duration{shortestLease, 10 * time.Second, DefaultLeaseDuration, time.Hour} {
		o := baseOptions("nodes", Options{LeaseDuration: duration})
		if *o.LeaseDuration != duration || *o.RenewDeadline+*o.RetryPeriod >= duration {
			t.Errorf("a Lease of %s lasts %s, with %s to renew it every %s", duration, *o.LeaseDuration, *o.RenewDeadline, *o.RetryPeriod)
		}
	}
}

func TestOptionsThatCannotWorkAreRefused(t *testing.T) {
	for flag, refused := range map[string][]Options{
		"--lease-duration":   {{}, {LeaseDuration: time.Second}, {LeaseDuration: 4500 * time.Millisecond}},
		"--hours-clock-file": {{LeaseDuration: DefaultLeaseDuration, HoursClockFile: filepath.Join(t.TempDir(), "absent")}},
	} {
		for _, options := range refused {
			options.Components = []string{"hours"}
			if err := options.Check(); err == nil || !strings.Contains(err.Error(), flag) {
				t.Errorf("%+v: got %v, want an error that names %s", options, err, flag)
			}
		}
	}
}

func TestTheClockReadsItsFileAndIgnoresAHalfWrittenOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "clock")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("2027-03-15T19:00:00Z")
	now, err := Options{HoursClockFile: path}.hoursClock()
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"2027-03-14T08:00:00Z\r\n", "2027-03"} {
		write(text)
		if got, want := now(), time.Date(2027, 3, 14, 8, 0, 0, 0, time.UTC); !got.Equal(want) {
			t.Errorf("after %q the clock says %s, want %s", text, got, want)
		}
	}
}
