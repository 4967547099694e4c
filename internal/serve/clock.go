package serve

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"
)

// hoursClock returns the clock that working hours are read from.
func (o Options) hoursClock() (func() time.Time, error) {
	if o.HoursClockFile == "" {
		return func() time.Time { return time.Now().Add(o.HoursClockOffset) }, nil
	}
	first, err := readTimeFile(o.HoursClockFile)
	if err != nil {
		return nil, fmt.Errorf("--hours-clock-file: %w", err)
	}
	var last atomic.Pointer[time.Time]
	last.Store(&first)
	return func() time.Time {
		// The file is briefly empty or partial while it is being written.
		if now, err := readTimeFile(o.HoursClockFile); err == nil {
			last.Store(&now)
		}
		return *last.Load()
	}, nil
}

func readTimeFile(path string) (time.Time, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return time.Time{}, err
	}
	parsed, err := time.Parse(time.RFC3339, strings.TrimSpace(string(text)))
	if err != nil {
		return time.Time{}, fmt.Errorf("%s holds no RFC 3339 time; write one such as 2027-03-15T19:00:00Z", path)
	}
	return parsed, nil
}
