package hours

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/calendar"
	"github.com/podtide/podtide/internal/hours/downscalers"
	"github.com/podtide/podtide/internal/text"
)

// settingSources returns the objects whose labels and annotations apply, in order of precedence.
// A ScaledObject and its target share their working hours, and the ScaledObject's settings win.
func (in *Input) settingSources() (first, second metav1.Object) {
	switch {
	case in.ScaledObject != nil:
		return in.ScaledObject.Object, in.Workload.Object
	case in.Target != nil:
		return in.Workload.Object, in.Target.Object
	}
	return in.Workload.Object, nil
}

func (in *Input) workloadLabel() string {
	first, second := in.settingSources()
	if label := first.GetLabels()[v1alpha1.LabelSchedule]; label != "" || second == nil {
		return label
	}
	return second.GetLabels()[v1alpha1.LabelSchedule]
}

func (in *Input) workloadAnnotations() map[string]string {
	first, second := in.settingSources()
	if second == nil {
		return first.GetAnnotations()
	}
	return labels.Merge(second.GetAnnotations(), first.GetAnnotations())
}

// optedIn reports whether other tools' annotations apply. A label that names a missing Schedule does not opt in.
func (in *Input) optedIn() bool {
	return in.Namespace.Labels[v1alpha1.LabelInject] == v1alpha1.ModeEnabled || in.Schedule != nil || in.ScheduleName() == v1alpha1.ScheduleAlways
}

// period is a state that lasts until a time, or indefinitely if that time is zero.
type period struct {
	state  v1alpha1.State
	until  time.Time
	reason Reason
}

// settings are the parsed labels and annotations of a workload and its namespace.
type settings struct {
	// overrides take precedence over rule. The first one that has not expired wins.
	overrides []period
	rule      func(now time.Time, sleeping bool) period
	// schedule is set if rule comes from a Schedule.
	schedule       *Schedule
	downscaler     downscalers.Hours
	asleepReplicas countOrPercent
	triggers       triggers
	warnings       []Reason
	// expires is when an awake-until that is too far away comes within maxOverride, or zero.
	expires time.Time
	// stoppedByHours is true if working hours put the workload to sleep, rather than only asleep-until.
	// Under wakeOnRequest, or a stop time with no start time, it then sleeps until someone wakes it.
	stoppedByHours bool
	// stoppedWhenIdle is true if its idle GPUs put it to sleep, which also lasts until someone wakes it.
	stoppedWhenIdle bool
}

func readSettings(in *Input) *settings {
	s, annotations := &settings{}, in.workloadAnnotations()
	name, labelled := in.ScheduleName(), in.workloadLabel() != ""
	if in.optedIn() {
		s.downscaler = downscalers.Read(annotations, in.Namespace.Annotations)
	}
	// A workload's settings override its namespace's. On the same object, Podtide's label overrides a downscaler's annotations.
	if labelled || name != "" && !s.downscaler.OnWorkload {
		s.downscaler.Rule, s.downscaler.Start, s.downscaler.Stop = nil, nil, nil
	}
	for _, problem := range s.downscaler.Errors {
		s.stayAwake(s.warn(CodeInvalidAnnotation, "%s", problem))
		s.downscaler.Start, s.downscaler.Stop = nil, nil
	}
	for _, warning := range s.downscaler.Warnings {
		s.warn(CodeInvalidAnnotation, "%s", warning)
	}
	if order := annotations[v1alpha1.AnnotationWakeOrder]; order != "" {
		if _, valid := parseCount(order); !valid {
			s.warn(CodeInvalidAnnotation, `%s is %.60q, so it wakes last; write a number from 0 up, such as "1"`, v1alpha1.AnnotationWakeOrder, order)
		}
	}
	if len(in.SelectedBy) > 1 {
		s.warn(CodeSeveralSchedules, "the Schedules %s all select its namespace, so it follows %s, whose name sorts first; narrow their selectors, or label the namespace %s",
			text.List(in.SelectedBy), name, v1alpha1.LabelSchedule)
	}
	s.readTriggers(in)
	s.readAsleepReplicas(in, annotations)
	if name == v1alpha1.ScheduleAlways && s.downscaler.Rule == nil {
		s.stayAwake(reasonf(CodeAlways, "%s is %s", v1alpha1.LabelSchedule, v1alpha1.ScheduleAlways))
		return s
	}
	if in.ForceUptimePod != "" && in.optedIn() {
		s.stayAwake(reasonf(CodeExempt, "pod %s has the annotation %s", in.ForceUptimePod, downscalers.ForceUptime))
	}
	s.readOverrides(in, annotatedOverrides("the workload", annotations))
	s.readNamespaceSchedule(in)
	s.readOverrides(in, annotatedOverrides("the namespace", in.Namespace.Annotations))
	switch {
	case s.downscaler.Rule != nil:
		s.rule = s.byAnnotations
	case name == "":
		s.stayAwake(reasonf(CodeNoSchedule, "neither it nor its namespace has the label %s, and no Schedule selects the namespace", v1alpha1.LabelSchedule))
	case in.Schedule == nil:
		s.stayAwake(s.warn(CodeScheduleNotFound, "there is no Schedule %.63q; create it, or correct the label %s", name, v1alpha1.LabelSchedule))
	case in.Schedule.Err != nil:
		s.stayAwake(s.warn(CodeInvalidSchedule, "%s is invalid: %v", in.Schedule.Title(), in.Schedule.Err))
	default:
		s.schedule, s.rule = in.Schedule, s.bySchedule
	}
	return s
}

