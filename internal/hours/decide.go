// Package hours decides whether a workload is awake or asleep, and how many replicas it has. A decision is a pure function
// of the objects and the time, so it does not matter if Podtide was down when a window opened or closed.
// No decision loses a replica count, and a workload with invalid settings stays awake.
package hours

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/calendar"
)

// Input is everything that a decision depends on.
type Input struct {
	Workload Workload
	// Namespace is the metadata of the workload's namespace.
	Namespace metav1.ObjectMeta
	// NamespaceSchedule is nil if the namespace has none.
	NamespaceSchedule *v1alpha1.NamespaceSchedule
	// Schedule is the one that ScheduleName names, with the namespace's own hours if they apply. It is nil if there is none.
	Schedule *Schedule
	// SelectedBy names the Schedules whose namespaceSelector matches, in order. It is empty if a label names a Schedule.
	SelectedBy []string
	// ScaledObject is set if KEDA scales the workload. Target is set if the workload is itself a ScaledObject.
	ScaledObject, Target *Workload
	// HPAMinReplicas is the minReplicas of the workload's HorizontalPodAutoscaler, if it has one.
	HPAMinReplicas int32
	// ForceUptimePod names a running pod in the namespace that has the annotation downscaler/force-uptime.
	ForceUptimePod string
	// GPUs is nil unless the Schedule has spec.idle and the use of GPUs has been read.
	GPUs *GPUReading
	// Kinds are the kinds that Podtide puts to sleep.
	Kinds []*Kind
	// ScaledUpWhileAsleep is true if the controller saw the count rise while the workload was asleep. It matters only if no count was saved.
	ScaledUpWhileAsleep bool
	// OwnNamespace is the namespace that Podtide runs in.
	OwnNamespace string
	Now          time.Time
}

// Decision is a workload's desired state, and the write that achieves it.
type Decision struct {
	At       time.Time
	State    v1alpha1.State
	Replicas int32
	// AwakeReplicas and AsleepReplicas are the replica counts in each state. A ScaledObject's AsleepReplicas is for its target.
	// That target's AwakeReplicas is an estimate, because KEDA chooses the count.
	AwakeReplicas, AsleepReplicas int32
	// NextChange is when State changes if nobody edits anything. It is zero for never.
	NextChange time.Time
	// SleepsSoon is true in the last minutes before the workload is scaled down.
	SleepsSoon bool
	Reason     Reason
	// Schedule names the Schedule that it follows, if any.
	Schedule string
	// Zone is the team's time zone, in which to show times.
	Zone *time.Location
	// Warnings are problems for a user to fix. Reason may be one of them.
	Warnings []Reason
	// Action is the write to make. It also sets Annotations, and removes those whose value is empty.
	Action      Action
	Annotations map[string]string
	// RequeueAt is when the decision expires, even if nobody edits anything. It is zero for never.
	RequeueAt time.Time

	// awakeValue is what a waking workload's suspending field is set to. If it is nil, the field is removed.
	awakeValue any
}

// Action is a write to a workload.
type Action string

// The actions.
const (
	ActionNone Action = ""
	// ActionSleep saves the replica count and scales down.
	ActionSleep Action = "Sleep"
	// ActionWake scales up and removes the saved count.
	ActionWake Action = "Wake"
	// ActionKeep records until when a manually set count is kept.
	ActionKeep Action = "Keep"
	// ActionRestart starts a rolling restart.
	ActionRestart Action = "Restart"
	// ActionAnnotate changes only Podtide's own annotations and labels.
	ActionAnnotate Action = "Note"
)

// sleepWarningLead is how long before a workload sleeps the SleepingSoon Event is sent.
const sleepWarningLead = 10 * time.Minute

// evaluation holds the state of one call to Decide.
type evaluation struct {
	*Input
	annotations map[string]string
	settings    *settings
	saved       sleepState
	decision    Decision
}

// Decide returns a workload's desired state at in.Now.
func Decide(in Input) Decision {
	return in.Workload.decideWithBackup(func(w Workload) Decision {
		in.Workload = w
		return decide(in)
	})
}

// NamespaceWorkload returns a running workload with no settings of its own. The decision for it is the state of the namespace.
func NamespaceWorkload(namespace string) Workload {
	return Deployments.Read(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}})
}

