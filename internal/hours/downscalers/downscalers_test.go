package downscalers_test

import (
	"testing"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/hours/downscalers"
)

var keys = []string{
	"downscaler/uptime", "downscaler/downtime", "downscaler/upscale-period", "downscaler/downscale-period",
	"downscaler/exclude", "downscaler/exclude-until", "downscaler/force-uptime",
	"another-autoscaler/start-time", "another-autoscaler/stop-time", "another-autoscaler/restart-time", "another-autoscaler/start-replicas",
	"downscaler/force-downtime",
}

// A next change that is not in the future would make the controller requeue in a hot loop.
func FuzzTheNextChangeIsInTheFuture(f *testing.F) {
	f.Add(uint8(0), "Mon-Fri 06:30-20:30 Europe/Berlin", uint8(1), "2027-01-01T00:00:00+00:00-2027-01-02T12:00:00+00:00", uint32(0))
	f.Add(uint8(2), "Sat 00:00-24:00 UTC,Sun 22:00-02:00 CET", uint8(3), "always", uint32(7_434_000))
	f.Add(uint8(7), "0 8 * * 1-7", uint8(8), "CRON_TZ=America/New_York */15 2 30 2 *", uint32(26_000_000))
	f.Add(uint8(5), "2027-04-05", uint8(6), "true", uint32(1))
	f.Add(uint8(11), "from 2027-01-02T00:00:00Z,false", uint8(4), "Mon-Fri 22:00-06:00 utc", uint32(86_400))
	f.Fuzz(func(t *testing.T, firstKey uint8, first string, secondKey uint8, second string, seconds uint32) {
		annotations := map[string]string{keys[int(firstKey)%len(keys)]: first, keys[int(secondKey)%len(keys)]: second}
		now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(seconds%(1<<27)) * time.Second)
		hours := downscalers.Read(annotations, nil)

		_, exemptUntil := hours.Exempt.At(now)
		times := []time.Time{exemptUntil, hours.Start.Next(now), hours.Stop.Next(now), hours.Restart.Next(now)}
		if hours.Rule != nil {
			state, next := hours.Rule(now, false)
			if times = append(times, next); state != v1alpha1.StateAwake && state != v1alpha1.StateAsleep {
				t.Fatalf("%q gives the state %q", annotations, state)
			}
		}
		for _, next := range times {
			if !next.IsZero() && !next.After(now) {
				t.Fatalf("at %s, %q has its next change at %s", now, annotations, next)
			}
		}
	})
}
