package hours

import (
	"fmt"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/calendar"
	"github.com/podtide/podtide/internal/hours/downscalers"
)

const (
	// MaxReverts is how often a sleep may be undone before Podtide gives up. It leaves room for a few deploys in a night.
	MaxReverts = 4
	// RevertBackoff is the longest that it gives up for.
	RevertBackoff = 24 * time.Hour
)

// decideReplicas finds the counts, and the write that brings the workload to its state.
func (s *evaluation) decideReplicas(now period) {
	d, r, live := &s.decision, &s.saved, s.Workload.Replicas
	if r.found && r.annotation == downscalers.OriginalReplicas {
		r.sleptTo = min(live, s.settings.asleepReplicas.resolve(r.replicas))
		// Its floor may come from a flag of its own, which no annotation shows.
		if manager, _ := s.Workload.replicasManager(); downscalers.IsDownscaler(manager) && live < r.replicas {
			r.sleptTo = live
		}
	}
	if r.invalid && live <= r.sleptTo {
		d.State, d.NextChange = v1alpha1.StateAsleep, time.Time{}
		d.Reason = reasonf(CodeInvalidSavedReplicas, `%s is %.60q, so there is no count to wake to; set it to one such as "3", or scale the workload up`,
			r.annotation, s.annotations[r.annotation])
		d.Warnings = append(d.Warnings, d.Reason)
		return
	}
	d.AwakeReplicas = s.awakeReplicas()
	d.AsleepReplicas = s.asleepReplicas(d.AwakeReplicas)
	switch {
	case d.State == v1alpha1.StateAwake:
		s.wake()
	case s.ScaledObject != nil:
		// KEDA would undo a write here. Pausing the ScaledObject has it lower the count itself.
		if s.ScaledObject.Replicas > 0 {
			d.Replicas = min(live, d.AsleepReplicas)
		}
		d.Reason.Message += "; ScaledObject " + s.ScaledObject.Object.GetName() + " is what sleeps"
	default:
		s.sleep(now)
		s.recordSleepOnRequest(now)
	}
	s.followScaledObject()
}

// scaledSinceSleep reports whether someone has changed the count since it was lowered.
func (s *evaluation) scaledSinceSleep() bool {
	return s.saved.found && s.Workload.Replicas != s.saved.sleptTo
}

// awakeReplicas is the saved count, unless a deploy has set a newer one. What a person sets at night is for that night.
func (s *evaluation) awakeReplicas() int32 {
	r, live := s.saved, s.Workload.Replicas
	if !r.found || r.invalid {
		return live
	}
	if s.Workload.Kind.IsOnOff() {
		return min(max(r.replicas, live), 1)
	}
	//chaos:guard a sleeping workload keeps its saved count
	if !s.scaledSinceSleep() {
		return r.replicas
	}
	switch _, role := s.Workload.replicasManager(); {
	case role == roleDeployTool, live > 0 && s.Workload.hasStaleSleepState():
		return live
	case role == roleUser && !r.manualUntil.IsZero():
		return r.replicas
	}
	return max(r.replicas, live)
}

func (s *evaluation) asleepReplicas(awake int32) int32 {
	if s.Workload.Kind == ScaledObjects {
		if s.Target == nil {
			return s.settings.asleepReplicas.amount * oneIf(!s.settings.asleepReplicas.percent)
		}
		return s.settings.asleepReplicas.resolve(s.Target.Replicas)
	}
	floor := s.settings.asleepReplicas.resolve(awake)
	if floor == 0 || s.Workload.Kind.IsOnOff() {
		return 0
	}
	// An autoscaler leaves zero alone, but would raise any other count to its minimum.
	return min(max(floor, s.HPAMinReplicas), awake)
}

// ownAsleepReplicas is the workload's own count while asleep.
func (s *evaluation) ownAsleepReplicas() int32 {
	if s.Workload.Kind.IsOnOff() {
		return 0
	}
	return s.decision.AsleepReplicas
}

func (s *evaluation) wake() {
	d := &s.decision
	if s.startIsDue() {
		d.AwakeReplicas = s.settings.downscaler.StartReplicas
	}
	if !s.saved.found && s.saved.manualUntil.IsZero() && d.AwakeReplicas == d.Replicas {
		return
	}
	d.Action, d.Replicas = ActionWake, d.AwakeReplicas
	s.removeDownscalerState()
	for _, key := range sleepAnnotations {
		s.setAnnotation(key, "")
	}
}

