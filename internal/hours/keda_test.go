package hours

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/podtide/podtide/api/v1alpha1"
)

func TestATargetWakesEvenIfItsScaledObjectIsDeleted(t *testing.T) {
	const keda = "keda/scale"
	deleted := func(s *fixture) { s.ScaledObject = nil }
	resumed := func(s *fixture) { s.ScaledObject = new(ScaledObjects.Read(ScaledObjects.New())) }
	for name, scenario := range map[string]struct {
		asleepReplicas int32
		steps          []step
	}{
		"deleted at night, it wakes to its count":        {0, []step{{20, nil, 0}, {21, deleted, 0}, {32, nil, 3}}},
		"deleted at night, it wakes from asleepReplicas": {1, []step{{20, nil, 1}, {21, deleted, 1}, {32, nil, 3}}},
		"deleted at night, it wakes to a deployed count": {0, []step{{21, deleted, 0}, {22, scaledBy("helm", 2), 0}, {32, nil, 2}}},
		"deleted in the morning before it woke":          {0, []step{{32, nil, 0}, {32, deleted, 3}}},
		"otherwise KEDA chooses the count":               {0, []step{{32, nil, 0}, {32, resumed, 0}, {33, deleted, 0}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(keepsAsleep(scenario.asleepReplicas), resumed)
			s.decide(hour(19))
			in := s.Input
			in.Workload, in.Target, in.ScaledObject = *s.ScaledObject, &s.Workload, nil
			pause := Decide(in)
			save, _ := in.SaveTarget(pause)
			save.Annotations[v1alpha1.AnnotationLastRun] = "{}"
			s.set = in.Target.Apply(save).(*appsv1.StatefulSet)
			s.ScaledObject = new(ScaledObjects.Read(in.Workload.Apply(pause)))
			scaledBy(keda, scenario.asleepReplicas)(s)
			if got := s.decide(hour(19)).AwakeReplicas; got != 3 {
				t.Errorf("expected back at %d replicas, want the saved 3", got)
			}
			for _, step := range scenario.steps {
				if step.edit != nil {
					step.edit(s)
				}
				if d := s.step(hour(step.hour)); *s.set.Spec.Replicas != step.want {
					t.Fatalf("at hour %d: got %d replicas, want %d; decided %+v", step.hour, *s.set.Spec.Replicas, step.want, d)
				}
			}
			if len(s.set.Annotations) > 0 {
				t.Errorf("awake with %v, want no annotations", s.set.Annotations)
			}
		})
	}
}
