package downscalers

import (
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/calendar"
)

func byUptime(up, down Periods) Rule {
	return func(now time.Time, _ bool) (v1alpha1.State, time.Time) {
		isUp, upEdge := up.At(now)
		isDown, downEdge := down.At(now)
		return stateIf(!isUp || isDown), calendar.Earliest(upEdge, downEdge)
	}
}

func byScalePeriods(upscale, downscale Periods) Rule {
	return func(now time.Time, sleeping bool) (v1alpha1.State, time.Time) {
		isUp, upEdge := upscale.At(now)
		isDown, downEdge := downscale.At(now)
		if isUp != isDown {
			sleeping = isDown
		} else if !isUp && len(upscale) > 0 {
			// Between periods it stays as the last one left it.
			if lastUp, lastDown := upscale.nextEdge(false).Last(now), downscale.nextEdge(false).Last(now); !lastUp.Equal(lastDown) {
				sleeping = lastDown.After(lastUp)
			}
		}
		return stateIf(sleeping), calendar.Earliest(upEdge, downEdge)
	}
}

func asleepDuring(forced Periods, otherwise Rule) Rule {
	return func(now time.Time, sleeping bool) (v1alpha1.State, time.Time) {
		isForced, edge := forced.At(now)
		if isForced {
			return v1alpha1.StateAsleep, edge
		}
		state, next := otherwise(now, sleeping)
		return state, calendar.Earliest(next, edge)
	}
}