func (s *evaluation) sleep(now period) {
	d, r := &s.decision, s.saved
	live, floor, moved := s.Workload.Replicas, s.ownAsleepReplicas(), s.scaledSinceSleep()
	role := roleDeployTool
	if moved || s.ScaledUpWhileAsleep {
		_, role = s.Workload.replicasManager()
	}
	if !r.revertsSince.Add(RevertBackoff).After(s.Now) {
		r.reverts, r.revertsSince = 0, s.Now
	}
	undone := moved && role != roleUser && live > floor
	// Without a record, its autoscaler's first rise of the night would be taken for the evening's count, and lowered.
	hpaMayScaleUp := !r.found && floor > 0 && s.HPAMinReplicas > 0
	switch {
	case live > floor && r.manualUntil.After(s.Now):
		s.keepManualScale(r.manualUntil)
		if moved && role == roleDeployTool && d.AwakeReplicas != r.replicas {
			// Saved now, as the next scaling by hand would leave no trace of the deploy.
			s.forceAnnotation(r.annotation, formatCount(d.AwakeReplicas))
		}
	case live > floor && role == roleUser && r.manualUntil.IsZero():
		s.keepManualScale(s.settings.manualScaleExpiry(now, s.Now))
		d.Action = ActionKeep
		s.setAnnotation(v1alpha1.AnnotationByHandUntil, timestamp(d.RequeueAt))
	case moved && role == roleAutoscaler && floor > 0:
		d.Reason.Message += "; above its floor its autoscaler decides"
	case undone && r.reverts+1 >= MaxReverts:
		d.RequeueAt = calendar.Earliest(d.RequeueAt, r.revertsSince.Add(RevertBackoff))
		d.State, d.NextChange, d.Reason = v1alpha1.StateAwake, time.Time{}, s.Workload.RevertedReason(MaxReverts, timestamp(d.RequeueAt))
		d.Warnings = append(d.Warnings, d.Reason)
	case live > floor, hpaMayScaleUp, r.found && !moved && live < floor, moved && role == roleDeployTool, !r.manualUntil.IsZero() && !r.manualUntil.After(s.Now):
		d.Action, d.Replicas = ActionSleep, floor
		s.removeDownscalerState()
		s.setAnnotation(v1alpha1.AnnotationReplicasBeforeSleep, formatCount(d.AwakeReplicas))
		s.setAnnotation(v1alpha1.AnnotationSleptTo, textIf(floor > 0, formatCount(floor)))
		s.setAnnotation(v1alpha1.AnnotationByHandUntil, "")
		if !r.found || !r.manualUntil.IsZero() || s.annotations[v1alpha1.AnnotationSleptAt] == "" {
			s.setAnnotation(v1alpha1.AnnotationSleptAt, timestamp(s.Now))
		}
		if undone {
			s.setAnnotation(v1alpha1.AnnotationUndone, fmt.Sprintf("%d since %s", r.reverts+1, timestamp(r.revertsSince)))
		}
	}
}

// recordSleepOnRequest records whether asleep-until is all that has stopped the workload.
func (s *evaluation) recordSleepOnRequest(now period) {
	wasRunning := !s.saved.found || !s.saved.manualUntil.IsZero()
	switch {
	case now.reason.Code != CodeAsleepUntil, s.settings.stopIsDue(s.Now):
		if s.saved.onRequest {
			s.forceAnnotation(v1alpha1.AnnotationSleptOnRequest, "")
		}
	case s.decision.Action == ActionSleep && wasRunning:
		s.setAnnotation(v1alpha1.AnnotationSleptOnRequest, "true")
	}
}

// forceAnnotation sets an annotation, with a write of its own if the decision has none.
func (s *evaluation) forceAnnotation(key, value string) {
	s.setAnnotation(key, value)
	if s.decision.Action == ActionNone {
		s.decision.Action = ActionAnnotate
	}
}

func (s *evaluation) keepManualScale(until time.Time) {
	s.setPeriod(period{v1alpha1.StateAwake, until, reasonf(CodeByHand, "someone started it by hand while it slept, so it is left as it is until %s", timestamp(until))})
}