func decide(in Input) Decision {
	s := &evaluation{Input: &in, annotations: in.Workload.Object.GetAnnotations(), settings: readSettings(&in)}
	s.saved = in.sleepState()
	s.settings.stoppedByHours = s.saved.stoppedByHours() || in.ScaledObject != nil && readSleepState(in.ScaledObject.Object.GetAnnotations()).stoppedByHours()
	s.settings.stoppedWhenIdle = s.sleepsBecauseIdle()
	now, d := s.spareNewPod(s.settings.at(in.Now, s.settings.stoppedByHours)), &s.decision
	*d = Decision{At: in.Now, Replicas: in.Workload.Replicas, Warnings: s.settings.warnings, Zone: in.Schedule.Zone()}
	s.setPeriod(now)
	if s.settings.schedule != nil {
		d.Schedule = s.settings.schedule.Name
	}

	blocker, mustStayAwake := s.sleepBlocker()
	if mustStayAwake {
		d.NextChange = time.Time{}
		s.settings.downscaler.Start, s.settings.downscaler.Stop = nil, nil
		if blocker.Code != CodeWouldDeleteClaims {
			s.settings.triggers.restart = nil
		}
		if d.State == v1alpha1.StateAsleep {
			d.State, d.Reason = v1alpha1.StateAwake, blocker
			if blocker.Code != CodeFollowsOwner {
				d.Warnings = append(d.Warnings, blocker)
			} else {
				// Some operators copy their annotations to the workloads that they own. The owner's saved count must not wake this one.
				s.saved = sleepState{}
			}
		}
	}
	s.decideReplicas(now)
	s.checkIdle(mustStayAwake)
	s.runTriggers()
	s.warnBeforeSleep()
	d.RequeueAt = calendar.Earliest(d.RequeueAt, s.settings.expires)
	return *d
}

func (s *evaluation) setPeriod(p period) {
	d := &s.decision
	d.State, d.Reason, d.NextChange, d.RequeueAt = p.state, p.reason, s.settings.nextChange(p), p.until
}

// CanSleep is false for a workload that stays awake whatever its hours say.
func (in *Input) CanSleep() bool {
	_, blocked := in.sleepBlocker()
	return !blocked
}

func (in *Input) sleepBlocker() (Reason, bool) {
	namespace := in.Workload.Object.GetNamespace()
	owner := metav1.GetControllerOf(in.Workload.Object)
	if owner == nil && in.ScaledObject != nil {
		owner = metav1.GetControllerOf(in.ScaledObject.Object)
	}
	switch {
	case in.inProtectedNamespace():
		return reasonf(CodeProtectedNamespace, "nothing in %s is ever put to sleep; move the workload to another namespace if it should be", namespace), true
	case owner != nil && slices.ContainsFunc(in.Kinds, func(k *Kind) bool { return k.Kind == owner.Kind }):
		return reasonf(CodeFollowsOwner, "%.63s %.253s owns it, so it sleeps when its owner does", owner.Kind, owner.Name), true
	case owner != nil:
		return reasonf(CodeOwnedByController, "%.63s %.253s owns it and would revert any change; stop the owner instead, or label the workload %s=%s",
			owner.Kind, owner.Name, v1alpha1.LabelSchedule, v1alpha1.ScheduleAlways), true
	case !in.Workload.canSaveValue():
		return reasonf(CodeInvalidSavedReplicas, "the field of the rule %s holds a list or an object, which Podtide can't save; correct the rule", in.Workload.Kind.Rule.Setting), true
	case in.Workload.DeletesClaims && in.Workload.Kind == BarePods:
		return reasonf(CodeWouldDeleteClaims, "stopping it would delete the claim of its ephemeral volume; use a PersistentVolumeClaim or an emptyDir to let it sleep"), true
	case in.Workload.DeletesClaims, in.Target != nil && in.Target.DeletesClaims:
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
	if current, present := s.annotations[key]; current == value && (!present || value != "") {
		return
	}
	if s.decision.Annotations == nil {
		s.decision.Annotations = map[string]string{}
	}
	s.decision.Annotations[key] = value
}

// Restore returns a decision that wakes a workload regardless of its working hours. It uses a count saved by kube-downscaler
// only if the workload is opted in to Podtide, because elsewhere kube-downscaler may still be running.
func Restore(w Workload, namespace metav1.ObjectMeta, schedules Schedules, now time.Time) Decision {
	return w.decideWithBackup(func(w Workload) Decision { return restore(w, namespace, schedules, now) })
}

func restore(w Workload, namespace metav1.ObjectMeta, schedules Schedules, now time.Time) Decision {
	in := &Input{Workload: w, Namespace: namespace, Now: now}
	schedules.Assign(in)
	if name := in.ScheduleName(); name != "" {
		// The label alone opts in here, because an uninstall may already have deleted the Schedule.
		in.Schedule = NewSchedule(&v1alpha1.Schedule{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	s := &evaluation{Input: in, annotations: w.Object.GetAnnotations(), settings: &settings{asleepReplicas: readSettings(in).asleepReplicas}}
	s.saved = in.sleepState()
	s.decision = Decision{At: now, State: v1alpha1.StateAwake, Replicas: w.Replicas}
	s.decideReplicas(period{state: v1alpha1.StateAwake})
	return s.decision
}
