package forecast

import (
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/inputs"
)

// applyAutoscalers moves each workload's count into its autoscaler's range, and decides its working hours again.
// Charts leave replicas out when they ship an autoscaler, so the count in a manifest is often just the default of 1.
func applyAutoscalers(entries []inputs.Entry) {
	for i := range entries {
		entry := &entries[i]
		w, scaledObject := entry.Workload, entry.Input.ScaledObject
		replicas := scaleByHPA(w.Replicas, entry.HPA)
		switch {
		case entry.Decision.AwakeReplicas != w.Replicas:
			// It is asleep, and the count that it wakes to was saved from a running cluster.
			continue
		case scaledObject != nil && scaledObject.Replicas == 0:
			// KEDA is paused.
			continue
		case scaledObject != nil:
			replicas = scaledObject.TargetRange.Clamp(w.Replicas)
		}
		if replicas != w.Replicas {
			entry.Input.Workload = w.Kind.Read(w.Apply(hours.Decision{Action: hours.ActionWake, Replicas: replicas}))
			entry.Workload, entry.Decision = entry.Input.Workload, hours.Decide(entry.Input)
		}
	}
}

// scaleByHPA returns the count that a HorizontalPodAutoscaler sets before it reads any metric. It never scales up from zero.
func scaleByHPA(replicas int32, hpa hours.ReplicaRange) int32 {
	if replicas == 0 {
		return 0
	}
	return hpa.Clamp(replicas)
}
