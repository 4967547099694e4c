// Package hours decides whether a workload is awake or asleep, and with how many replicas. It is a pure function
// of the objects and a time, never of having seen a tick. No decision loses a replica count, and doubt means awake.
package hours

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/calendar"
)

// Input is everything that a decision depends on.
type Input struct {
	Workload Workload
	// Namespace is the workload's.
	Namespace metav1.ObjectMeta
	// Schedule is the one that ScheduleName names, or nil if there is none.
	Schedule *Schedule
	// ScaledObject is the ScaledObject that scales the workload, and Target the workload that it scales. Either may be nil.
	ScaledObject, Target *Workload
	// HPAMinReplicas is the minReplicas of the workload's HorizontalPodAutoscaler, if it has one.
	HPAMinReplicas int32
	// ForceUptimePod names a running pod in the namespace that forces uptime.
	ForceUptimePod string
	// Kinds are those that are put to sleep.
	Kinds []*Kind
	// ScaledUpWhileAsleep says that its count was seen to rise while it was asleep. It matters only if no count was saved.
	ScaledUpWhileAsleep bool
	// OwnNamespace is Podtide's.
	OwnNamespace string
	Now          time.Time
}

// Schedule is a Schedule with the result of calendar.New.
type Schedule struct {
	Name     string
	Spec     v1alpha1.ScheduleSpec
	Calendar *calendar.Calendar
	Err      error
}

// NewSchedule parses a Schedule.
func NewSchedule(schedule *v1alpha1.Schedule) *Schedule {
	parsed, err := calendar.New(schedule.Spec)
	return &Schedule{schedule.Name, schedule.Spec, parsed, err}
}

// Decision is what a workload should be.
type Decision struct {
	At       time.Time
	State    v1alpha1.State
	Replicas int32
	// AwakeReplicas and Floor are its counts while awake and asleep. A ScaledObject's Floor is for its target,
	// and that target's Awake is only what KEDA is expected to choose.
	AwakeReplicas, AsleepReplicas int32
	// NextChange is when State changes if nobody edits anything. It is zero for never.
	NextChange time.Time
	// SleepsSoon says that NextChange is near, and will stop something.
	SleepsSoon bool
	Reason     Reason
	// Schedule names the Schedule that gives its hours, if one does.
	Schedule string
	// Warnings are what a person should put right. Reason may be among them.
	Warnings []Reason
	// Action is the write that would make it so, and Annotations are set by it, or removed if empty.
	Action      Action
	Annotations map[string]string
	// RequeueAt is when the clock alone next changes any of this. It is zero for never.
	RequeueAt time.Time
}

// Action is a write to a workload.
type Action string

// The actions.
const (
	ActionNone Action = ""
	// ActionSleep saves the count and lowers it.
	ActionSleep Action = "Sleep"
	// ActionWake sets the count, and removes the saved one.
	ActionWake Action = "Wake"
	// ActionKeep records how long a person's count stays.
	ActionKeep Action = "Keep"
	// ActionRestart rolls its pods.
	ActionRestart Action = "Restart"
	// ActionAnnotate changes only Podtide's own records.
	ActionAnnotate Action = "Note"
)

// sleepWarningLead is how long before sleep people are told.
const sleepWarningLead = 10 * time.Minute

// evaluation is one decision in the making.
type evaluation struct {
	*Input
	annotations map[string]string
	settings    *settings
	saved       sleepState
	decision    Decision
}

// Decide returns what a workload should be at in.Now.
func Decide(in Input) Decision {
	return in.Workload.decideWithBackup(func(w Workload) Decision {
		in.Workload = w
		return decide(in)
	})
}

