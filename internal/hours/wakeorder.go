package hours

import (
	"math"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
)

// Entry is a workload with the decision on it.
type Entry struct {
	Workload Workload
	Decision Decision
}

// WakeOrder returns a workload's place in its namespace's order. One that has none comes after all that do.
func WakeOrder(object Object) (index int32, ordered bool) {
	if index, ordered = parseCount(object.GetAnnotations()[v1alpha1.AnnotationWakeOrder]); !ordered {
		return math.MaxInt32, false
	}
	return index, true
}

// OrderTimeout is how long each place in the order may take. schedule may be nil.
func OrderTimeout(schedule *Schedule) time.Duration {
	const fallback = 5 * time.Minute
	if schedule == nil {
		return fallback
	}
	return schedule.Spec.OrderTimeout.Or(fallback)
}

// ComesAfter reports whether the entry's write comes after that of another workload in its namespace.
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

// IsTransitioningTo reports whether the workload is to be in a state, and its pods are not there yet.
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
