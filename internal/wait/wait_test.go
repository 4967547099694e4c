package wait

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

// logOfWaiting runs on a fake clock. down says why the target is not up at each moment.
func logOfWaiting(t *testing.T, limit time.Duration, down func(elapsed time.Duration) error) []string {
	var output strings.Builder
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), limit, errors.New("timed out"))
		defer cancel()
		db, err := parseTarget("tcp://db:5432")
		must(t, err)
		began := time.Now()
		waitForAll(ctx, []target{db}, func(context.Context, target) error { return down(time.Since(began)) }, log.New(&output, "", 0))
	})
	return strings.Split(strings.TrimSpace(output.String()), "\n")
}

func TestTheLogHasEachNewReasonAndAReminderEveryMinute(t *testing.T) {
	got := logOfWaiting(t, time.Hour, func(elapsed time.Duration) error {
		switch {
		case elapsed < 30*time.Second:
			return errors.New("no such host")
		case elapsed < 2*time.Minute:
			return errors.New("connection refused")
		}
		return nil
	})
	want := []string{
		"waiting for tcp://db:5432: no such host",
		"waiting for tcp://db:5432: connection refused",
		"waiting for tcp://db:5432: connection refused",
		"tcp://db:5432 is up",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("log (-want +got):\n%s", diff)
	}
}

func TestAReasonThatKeepsChangingDoesNotFloodTheLog(t *testing.T) {
	got := logOfWaiting(t, time.Minute, func(elapsed time.Duration) error { return fmt.Errorf("down at %s", elapsed) })
	if len(got) > 13 {
		t.Errorf("a minute's log has %d lines, want at most one every 5 s and the last:\n%s", len(got), strings.Join(got, "\n"))
	}
}
