package hours

import (
	"cmp"
	"maps"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/calendar"
	"github.com/podtide/podtide/internal/hours/downscalers"
)

// ScheduleName returns the name of the Schedule that a workload follows, or "".
func (in *Input) ScheduleName() string {
	return cmp.Or(in.workloadLabel(), in.Namespace.Labels[v1alpha1.LabelSchedule])
}

// settingSources returns the workload alone, or an autoscaler and its target, which keep the same hours. The autoscaler's settings win.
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
	both := map[string]string{}
	maps.Copy(both, second.GetAnnotations())
	maps.Copy(both, first.GetAnnotations())
	return both
}

// optedIn reports whether other tools' annotations count. A label that names no Schedule is no consent.
func (in *Input) optedIn() bool {
	return in.Namespace.Labels[v1alpha1.LabelInject] == v1alpha1.ModeEnabled || in.Schedule != nil || in.ScheduleName() == v1alpha1.ScheduleAlways
}

// period is a state that holds until a time, or for good if that is zero.
type period struct {
	state  v1alpha1.State
	until  time.Time
	reason Reason
}

// settings is what a workload's labels and annotations ask for.
type settings struct {
	// overrides come before the rule, and the first that has not ended wins.
	overrides []period
	rule      func(now time.Time, sleeping bool) period
	// schedule is set if the rule is a Schedule's.
	schedule       *Schedule
	downscaler     downscalers.Hours
	asleepReplicas countOrPercent
	triggers       triggers
	warnings       []Reason
	// stoppedByHours says that it sleeps by its hours, and not just by asleep-until. Some rules then wait for a request.
	stoppedByHours bool
}

func readSettings(in *Input) *settings {
	h, annotations := &settings{}, in.workloadAnnotations()
	name, labelled := in.ScheduleName(), in.workloadLabel() != ""
	if in.optedIn() {
		h.downscaler = downscalers.Read(annotations, in.Namespace.Annotations)
	}
	// What is said of the workload beats what is said of its namespace, and on a level Podtide's label wins.
	if labelled || name != "" && !h.downscaler.OnWorkload {
		h.downscaler.Rule, h.downscaler.Start, h.downscaler.Stop = nil, nil, nil
	}
	for _, problem := range h.downscaler.Errors {
		h.stayAwake(h.warn(CodeInvalidAnnotation, "%s", problem))
		h.downscaler.Start, h.downscaler.Stop = nil, nil
	}
	for _, warning := range h.downscaler.Warnings {
		h.warn(CodeInvalidAnnotation, "%s", warning)
	}
	if text := annotations[v1alpha1.AnnotationWakeOrder]; text != "" {
		if _, valid := parseCount(text); !valid {
			h.warn(CodeInvalidAnnotation, `%s is %.60q, so it wakes last; write a number from 0 up, such as "1"`, v1alpha1.AnnotationWakeOrder, text)
		}
	}
	h.readTriggers(in)
	h.readAsleepReplicas(in, annotations)
	if name == v1alpha1.ScheduleAlways && h.downscaler.Rule == nil {
		h.stayAwake(reasonf(CodeAlways, "%s is %s", v1alpha1.LabelSchedule, v1alpha1.ScheduleAlways))
		return h
	}
	if in.ForceUptimePod != "" && in.optedIn() {
		h.stayAwake(reasonf(CodeExempt, "pod %s has the annotation %s", in.ForceUptimePod, downscalers.ForceUptime))
	}
	h.readOverrides("the workload", annotations)
	h.readOverrides("the namespace", in.Namespace.Annotations)
	switch {
	case h.downscaler.Rule != nil:
		h.rule = h.byAnnotations
	case name == "":
		h.stayAwake(reasonf(CodeNoSchedule, "neither it nor its namespace has the label %s", v1alpha1.LabelSchedule))
	case in.Schedule == nil:
		h.stayAwake(h.warn(CodeScheduleNotFound, "there is no Schedule %.63q; create it, or correct the label %s", name, v1alpha1.LabelSchedule))
	case in.Schedule.Err != nil:
		h.stayAwake(h.warn(CodeInvalidSchedule, "Schedule %s is invalid: %v", name, in.Schedule.Err))
	default:
		h.schedule, h.rule = in.Schedule, h.bySchedule
	}
	return h
}

func (h *settings) bySchedule(now time.Time, sleeping bool) period {
	switch state, until := h.schedule.Calendar.At(now); {
	case state == v1alpha1.StateAsleep:
		return period{state, until, reasonf(CodeAfterHours, "outside the working hours of Schedule %s", h.schedule.Name)}
	case sleeping && h.schedule.Spec.WakeOnRequest:
		return period{state: v1alpha1.StateAsleep, reason: reasonf(CodeWaitsForRequest, "Schedule %s wakes only on request, as by `podtide wake`", h.schedule.Name)}
	default:
		return period{state, until, reasonf(CodeWorkingHours, "within the working hours of Schedule %s", h.schedule.Name)}
	}
}