func decide(in Input) Decision {
	s := &evaluation{Input: &in, annotations: in.Workload.Object.GetAnnotations(), settings: readSettings(&in)}
	s.saved = in.sleepState()
	s.settings.stoppedByHours = s.saved.stoppedByHours() || in.ScaledObject != nil && readSleepState(in.ScaledObject.Object.GetAnnotations()).stoppedByHours()
	now, d := s.settings.at(in.Now, s.settings.stoppedByHours), &s.decision
	*d = Decision{At: in.Now, Replicas: in.Workload.Replicas, Warnings: s.settings.warnings}
	s.setPeriod(now)
	if s.settings.schedule != nil {
		d.Schedule = s.settings.schedule.Name
	}

	obstacle, mustStayAwake := s.sleepBlocker()
	if mustStayAwake {
		d.NextChange = time.Time{}
		if d.State == v1alpha1.StateAsleep {
			d.State, d.Reason = v1alpha1.StateAwake, obstacle
			if obstacle.Code != CodeFollowsOwner {
				d.Warnings = append(d.Warnings, obstacle)
			} else {
				// Some operators copy their annotations down, and the owner's saved count must not wake what it owns.
				s.saved = sleepState{}
			}
		}
	}
	if mustStayAwake && obstacle.Code != CodeWouldDeleteClaims {
		s.settings.triggers.restart = nil
	}
	if mustStayAwake {
		s.settings.downscaler.Start, s.settings.downscaler.Stop = nil, nil
	}
	s.decideReplicas(now)
	s.runTriggers()
	s.warnBeforeSleep()
	return *d
}

func (s *evaluation) setPeriod(p period) {
	d := &s.decision
	d.State, d.Reason, d.NextChange, d.RequeueAt = p.state, p.reason, s.settings.nextChange(p), p.until
}

func (s *evaluation) sleepBlocker() (Reason, bool) {
	namespace := s.Workload.Object.GetNamespace()
	owner := metav1.GetControllerOf(s.Workload.Object)
	if owner == nil && s.ScaledObject != nil {
		owner = metav1.GetControllerOf(s.ScaledObject.Object)
	}
	switch {
	case namespace == metav1.NamespaceSystem, namespace == s.OwnNamespace:
		return reasonf(CodeProtectedNamespace, "nothing in %s is ever put to sleep; move the workload to another namespace if it should be", namespace), true
	case owner != nil && slices.ContainsFunc(s.Kinds, func(k *Kind) bool { return k.Kind == owner.Kind }):
		return reasonf(CodeFollowsOwner, "%.63s %.253s owns it, and is what sleeps", owner.Kind, owner.Name), true
	case owner != nil:
		return reasonf(CodeOwnedByController, "%.63s %.253s owns it and would undo any change; stop the owner instead, or label the workload %s=%s",
			owner.Kind, owner.Name, v1alpha1.LabelSchedule, v1alpha1.ScheduleAlways), true
	case s.Workload.DeletesClaims, s.Target != nil && s.Target.DeletesClaims:
		return reasonf(CodeWouldDeleteClaims,
			"scaling down would delete its volume claims; set spec.persistentVolumeClaimRetentionPolicy.whenScaled to Retain to let it sleep"), true
	}
	return Reason{}, false
}

func (s *evaluation) warnBeforeSleep() {
	d := &s.decision
	if d.State != v1alpha1.StateAwake || d.NextChange.IsZero() || d.Replicas <= s.ownAsleepReplicas() {
		return
	}
	if from := d.NextChange.Add(-sleepWarningLead); s.Now.Before(from) {
		d.RequeueAt = calendar.Earliest(d.RequeueAt, from)
	} else {
		d.SleepsSoon = true
	}
}

// setAnnotation adds an annotation to the decision's write. An empty value removes it.
func (s *evaluation) setAnnotation(key, value string) {
	if s.annotations[key] == value {
		if _, present := s.annotations[key]; !present || value != "" {
			return
		}
	}
	if s.decision.Annotations == nil {
		s.decision.Annotations = map[string]string{}
	}
	s.decision.Annotations[key] = value
}

// Restore returns the decision that wakes a workload whatever its hours say. The count that kube-downscaler saved
// counts only where Podtide has been opted in, since elsewhere that tool may still be at work.
func Restore(w Workload, namespace metav1.ObjectMeta, now time.Time) Decision {
	return w.decideWithBackup(func(w Workload) Decision { return restore(w, namespace, now) })
}

func restore(w Workload, namespace metav1.ObjectMeta, now time.Time) Decision {
	in := &Input{Workload: w, Namespace: namespace, Now: now}
	if name := in.ScheduleName(); name != "" {
		// The label is enough, as an uninstall may have removed the Schedule already.
		in.Schedule = NewSchedule(&v1alpha1.Schedule{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	s := &evaluation{Input: in, annotations: w.Object.GetAnnotations(), settings: &settings{asleepReplicas: readSettings(in).asleepReplicas}}
	s.saved = in.sleepState()
	s.decision = Decision{At: now, State: v1alpha1.StateAwake, Replicas: w.Replicas}
	s.decideReplicas(period{state: v1alpha1.StateAwake})
	return s.decision
}
