package downscalers

import (
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/calendar"
)

func byUptime(up, down Periods) Rule {
	return func(now time.Time, _ bool) (v1alpha1.State, time.Time) {
		isUp, upBoundary := up.At(now)
		isDown, downBoundary := down.At(now)
		return stateIf(!isUp || isDown), calendar.Earliest(upBoundary, downBoundary)
	}
}

func byScalePeriods(upscale, downscale Periods) Rule {
	return func(now time.Time, sleeping bool) (v1alpha1.State, time.Time) {
		isUp, upBoundary := upscale.At(now)
		isDown, downBoundary := downscale.At(now)
		if isUp != isDown {
			sleeping = isDown
		} else if !isUp && len(upscale) > 0 {
			// Between periods, the one that ended last decides.
			if lastUp, lastDown := upscale.boundaries(false).Last(now), downscale.boundaries(false).Last(now); !lastUp.Equal(lastDown) {
				sleeping = lastDown.After(lastUp)
			}
		}
		return stateIf(sleeping), calendar.Earliest(upBoundary, downBoundary)
	}
}

func asleepDuring(forced Periods, otherwise Rule) Rule {
	return func(now time.Time, sleeping bool) (v1alpha1.State, time.Time) {
		isForced, boundary := forced.At(now)
		if isForced {
			return v1alpha1.StateAsleep, boundary
		}
		state, next := otherwise(now, sleeping)
		return state, calendar.Earliest(next, boundary)
	}
}
