package hours

import (
	"fmt"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/calendar"
	"github.com/podtide/podtide/internal/hours/downscalers"
)

const (
	// MostUndone is how often a sleep may be undone before Podtide gives up. It leaves room for a few deploys in a night.
	MostUndone = 4
	// Truce is the longest that it gives up for.
	Truce = 24 * time.Hour
)

// settle finds the counts, and the write that brings the workload to its state.
func (s *situation) settle(now period) {
	d, r, live := &s.decision, &s.record, s.Workload.Replicas
	if r.found && r.from == downscalers.OriginalReplicas {
		r.sleptTo = min(live, s.hours.floor.of(r.saved))
		// Its floor may come from a flag of its own, which no annotation shows.
		if manager, _ := s.Workload.writer(); downscalers.IsDownscaler(manager) && live < r.saved {
			r.sleptTo = live
		}
	}
	if r.garbled && live <= r.sleptTo {
		d.State, d.NextChange = v1alpha1.StateAsleep, time.Time{}
		d.Reason = because(CodeInvalidSavedReplicas, `%s is %.60q, so there is no count to wake to; set it to one such as "3", or scale the workload up`,
			r.from, s.annotations[r.from])
		d.Warnings = append(d.Warnings, d.Reason)
		return
	}
	d.Awake = s.awakeCount()
	d.Floor = s.floorFor(d.Awake)
	switch {
	case d.State == v1alpha1.StateAwake:
		s.wake()
	case s.Scaler != nil:
		// KEDA would undo a write here. Pausing the ScaledObject has it lower the count itself.
		if s.Scaler.Replicas > 0 {
			d.Replicas = min(live, d.Floor)
		}
		d.Reason.Message += "; ScaledObject " + s.Scaler.Object.GetName() + " is what sleeps"
	default:
		s.sleep(now)
		s.noteRequest(now)
	}
	s.followScaler()
}

// moved reports whether someone has changed the count since it was lowered.
func (s *situation) moved() bool { return s.record.found && s.Workload.Replicas != s.record.sleptTo }

// awakeCount is the saved count, unless a deploy has set a newer one. What a person sets at night is for that night.
func (s *situation) awakeCount() int32 {
	r, live := s.record, s.Workload.Replicas
	if !r.found || r.garbled {
		return live
	}
	if s.Workload.Kind.IsSwitch() {
		return min(max(r.saved, live), 1)
	}
	//chaos:guard a sleeping workload keeps its saved count
	if !s.moved() {
		return r.saved
	}
	switch _, role := s.Workload.writer(); {
	case role == deploy, live > 0 && s.Workload.hasOldRecord():
		return live
	case role == person && !r.byHandUntil.IsZero():
		return r.saved
	}
	return max(r.saved, live)
}

func (s *situation) floorFor(awake int32) int32 {
	if s.Workload.Kind == ScaledObjects {
		if s.Target == nil {
			return s.hours.floor.amount * oneIf(!s.hours.floor.percent)
		}
		return s.hours.floor.of(s.Target.Replicas)
	}
	floor := s.hours.floor.of(awake)
	if floor == 0 || s.Workload.Kind.IsSwitch() {
		return 0
	}
	// An autoscaler leaves zero alone, but would raise any other count to its minimum.
	return min(max(floor, s.AutoscalerMin), awake)
}

// ownFloor is the workload's own count while asleep.
func (s *situation) ownFloor() int32 {
	if s.Workload.Kind.IsSwitch() {
		return 0
	}
	return s.decision.Floor
}

func (s *situation) wake() {
	d := &s.decision
	if s.startIsDue() {
		d.Awake = s.hours.foreign.StartReplicas
	}
	if !s.record.found && s.record.byHandUntil.IsZero() && d.Awake == d.Replicas {
		return
	}
	d.Action, d.Replicas = ActionWake, d.Awake
	s.takeOverFromDownscaler()
	for _, key := range sleepAnnotations {
		s.write(key, "")
	}
}

func (s *situation) sleep(now period) {
	d, r := &s.decision, s.record
	live, floor, moved := s.Workload.Replicas, s.ownFloor(), s.moved()
	role := deploy
	if moved || s.RoseAsleep {
		_, role = s.Workload.writer()
	}
	if !r.undoneSince.Add(Truce).After(s.Now) {
		r.undone, r.undoneSince = 0, s.Now
	}
	undone := moved && role != person && live > floor
	// Without a record, its autoscaler's first rise of the night would be taken for the evening's count, and lowered.
	mayRise := !r.found && floor > 0 && s.AutoscalerMin > 0
	switch {
	case live > floor && r.byHandUntil.After(s.Now):
		s.keepByHand(r.byHandUntil)
		if moved && role == deploy && d.Awake != r.saved {
			// Saved now, as the next scaling by hand would leave no trace of the deploy.
			s.note(r.from, count(d.Awake))
		}
	case live > floor && role == person && r.byHandUntil.IsZero():
		s.keepByHand(s.hours.nextBoundary(now, s.Now))
		d.Action = ActionKeep
		s.write(v1alpha1.AnnotationByHandUntil, timestamp(d.LookAgain))
	case moved && role == autoscaler && floor > 0:
		d.Reason.Message += "; above its floor its autoscaler decides"
	case undone && r.undone+1 >= MostUndone:
		d.LookAgain = calendar.Earliest(d.LookAgain, r.undoneSince.Add(Truce))
		d.State, d.NextChange, d.Reason = v1alpha1.StateAwake, time.Time{}, s.Workload.Undone(MostUndone, timestamp(d.LookAgain))
		d.Warnings = append(d.Warnings, d.Reason)
	case live > floor, mayRise, r.found && !moved && live < floor, moved && role == deploy, !r.byHandUntil.IsZero() && !r.byHandUntil.After(s.Now):
		d.Action, d.Replicas = ActionSleep, floor
		s.takeOverFromDownscaler()
		s.write(v1alpha1.AnnotationReplicasBeforeSleep, count(d.Awake))
		s.write(v1alpha1.AnnotationSleptTo, textIf(floor > 0, count(floor)))
		s.write(v1alpha1.AnnotationByHandUntil, "")
		if !r.found || !r.byHandUntil.IsZero() || s.annotations[v1alpha1.AnnotationSleptAt] == "" {
			s.write(v1alpha1.AnnotationSleptAt, timestamp(s.Now))
		}
		if undone {
			s.write(v1alpha1.AnnotationUndone, fmt.Sprintf("%d since %s", r.undone+1, timestamp(r.undoneSince)))
		}
	}
}

// noteRequest records whether asleep-until is all that has stopped the workload.
func (s *situation) noteRequest(now period) {
	wasRunning := !s.record.found || !s.record.byHandUntil.IsZero()
	switch {
	case now.reason.Code != CodeAsleepUntil, s.hours.stopIsDue(s.Now):
		if s.record.onRequest {
			s.note(v1alpha1.AnnotationSleptOnRequest, "")
		}
	case s.decision.Action == ActionSleep && wasRunning:
		s.write(v1alpha1.AnnotationSleptOnRequest, "true")
	}
}

// note sets an annotation, with a write of its own if the decision has none.
func (s *situation) note(key, value string) {
	s.write(key, value)
	if s.decision.Action == ActionNone {
		s.decision.Action = ActionNote
	}
}

func (s *situation) keepByHand(until time.Time) {
	s.enter(period{v1alpha1.StateAwake, until, because(CodeByHand, "someone started it by hand while it slept, so it is left as it is until %s", timestamp(until))})
}
