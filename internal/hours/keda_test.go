package hours

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/podtide/podtide/api/v1alpha1"
)

func TestATargetOutlivesItsScaledObject(t *testing.T) {
	const keda = "keda/scale"
	deleted := func(s *scene) { s.Scaler = nil }
	resumed := func(s *scene) { s.Scaler = new(ScaledObjects.Read(ScaledObjects.New())) }
	for name, story := range map[string]struct {
		floor int32
		beats []beat
	}{
		"deleted at night, it wakes to its count": {0, []beat{{20, nil, 0}, {21, deleted, 0}, {32, nil, 3}}},
		"from a floor too":                        {1, []beat{{20, nil, 1}, {21, deleted, 1}, {32, nil, 3}}},
		"or to that of a deploy":                  {0, []beat{{21, deleted, 0}, {22, by("helm", 2), 0}, {32, nil, 2}}},
		"deleted in the morning before it woke":   {0, []beat{{32, nil, 0}, {32, deleted, 3}}},
		"otherwise KEDA chooses the count":        {0, []beat{{32, nil, 0}, {32, resumed, 0}, {33, deleted, 0}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(floorOf(story.floor), resumed)
			s.decide(hour(19))
			in := s.Input
			in.Workload, in.Target, in.Scaler = *s.Scaler, &s.Workload, nil
			pause := Decide(in)
			note, _ := in.SaveTarget(pause)
			note.Annotations[v1alpha1.AnnotationLastRun] = "{}"
			s.set = in.Target.Apply(note).(*appsv1.StatefulSet)
			s.Scaler = new(ScaledObjects.Read(in.Workload.Apply(pause)))
			by(keda, story.floor)(s)
			if got := s.decide(hour(19)).Awake; got != 3 {
				t.Errorf("expected back at %d replicas, want the evening's 3", got)
			}
			for _, b := range story.beats {
				if b.edit != nil {
					b.edit(s)
				}
				if d := s.step(hour(b.hour)); *s.set.Spec.Replicas != b.want {
					t.Fatalf("at hour %d: got %d replicas, want %d; decided %+v", b.hour, *s.set.Spec.Replicas, b.want, d)
				}
			}
			if len(s.set.Annotations) > 0 {
				t.Errorf("awake with %v, want no record", s.set.Annotations)
			}
		})
	}
}
