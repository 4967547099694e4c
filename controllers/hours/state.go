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

// record is what this process remembers of a workload, to repeat no Event and to bound its writes and its waits.
type record struct {
	decision hours.Decision
	writes   writes
	saving   podrecord.Savings
	// asleepAt is its count when it was last seen asleep.
	asleepAt *int32
	// waitsFor comes before it in its namespace's order.
	waitsFor     hours.Ref
	waitingSince time.Time
	// partner is its ScaledObject or its target, which must hear of each new version.
	partner hours.Ref
	version string
}

// next returns the record of a new decision.
func (r record) next(in *hours.Input, decision hours.Decision) record {
	next := record{
		decision: decision, writes: r.writes.carriedInto(decision.State, in.Now), saving: podrecord.SavedPerHour(in.Workload),
		partner: in.Workload.Target, version: in.Workload.Object.GetResourceVersion(),
	}
	if in.Scaler != nil {
		next.partner = in.Scaler.Ref()
	}
	if decision.Action == r.decision.Action {
		next.waitingSince = r.waitingSince
	}
	if decision.Action != hours.ActionNone {
		next.asleepAt = r.asleepAt
	} else if decision.State == v1alpha1.StateAsleep {
		next.asleepAt = new(in.Workload.Replicas)
	}
	return next
}

// leftAsItIs notes that the decision was not carried out, and why.
func (r *record) leftAsItIs(why hours.Reason) {
	r.decision.Warnings = append(r.decision.Warnings, why)
	r.unchanged()
}

func (r *record) unchanged() {
	switch r.decision.Action {
	case hours.ActionSleep:
		r.decision.State = v1alpha1.StateAwake
	case hours.ActionWake:
		r.decision.State = v1alpha1.StateAsleep
	}
}

// writes counts the writes to a workload in one state. The count in its annotations outlives a restart;
// this one ends a fight with a tool that erases them too.
type writes struct {
	state v1alpha1.State
	count int
	// until is when the count starts again: at the next boundary, or after a day.
	until time.Time
	// lastVersion is the resourceVersion that the last write replaced. To see it again is a slow cache, not a rival.
	lastVersion string
}

func (w writes) carriedInto(state v1alpha1.State, now time.Time) writes {
	if w.state != state || !now.Before(w.until) {
		return writes{}
	}
	return w
}

func (w *writes) add(decision hours.Decision, version string) {
	if w.count == 0 {
		w.state, w.until = decision.State, calendar.Earliest(decision.LookAgain, decision.At.Add(hours.Truce))
	}
	w.count, w.lastVersion = w.count+1, version
}

// records holds a record by request, and keeps the gauges equal to their sum.
// One request is never reconciled twice at once, so a get and a put need no lock between them.
type records struct{ byRequest sync.Map }

func (r *records) get(request ctrl.Request) record {
	stored, _ := r.byRequest.Load(request)
	found, _ := stored.(record)
	return found
}

func (r *records) put(kind *hours.Kind, request ctrl.Request, next record) {
	last := r.get(request)
	tally(kind, next.decision, +1)
	tally(kind, last.decision, -1)
	tallySaving(last.saving, next.saving)
	if next.decision.State == "" && next.writes.count == 0 {
		r.byRequest.Delete(request)
		return
	}
	r.byRequest.Store(request, next)
}
