package downscalers

import (
	"strconv"
	"strings"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/calendar"
)

const (
	startTime     = "another-autoscaler/start-time"
	stopTime      = "another-autoscaler/stop-time"
	restartTime   = "another-autoscaler/restart-time"
	startReplicas = "another-autoscaler/start-replicas"
	stopReplicas  = "another-autoscaler/stop-replicas"
)

func (h *Hours) readAnotherAutoscaler(annotations map[string]string) {
	cron := func(key string) calendar.Trigger {
		text, found := annotations[key]
		if !found {
			return nil
		}
		trigger, err := calendar.ParseCron(text)
		if err != nil {
			h.addError(key, text, err)
		}
		h.TriggerText += key + text
		return trigger
	}
	start, stop := cron(startTime), cron(stopTime)
	h.Restart = cron(restartTime)
	if start == nil && stop == nil {
		return
	}
	h.Tool, h.OnWorkload, h.AsleepReplicas, h.AsleepReplicasKey = "Another Autoscaler", true, annotations[stopReplicas], stopReplicas
	h.Start, h.Stop, h.StartReplicas = start, nil, 1
	if text, found := annotations[startReplicas]; found {
		count, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
		if err != nil {
			h.addError(startReplicas, text, `write a count, such as "3"`)
		}
		h.StartReplicas = int32(count)
	}
	if start == nil {
		h.Stop = stop
	}
	h.Rule = func(now time.Time, sleeping bool) (v1alpha1.State, time.Time) {
		if start != nil {
			sleeping = stop != nil && stop.Last(now).After(start.Last(now))
		}
		if sleeping {
			return v1alpha1.StateAsleep, start.Next(now)
		}
		return v1alpha1.StateAwake, stop.Next(now)
	}
}
