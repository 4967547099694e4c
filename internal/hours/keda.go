package hours

import "github.com/podtide/podtide/api/v1alpha1"

// SaveTarget returns the write that saves the count of a ScaledObject's target, if the decision would scale the target down.
// Store it before pausing the ScaledObject: if a paused ScaledObject is deleted, KEDA never scales the target back up.
func (in *Input) SaveTarget(d Decision) (note Decision, needed bool) {
	if in.Target == nil || d.Action != ActionSleep || in.Target.Replicas <= d.AsleepReplicas ||
		in.Target.Object.GetAnnotations()[v1alpha1.AnnotationReplicasBeforePause] != "" {
		return Decision{}, false
	}
	return Decision{Action: ActionAnnotate, Annotations: map[string]string{v1alpha1.AnnotationReplicasBeforePause: formatCount(in.Target.Replicas)}}, true
}

// followScaledObject expects a target to wake to the count that SaveTarget saved.
// It removes that count once the ScaledObject is resumed, because KEDA is then in control again.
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
