// Package downscalers reads the annotations of Another Autoscaler, py-kube-downscaler and GoKubeDownscaler. It is pure.
// Those tools act when a timer fires. This package computes the resulting state for any given time.
package downscalers

import (
	"fmt"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/calendar"
)

// Rule returns the state at a time, and when that may next change, or zero for never.
// If the annotations ask for no change at that time, sleeping is the state.
type Rule func(now time.Time, sleeping bool) (v1alpha1.State, time.Time)

// Hours holds the parsed annotations of a workload and its namespace.
type Hours struct {
	// Rule is nil if they set no hours.
	Rule Rule
	// Tool names the tool that Rule comes from. OnWorkload is true if any of its annotations are on the workload itself.
	Tool       string
	OnWorkload bool
	// Exempt holds the periods in which the workload must be awake, regardless of Rule.
	Exempt Periods
	// AsleepReplicas is the count or percentage to keep while asleep, as written in the annotation AsleepReplicasKey.
	AsleepReplicas, AsleepReplicasKey string

	// Start sets the count to StartReplicas. Stop is set only if there is no start, so that only a user can wake the workload.
	Start, Stop, Restart calendar.Trigger
	StartReplicas        int32
	// TriggerText is the text of the annotations behind Start, Stop and Restart.
	TriggerText string

	// Errors describe annotations that cannot be parsed. Warnings describe valid ones that probably do not do what was meant.
	Errors, Warnings []string
}

// Read parses the annotations. If a workload has hours from both Another Autoscaler and a downscaler, Another Autoscaler's win.
func Read(workload, namespace map[string]string) Hours {
	var h Hours
	h.readKubeDownscaler(workload, namespace)
	h.readAnotherAutoscaler(workload)
	return h
}

func (h *Hours) addError(key, value string, cause any) {
	h.Errors = append(h.Errors, fmt.Sprintf("%s is %.60q: %v", key, value, cause))
}

func stateIf(asleep bool) v1alpha1.State {
	if asleep {
		return v1alpha1.StateAsleep
	}
	return v1alpha1.StateAwake
}
