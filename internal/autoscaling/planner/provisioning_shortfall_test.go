package planner_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/podtide/podtide/api/v1alpha1"
	. "github.com/podtide/podtide/test/scene"
)

func TestWhatAGroupCannotKeepIsReported(t *testing.T) {
	spare := func(requests string) GroupOption {
		return func(spec *v1alpha1.NodeGroupSpec) {
			spec.Spare = &v1alpha1.Spare{Pods: 2, Requests: Resources(requests)}
		}
	}
	machine := Machine("m", "cpu=4", 1)
	for name, test := range map[string]struct {
		scene func(*Scene)
		want  []string
	}{
		"nothing, if both can be met":           {func(s *Scene) { s.Group("g", machine, Size(1, 2), spare("cpu=3")) }, nil},
		"nothing for a group with no offerings": {func(s *Scene) { s.Group("g", Size(1, 2)) }, nil},
		"a minSize past a limit": {func(s *Scene) {
			s.Group("g", machine, Size(3, 5))
			s.Limits = []v1alpha1.ClusterLimit{{Spec: v1alpha1.ClusterLimitSpec{CostPerHour: new(v1alpha1.Price("2"))}}}
		}, []string{"g min-size: is below its minSize, with 2 of 3 machines; another machine in group g would exceed the ClusterLimit on costPerHour"}},
		"spare pods past maxSize": {func(s *Scene) { s.Group("g", machine, Size(0, 1), spare("cpu=3")) },
			[]string{"g spare-capacity: has no capacity for 1 of its 2 spare pods; group g is at its maxSize of 1"}},
		"spare pods that fit no machine": {func(s *Scene) { s.Group("g", machine, spare("cpu=5")) },
			[]string{"g spare-capacity: has no capacity for 2 of its 2 spare pods; needs 5 cpu; group g offers at most 4"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := &Scene{}
			test.scene(s)
			var got []string
			for _, shortfall := range decide(s).Shortfalls {
				got = append(got, shortfall.Group+" "+shortfall.Code+": "+shortfall.Message)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
