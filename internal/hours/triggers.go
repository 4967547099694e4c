package hours

import (
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/calendar"
)

// triggers are a workload's cron events: restart, start and stop. An annotation records up to when they have been handled,
// so an event that was missed while Podtide was down runs once.
type triggers struct {
	restart calendar.Trigger
	// digest is a hash of the cron expressions. When they are edited, past events of the new expressions do not run.
	digest string
	// handledUntil comes from the annotation. If that is missing or has another digest, firstSeen is true and handledUntil is now.
	handledUntil time.Time
	firstSeen    bool
	// stopDeferred is true if a stop fired before handledUntil and is waiting for awake-until to expire.
	stopDeferred bool
}

const stopDeferredSuffix = " stop-due"

func (s *settings) readTriggers(in *Input) {
	annotations := in.Workload.Object.GetAnnotations()
	t, own := &s.triggers, annotations[v1alpha1.AnnotationRestartCron]
	t.restart = s.downscaler.Restart
	if own != "" {
		var err error
		if t.restart, err = calendar.ParseCron(own); err != nil {
			s.warn(CodeInvalidAnnotation, "%s is %.60q, so it is ignored: %v", v1alpha1.AnnotationRestartCron, own, err)
		} else if !in.Workload.Kind.restartable {
			s.warn(CodeInvalidAnnotation, "%s is ignored, since only Deployments and StatefulSets can be restarted; remove it", v1alpha1.AnnotationRestartCron)
		}
	}
	if !in.Workload.Kind.restartable {
		t.restart = nil
	}
	if in.Workload.Kind.IsOnOff() || in.ScaledObject != nil {
		s.downscaler.Start = nil
	}
	t.digest = fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(own+s.downscaler.TriggerText)))
	text, matches := strings.CutSuffix(annotations[v1alpha1.AnnotationCaughtUpTo], " "+t.digest)
	text, deferred := strings.CutSuffix(text, stopDeferredSuffix)
	since, valid := ParseTime(text)
	t.stopDeferred = deferred && matches && valid
	if t.handledUntil, t.firstSeen = since, !matches || !valid; t.firstSeen {
		t.handledUntil = in.Now
	}
}

// stopIsDue reports whether a stop time without a start time has fired and is not handled yet.
func (s *settings) stopIsDue(now time.Time) bool {
	return s.downscaler.Stop != nil && s.triggers.stopDeferred || s.downscaler.Stop.Fired(s.triggers.handledUntil, now)
}

// startIsDue reports whether Another Autoscaler would have set the count by now. If Podtide has not seen the workload before,
// someone may have scaled it since that start, so the count is only ever raised.
func (s *evaluation) startIsDue() bool {
	start := s.settings.downscaler.Start
	if start == nil || !s.settings.triggers.firstSeen {
		return start.Fired(s.settings.triggers.handledUntil, s.Now)
	}
	return s.Workload.Replicas < s.settings.downscaler.StartReplicas && start.Last(s.Now).After(s.Workload.Object.GetCreationTimestamp().Time)
}

// runTriggers adds a restart to the decision if one is due, and records the events as handled.
func (s *evaluation) runTriggers() {
	t, d := s.settings.triggers, &s.decision
	deferred := d.Reason.Code == CodeAwakeUntil && s.settings.stopIsDue(s.Now)
	wanted, due := false, t.firstSeen || deferred != t.stopDeferred
	for _, trigger := range []calendar.Trigger{t.restart, s.settings.downscaler.Start, s.settings.downscaler.Stop} {
		wanted, due = wanted || trigger != nil, due || trigger.Fired(t.handledUntil, s.Now)
		d.RequeueAt = calendar.Earliest(d.RequeueAt, trigger.Next(s.Now))
	}
	if !wanted {
		due = s.annotations[v1alpha1.AnnotationCaughtUpTo] != ""
	}
	if !due {
		return
	}
	restart := t.restart.Fired(t.handledUntil, s.Now) && s.Workload.Replicas > 0 && d.Replicas > 0
	if restart && d.Action != ActionNone {
		return // The restart follows in the next reconcile, after this write.
	}
	if restart {
		d.Action, d.Replicas = ActionRestart, s.Workload.Replicas
	} else if d.Action == ActionNone {
		d.Action = ActionAnnotate
	}
	s.setAnnotation(v1alpha1.AnnotationCaughtUpTo, textIf(wanted, timestamp(s.Now)+textIf(deferred, stopDeferredSuffix)+" "+t.digest))
}
