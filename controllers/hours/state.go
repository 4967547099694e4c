package hours

import (
	"sync"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/calendar"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/podrecord"
)

// workloadState is what this process remembers of a workload, to repeat no Event and to bound its writes and its waits.
type workloadState struct {
	decision hours.Decision
	writes   writeCounter
	saving   podrecord.Savings
	// asleepReplicas is its count when it was last seen asleep.
	asleepReplicas *int32
	// waitsFor comes before it in its namespace's order.
	waitsFor     hours.Ref
	waitingSince time.Time
	// kedaPeer is its ScaledObject or its target, which must hear of each new version.
	kedaPeer hours.Ref
	version  string
}

// next returns the record of a new decision.
func (r workloadState) next(in *hours.Input, decision hours.Decision) workloadState {
	next := workloadState{
		decision: decision, writes: r.writes.resetIfExpired(decision.State, in.Now), saving: podrecord.SavedPerHour(in.Workload),
		kedaPeer: in.Workload.Target, version: in.Workload.Object.GetResourceVersion(),
	}
	if in.ScaledObject != nil {
		next.kedaPeer = in.ScaledObject.Ref()
	}
	if decision.Action == r.decision.Action {
		next.waitingSince = r.waitingSince
	}
	if decision.Action != hours.ActionNone {
		next.asleepReplicas = r.asleepReplicas
	} else if decision.State == v1alpha1.StateAsleep {
		next.asleepReplicas = new(in.Workload.Replicas)
	}
	return next
}

// markFailed notes that the decision was not carried out, and why.
func (r *workloadState) markFailed(why hours.Reason) {
	r.decision.Warnings = append(r.decision.Warnings, why)
	r.keepPreviousState()
}

func (r *workloadState) keepPreviousState() {
	switch r.decision.Action {
	case hours.ActionSleep:
		r.decision.State = v1alpha1.StateAwake
	case hours.ActionWake:
		r.decision.State = v1alpha1.StateAsleep
	}
}

// writeCounter counts the writes to a workload in one state. The count in its annotations outlives a restart;
// this one ends a fight with a tool that erases them too.
type writeCounter struct {
	state v1alpha1.State
	count int
	// until is when the count starts again: at the next boundary, or after a day.
	until time.Time
	// lastVersion is the resourceVersion that the last write replaced. To see it again is a slow cache, not a rival.
	lastVersion string
}

func (w writeCounter) resetIfExpired(state v1alpha1.State, now time.Time) writeCounter {
	if w.state != state || !now.Before(w.until) {
		return writeCounter{}
	}
	return w
}

func (w *writeCounter) add(decision hours.Decision, version string) {
	if w.count == 0 {
		w.state, w.until = decision.State, calendar.Earliest(decision.RequeueAt, decision.At.Add(hours.RevertBackoff))
	}
	w.count, w.lastVersion = w.count+1, version
}

// stateStore holds a record by request, and keeps the gauges equal to their sum.
// One request is never reconciled twice at once, so a get and a put need no lock between them.
type stateStore struct{ byRequest sync.Map }

func (r *stateStore) get(request ctrl.Request) workloadState {
	stored, _ := r.byRequest.Load(request)
	found, _ := stored.(workloadState)
	return found
}

func (r *stateStore) put(kind *hours.Kind, request ctrl.Request, next workloadState) {
	last := r.get(request)
	addToGauges(kind, next.decision, +1)
	addToGauges(kind, last.decision, -1)
	updateSavingsGauges(last.saving, next.saving)
	if next.decision.State == "" && next.writes.count == 0 {
		r.byRequest.Delete(request)
		return
	}
	r.byRequest.Store(request, next)
}
