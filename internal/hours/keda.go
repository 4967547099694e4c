package hours

import "github.com/podtide/podtide/api/v1alpha1"

// SaveTarget returns the write that notes its count on a ScaledObject's target, if the decision puts one at risk.
// It must be stored before the ScaledObject is paused: deleting that leaves the target at its floor.
func (in *Input) SaveTarget(d Decision) (note Decision, needed bool) {
	if in.Target == nil || d.Action != ActionSleep || in.Target.Replicas <= d.AsleepReplicas ||
		in.Target.Object.GetAnnotations()[v1alpha1.AnnotationReplicasBeforePause] != "" {
		return Decision{}, false
	}
	return Decision{Action: ActionAnnotate, Annotations: map[string]string{v1alpha1.AnnotationReplicasBeforePause: formatCount(in.Target.Replicas)}}, true
}

// followScaledObject expects a target to return to the count that SaveTarget noted. It removes the note once the
// ScaledObject has woken, and KEDA chooses the count again.
func (s *evaluation) followScaledObject() {
	text := s.annotations[v1alpha1.AnnotationReplicasBeforePause]
	switch {
	case s.ScaledObject == nil || text == "":
	case readSleepState(s.ScaledObject.Object.GetAnnotations()).found:
		beforePause, _ := parseCount(text)
		s.decision.AwakeReplicas = max(s.decision.AwakeReplicas, beforePause)
	case s.decision.State == v1alpha1.StateAwake:
		s.forceAnnotation(v1alpha1.AnnotationReplicasBeforePause, "")
		s.setAnnotation(v1alpha1.AnnotationLastRun, "")
	}
}
