package wait

import (
	"context"
	"errors"
	"log"
	"sync"
	"sync/atomic"
	"time"
)

const (
	initialBackoff = 100 * time.Millisecond
	maxBackoff     = 2 * time.Second
	// A target is logged when its error changes, at most every minLogInterval, and at least every reminderInterval.
	minLogInterval   = 5 * time.Second
	reminderInterval = time.Minute
)

type probeFunc func(context.Context, target) error

// waitForAll waits for the targets concurrently, and reports whether all were up before ctx ended.
func waitForAll(ctx context.Context, targets []target, probe probeFunc, logger *log.Logger) bool {
	var (
		waiting sync.WaitGroup
		gaveUp  atomic.Bool
	)
	for _, t := range targets {
		waiting.Go(func() {
			if lastErr := waitForOne(ctx, t, probe, logger); lastErr != nil {
				gaveUp.Store(true)
				logger.Printf("%v while waiting for %s: %v", context.Cause(ctx), t, lastErr)
				return
			}
			logger.Printf("%s is up", t)
		})
	}
	waiting.Wait()
	return !gaveUp.Load()
}

// waitForOne returns nil once the target is up, or the last probe's error when ctx ends.
func waitForOne(ctx context.Context, t target, probe probeFunc, logger *log.Logger) error {
	var (
		lastErr  = errors.New("no answer yet")
		logged   string
		loggedAt time.Time
	)
	for backoff := initialBackoff; ; backoff = min(2*backoff, maxBackoff) {
		err := probe(ctx, t)
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return lastErr
		}
		lastErr = err
		if quiet := time.Since(loggedAt); quiet >= reminderInterval || quiet >= minLogInterval && lastErr.Error() != logged {
			logged, loggedAt = lastErr.Error(), time.Now()
			logger.Printf("waiting for %s: %s", t, logged)
		}
		select {
		case <-ctx.Done():
			return lastErr
		case <-time.After(backoff):
		}
	}
}
