package scaling

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Settling says how a cluster came to rest.
type Settling struct {
	// Took is the time until the last change.
	Took time.Duration
	// LongestPause is the longest rest that a change followed. If it is close to the autoscaler's quiet period, that period is too short.
	LongestPause time.Duration
	// Capped means that the autoscaler was stopped at the SettleLimit.
	Capped bool
}

func (s Settling) String() string {
	verb := "settled in"
	if s.Capped {
		verb = "NOT SETTLED after"
	}
	return fmt.Sprintf("%s %.0f s, longest pause %.0f s", verb, s.Took.Seconds(), s.LongestPause.Seconds())
}

// Settle shortens the autoscaler's waits, and returns the cluster once the autoscaler has nothing more to do.
func (c *Cluster) Settle(ctx context.Context, boot time.Duration) (s Snapshot, settling Settling, err error) {
	if err := c.Autoscaler.SetDelays(ctx, boot, ShortWait); err != nil {
		return s, settling, err
	}
	var state string
	began := time.Now()
	lastChange := began
	s, err = c.Until(ctx, func(s Snapshot) (string, error) {
		if now := s.state(); now != state || s.Unsteady() != "" {
			settling.LongestPause = max(settling.LongestPause, time.Since(lastChange))
			state, lastChange = now, time.Now()
			if settling.Took = time.Since(began); settling.Took > c.SettleLimit && !settling.Capped {
				// The moves under way still finish, so that a node and its replacement are not both charged.
				settling.Capped = true
				return "the last moves", c.Autoscaler.SetDelays(ctx, boot, LongWait)
			}
			return cmp.Or(s.Unsteady(), "the cluster to stop changing"), nil
		}
		if done, err := c.Autoscaler.IsDone(ctx, lastChange); err != nil || done {
			return "", err
		}
		return "the autoscaler to look at the unchanged cluster", nil
	})
	return s, settling, err
}

func (s Snapshot) state() string {
	return fmt.Sprint(slices.Sorted(maps.Keys(s.Machines)), slices.Sorted(maps.Keys(s.Pods)))
}