func (s *settings) bySchedule(now time.Time, sleeping bool) period {
	switch state, until := s.schedule.Calendar.At(now); {
	case sleeping && s.stoppedWhenIdle:
		return s.schedule.idlePeriod()
	case state == v1alpha1.StateAsleep:
		return period{state, until, reasonf(CodeAfterHours, "outside the working hours of %s", s.schedule.Title())}
	case sleeping && s.schedule.Spec.WakeOnRequest:
		return period{state: v1alpha1.StateAsleep, reason: reasonf(CodeWaitsForRequest, "Schedule %s wakes only on request, as by `podtide wake`", s.schedule.Name)}
	default:
		return period{state, until, reasonf(CodeWorkingHours, "within the working hours of %s", s.schedule.Title())}
	}
}

func (s *settings) byAnnotations(now time.Time, sleeping bool) period {
	state, until := s.downscaler.Rule(now, sleeping || s.stopIsDue(now))
	if state == v1alpha1.StateAsleep {
		return period{state, until, reasonf(CodeAfterHours, "outside the working hours in its %s annotations", s.downscaler.Tool)}
	}
	return period{state, until, reasonf(CodeWorkingHours, "within the working hours in its %s annotations", s.downscaler.Tool)}
}

// countOrPercent is a number of replicas, or a percentage of the awake count.
type countOrPercent struct {
	amount  int32
	percent bool
}

func (f countOrPercent) resolve(awake int32) int32 {
	if f.percent {
		return int32(int64(awake) * int64(min(f.amount, 100)) / 100)
	}
	return min(f.amount, awake)
}

func (s *settings) readAsleepReplicas(in *Input, annotations map[string]string) {
	key := v1alpha1.AnnotationAsleepReplicas
	text := annotations[key]
	if text == "" && s.downscaler.AsleepReplicas != "" {
		key, text = s.downscaler.AsleepReplicasKey, s.downscaler.AsleepReplicas
	}
	if text = cmp.Or(text, in.Namespace.Annotations[key]); text == "" {
		if in.Schedule != nil && s.downscaler.Rule == nil {
			s.asleepReplicas.amount = in.Schedule.Spec.AsleepReplicas
		}
		return
	}
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	amount, valid := parseCount(number)
	if s.asleepReplicas = (countOrPercent{amount, percent}); !valid {
		s.stayAwake(s.warn(CodeInvalidAnnotation, `%s is %.60q, so it stays awake; write a count or a percentage, such as "1" or "25%%"`, key, text))
	}
}

func (s *settings) stayAwake(reason Reason) {
	s.overrides = append(s.overrides, period{state: v1alpha1.StateAwake, reason: reason})
}

func (s *settings) warn(code Code, format string, args ...any) Reason {
	reason := reasonf(code, format, args...)
	s.warnings = append(s.warnings, reason)
	return reason
}

// at returns the period that contains now. sleeping is whether the workload was asleep just before.
func (s *settings) at(now time.Time, sleeping bool) period {
	exempt, boundary := s.downscaler.Exempt.At(now)
	if exempt {
		return period{v1alpha1.StateAwake, boundary, reasonf(CodeExempt, "a kube-downscaler annotation excludes it, or forces its uptime")}
	}
	found := s.byOverrideOrRule(now, sleeping)
	found.until = calendar.Earliest(found.until, boundary)
	return found
}

func (s *settings) byOverrideOrRule(now time.Time, sleeping bool) period {
	for _, override := range s.overrides {
		if override.until.IsZero() || now.Before(override.until) {
			return override
		}
	}
	return s.rule(now, sleeping)
}

// maxLookahead limits a search through consecutive periods of the same state, which may never end.
const maxLookahead = 256

// nextChange returns when the state next changes, skipping periods that have the same state. It is zero for never.
func (s *settings) nextChange(current period) time.Time {
	sleeping := s.stoppedByHours && current.state == v1alpha1.StateAsleep
	for range maxLookahead {
		if current.until.IsZero() {
			break
		}
		sleeping = sleeping || current.state == v1alpha1.StateAsleep && current.reason.Code != CodeAsleepUntil
		next := s.at(current.until, sleeping)
		if next.state != current.state {
			return current.until
		}
		current = next
	}
	return time.Time{}
}

// manualScaleExpiry returns how long a count that a user sets on a sleeping workload is kept: until the workload would wake.
// If it wakes only on request, the count is kept until the next window closes, or else for a day.
func (s *settings) manualScaleExpiry(asleep period, now time.Time) time.Time {
	if wakes := s.nextChange(asleep); !wakes.IsZero() {
		return wakes
	}
	current := s.at(now, false)
	for step := 0; current.state == v1alpha1.StateAsleep && !current.until.IsZero() && step < maxLookahead; step++ {
		current = s.at(current.until, false)
	}
	if closes := s.nextChange(current); !closes.IsZero() {
		return closes
	}
	return now.Add(24 * time.Hour)
}
