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
	// since is that record. If there is none, fresh is set and since is now.
	since time.Time
	fresh bool
	// stopPutOff says that a stop fell before since, and waits for the end of awake-until.
	stopPutOff bool
}

const stopPutOffMark = " stop-due"

func (h *hours) readTriggers(in *Input) {
	annotations := in.Workload.Object.GetAnnotations()
	t, own := &h.triggers, annotations[v1alpha1.AnnotationRestartCron]
	t.restart = h.foreign.Restart
	if own != "" {
		var err error
		if t.restart, err = calendar.ParseCron(own); err != nil {
			h.warn(CodeInvalidAnnotation, "%s is %.60q, so it is ignored: %v", v1alpha1.AnnotationRestartCron, own, err)
		} else if !in.Workload.Kind.restarts {
			h.warn(CodeInvalidAnnotation, "%s is ignored, since only Deployments and StatefulSets can be restarted; remove it", v1alpha1.AnnotationRestartCron)
		}
	}
	if !in.Workload.Kind.restarts {
		t.restart = nil
	}
	if in.Workload.Kind.IsSwitch() || in.Scaler != nil {
		h.foreign.Start = nil
	}
	t.digest = fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(own+h.foreign.Triggers)))
	text, matches := strings.CutSuffix(annotations[v1alpha1.AnnotationCaughtUpTo], " "+t.digest)
	text, putOff := strings.CutSuffix(text, stopPutOffMark)
	since, valid := ParseTime(text)
	t.stopPutOff = putOff && matches && valid
	if t.since, t.fresh = since, !matches || !valid; t.fresh {
		t.since = in.Now
	}
}

// stopIsDue reports whether a stop that has no start has fallen, and has not been acted on.
func (h *hours) stopIsDue(now time.Time) bool {
	return h.foreign.Stop != nil && h.triggers.stopPutOff || h.foreign.Stop.Fired(h.triggers.since, now)
}

// startIsDue reports whether Another Autoscaler would have set the count by now. A workload that Podtide
// has not seen before may have been scaled since, so it is only ever raised.
func (s *situation) startIsDue() bool {
	start := s.hours.foreign.Start
	if start == nil || !s.hours.triggers.fresh {
		return start.Fired(s.hours.triggers.since, s.Now)
	}
	return s.Workload.Replicas < s.hours.foreign.StartReplicas && start.Last(s.Now).After(s.Workload.Object.GetCreationTimestamp().Time)
}

// catchUp adds a restart that is due, and moves the record on.
func (s *situation) catchUp() {
	t, d := s.hours.triggers, &s.decision
	putOff := d.Reason.Code == CodeAwakeUntil && s.hours.stopIsDue(s.Now)
	wanted, due := false, t.fresh || putOff != t.stopPutOff
	for _, trigger := range []calendar.Trigger{t.restart, s.hours.foreign.Start, s.hours.foreign.Stop} {
		wanted, due = wanted || trigger != nil, due || trigger.Fired(t.since, s.Now)
		d.LookAgain = calendar.Earliest(d.LookAgain, trigger.Next(s.Now))
	}
	if !wanted {
		due = s.annotations[v1alpha1.AnnotationCaughtUpTo] != ""
	}
	if !due {
		return
	}
	restart := t.restart.Fired(t.since, s.Now) && s.Workload.Replicas > 0 && d.Replicas > 0
	if restart && d.Action != ActionNone {
		return // The next decision, on the workload as this write leaves it, restarts it.
	}
	if restart {
		d.Action, d.Replicas = ActionRestart, s.Workload.Replicas
	} else if d.Action == ActionNone {
		d.Action = ActionNote
	}
	s.write(v1alpha1.AnnotationCaughtUpTo, textIf(wanted, timestamp(s.Now)+textIf(putOff, stopPutOffMark)+" "+t.digest))
}
