// Package downscalers reads the annotations of Another Autoscaler, py-kube-downscaler and GoKubeDownscaler. It is pure,
// and turns what those tools do at a tick into a state that can be computed from the clock at any time.
package downscalers

import (
	"fmt"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/calendar"
)

// Rule returns the state at a time, and when to ask again, which is zero for never.
// Where the annotations leave a workload as it is, sleeping decides.
type Rule func(now time.Time, sleeping bool) (v1alpha1.State, time.Time)

// Hours is what the annotations on a workload and its namespace ask for.
type Hours struct {
	// Rule is nil if they set no hours.
	Rule Rule
	// Tool is whose annotations the Rule comes from, and OnWorkload says that some are the workload's own.
	Tool       string
	OnWorkload bool
	// Exempt is when the workload must be awake, whatever its hours.
	Exempt Periods
	// AsleepReplicas is the count or percentage to keep while asleep, as written in the annotation FloorFrom.
	AsleepReplicas, AsleepReplicasKey string

	// Start sets the count to StartReplicas. Stop is set only if nothing but a person would wake the workload again.
	Start, Stop, Restart calendar.Trigger
	StartReplicas        int32
	// TriggerText is the text that those three come from.
	TriggerText string

	// Errors are the annotations that cannot be read, and Quirks those that don't do what they seem to.
	Errors, Warnings []string
}

// Read interprets the annotations. If a workload has the hours of both tools, Another Autoscaler's win.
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
