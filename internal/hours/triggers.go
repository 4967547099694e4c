package hours

import (
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/calendar"
)

// triggers are the things that happen at a time instead of holding for one. The workload records how far they have been
// acted on, so one that fell while Podtide was down is made up for, once.
type triggers struct {
	restart calendar.Trigger
	// digest stands for their text, so that a time which was added later is not made up for.
	digest string
	// handledUntil is that record. If there is none, fresh is set and since is now.
	handledUntil time.Time
	firstSeen    bool
	// stopDeferred says that a stop fell before since, and waits for the end of awake-until.
	stopDeferred bool
}

const stopDeferredSuffix = " stop-due"

func (h *settings) readTriggers(in *Input) {
	annotations := in.Workload.Object.GetAnnotations()
	t, own := &h.triggers, annotations[v1alpha1.AnnotationRestartCron]
	t.restart = h.downscaler.Restart
	if own != "" {
		var err error
		if t.restart, err = calendar.ParseCron(own); err != nil {
			h.warn(CodeInvalidAnnotation, "%s is %.60q, so it is ignored: %v", v1alpha1.AnnotationRestartCron, own, err)
		} else if !in.Workload.Kind.restartable {
			h.warn(CodeInvalidAnnotation, "%s is ignored, since only Deployments and StatefulSets can be restarted; remove it", v1alpha1.AnnotationRestartCron)
		}
	}
	if !in.Workload.Kind.restartable {
		t.restart = nil
	}
	if in.Workload.Kind.IsOnOff() || in.ScaledObject != nil {
		h.downscaler.Start = nil
	}
	t.digest = fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(own+h.downscaler.TriggerText)))
	text, matches := strings.CutSuffix(annotations[v1alpha1.AnnotationCaughtUpTo], " "+t.digest)
	text, deferred := strings.CutSuffix(text, stopDeferredSuffix)
	since, valid := ParseTime(text)
	t.stopDeferred = deferred && matches && valid
	if t.handledUntil, t.firstSeen = since, !matches || !valid; t.firstSeen {
		t.handledUntil = in.Now
	}
}

// stopIsDue reports whether a stop that has no start has fallen, and has not been acted on.
func (h *settings) stopIsDue(now time.Time) bool {
	return h.downscaler.Stop != nil && h.triggers.stopDeferred || h.downscaler.Stop.Fired(h.triggers.handledUntil, now)
}

// startIsDue reports whether Another Autoscaler would have set the count by now. A workload that Podtide
// has not seen before may have been scaled since, so it is only ever raised.
func (s *evaluation) startIsDue() bool {
	start := s.settings.downscaler.Start
	if start == nil || !s.settings.triggers.firstSeen {
		return start.Fired(s.settings.triggers.handledUntil, s.Now)
	}
	return s.Workload.Replicas < s.settings.downscaler.StartReplicas && start.Last(s.Now).After(s.Workload.Object.GetCreationTimestamp().Time)
}

// runTriggers adds a restart that is due, and moves the record on.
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
		return // The next decision, on the workload as this write leaves it, restarts it.
	}
	if restart {
		d.Action, d.Replicas = ActionRestart, s.Workload.Replicas
	} else if d.Action == ActionNone {
		d.Action = ActionAnnotate
	}
	s.setAnnotation(v1alpha1.AnnotationCaughtUpTo, textIf(wanted, timestamp(s.Now)+textIf(deferred, stopDeferredSuffix)+" "+t.digest))
}
