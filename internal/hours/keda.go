package hours

import "github.com/podtide/podtide/api/v1alpha1"

// SaveTarget returns the write that notes its count on a ScaledObject's target, if the decision puts one at risk.
// It must be stored before the ScaledObject is paused: deleting that leaves the target at its floor.
func (in *Input) SaveTarget(d Decision) (note Decision, needed bool) {
	if in.Target == nil || d.Action != ActionSleep || in.Target.Replicas <= d.Floor ||
		in.Target.Object.GetAnnotations()[v1alpha1.AnnotationReplicasBeforePause] != "" {
		return Decision{}, false
	}
	return Decision{Action: ActionNote, Annotations: map[string]string{v1alpha1.AnnotationReplicasBeforePause: count(in.Target.Replicas)}}, true
}

// followScaler expects a target to return to the count that SaveTarget noted. It removes the note once the
// ScaledObject has woken, and KEDA chooses the count again.
func (s *situation) followScaler() {
	text := s.annotations[v1alpha1.AnnotationReplicasBeforePause]
	switch {
	case s.Scaler == nil || text == "":
	case readRecord(s.Scaler.Object.GetAnnotations()).found:
		evening, _ := parseCount(text)
		s.decision.Awake = max(s.decision.Awake, evening)
	case s.decision.State == v1alpha1.StateAwake:
		s.note(v1alpha1.AnnotationReplicasBeforePause, "")
		s.write(v1alpha1.AnnotationLastRun, "")
	}
}
