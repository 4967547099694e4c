package hours

import (
	"math"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
)

// Entry is a workload and its decision.
type Entry struct {
	Workload Workload
	Decision Decision
}

// WakeOrder returns a workload's podtide.io/wake-order. A workload without one wakes last.
func WakeOrder(object Object) (index int32, ordered bool) {
	if index, ordered = parseCount(object.GetAnnotations()[v1alpha1.AnnotationWakeOrder]); !ordered {
		return math.MaxInt32, false
	}
	return index, true
}

// OrderTimeout is how long each stage of the wake order may take. schedule may be nil.
func OrderTimeout(schedule *Schedule) time.Duration {
	const fallback = 5 * time.Minute
	if schedule == nil {
		return fallback
	}
	return schedule.Spec.OrderTimeout.Or(fallback)
}

// ComesAfter reports whether this workload must wait for another in its namespace. Workloads sleep in reverse wake order.
func (e Entry) ComesAfter(other Object) bool {
	own, _ := WakeOrder(e.Workload.Object)
	others, _ := WakeOrder(other)
	switch {
	case e.Decision.Action == ActionWake && e.Decision.Replicas > e.Workload.Replicas:
		return others < own
	case e.Decision.Action == ActionSleep && e.Decision.Replicas < e.Workload.Replicas:
		return others > own
	}
	return false
}

// IsTransitioningTo reports whether the desired state is the given one, and the pods have not reached it yet.
func (e Entry) IsTransitioningTo(state v1alpha1.State) bool {
	w, d := e.Workload, e.Decision
	if d.State != state {
		return false
	}
	if state == v1alpha1.StateAwake {
		return d.Replicas > w.Replicas || w.Ready < d.Replicas
	}
	return d.Replicas < w.Replicas || w.Running > d.Replicas
}