func (h *settings) byAnnotations(now time.Time, sleeping bool) period {
	state, until := h.downscaler.Rule(now, sleeping || h.stopIsDue(now))
	if state == v1alpha1.StateAsleep {
		return period{state, until, reasonf(CodeAfterHours, "outside the hours that its %s annotations give", h.downscaler.Tool)}
	}
	return period{state, until, reasonf(CodeWorkingHours, "within the hours that its %s annotations give", h.downscaler.Tool)}
}

func (h *settings) readOverrides(holder string, annotations map[string]string) {
	const unreadable = `%s on %s is %.60q, so %s; write a time with its zone, such as "2027-03-15T22:00:00+01:00"`
	if text := annotations[v1alpha1.AnnotationAwakeUntil]; text != "" {
		if until, ok := ParseTime(text); ok {
			h.overrides = append(h.overrides, period{v1alpha1.StateAwake, until, reasonf(CodeAwakeUntil, "%s is kept awake until %s", holder, timestamp(until))})
		} else {
			// Whoever wrote it needs the workload, and we can't tell for how long.
			h.stayAwake(h.warn(CodeInvalidAwakeUntil, unreadable, v1alpha1.AnnotationAwakeUntil, holder, text, "it stays awake"))
		}
	}
	if text := annotations[v1alpha1.AnnotationAsleepUntil]; text != "" {
		if until, ok := ParseTime(text); ok {
			h.overrides = append(h.overrides, period{v1alpha1.StateAsleep, until, reasonf(CodeAsleepUntil, "%s is kept asleep until %s", holder, timestamp(until))})
		} else {
			h.warn(CodeInvalidAsleepUntil, unreadable, v1alpha1.AnnotationAsleepUntil, holder, text, "it is ignored")
		}
	}
}

// countOrPercent is how many replicas stay while asleep.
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

func (h *settings) readAsleepReplicas(in *Input, annotations map[string]string) {
	key := v1alpha1.AnnotationAsleepReplicas
	text := annotations[key]
	if text == "" && h.downscaler.AsleepReplicas != "" {
		key, text = h.downscaler.AsleepReplicasKey, h.downscaler.AsleepReplicas
	}
	if text = cmp.Or(text, in.Namespace.Annotations[key]); text == "" {
		if in.Schedule != nil && h.downscaler.Rule == nil {
			h.asleepReplicas.amount = in.Schedule.Spec.AsleepReplicas
		}
		return
	}
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	amount, valid := parseCount(number)
	if h.asleepReplicas = (countOrPercent{amount, percent}); !valid {
		h.stayAwake(h.warn(CodeInvalidAnnotation, `%s is %.60q, so it stays awake; write a count or a percentage, such as "1" or "25%%"`, key, text))
	}
}

func (h *settings) stayAwake(reason Reason) {
	h.overrides = append(h.overrides, period{state: v1alpha1.StateAwake, reason: reason})
}

func (h *settings) warn(code Code, format string, args ...any) Reason {
	reason := reasonf(code, format, args...)
	h.warnings = append(h.warnings, reason)
	return reason
}

// at returns the period that a time is in, for a workload that was or was not sleeping just before.
func (h *settings) at(now time.Time, sleeping bool) period {
	exempt, edge := h.downscaler.Exempt.At(now)
	if exempt {
		return period{v1alpha1.StateAwake, edge, reasonf(CodeExempt, "a kube-downscaler annotation excludes it, or forces its uptime")}
	}
	found := h.byOverrideOrRule(now, sleeping)
	found.until = calendar.Earliest(found.until, edge)
	return found
}

func (h *settings) byOverrideOrRule(now time.Time, sleeping bool) period {
	for _, override := range h.overrides {
		if override.until.IsZero() || now.Before(override.until) {
			return override
		}
	}
	return h.rule(now, sleeping)
}

// maxLookahead bounds a look ahead through periods that agree with each other, which may be endless.
const maxLookahead = 256

// nextChange looks past the end of a period that the next one agrees with.
func (h *settings) nextChange(current period) time.Time {
	sleeping := h.stoppedByHours && current.state == v1alpha1.StateAsleep
	for range maxLookahead {
		if current.until.IsZero() {
			break
		}
		sleeping = sleeping || current.state == v1alpha1.StateAsleep && current.reason.Code != CodeAsleepUntil
		next := h.at(current.until, sleeping)
		if next.state != current.state {
			return current.until
		}
		current = next
	}
	return time.Time{}
}

// manualScaleExpiry is when a sleeping workload wakes. For one that only a person wakes it is when it would next
// be put to sleep, and failing that a day from now.
func (h *settings) manualScaleExpiry(asleep period, now time.Time) time.Time {
	if wakes := h.nextChange(asleep); !wakes.IsZero() {
		return wakes
	}
	current := h.at(now, false)
	for step := 0; current.state == v1alpha1.StateAsleep && !current.until.IsZero() && step < maxLookahead; step++ {
		current = h.at(current.until, false)
	}
	if closes := h.nextChange(current); !closes.IsZero() {
		return closes
	}
	return now.Add(24 * time.Hour)
}
