package planner_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	. "github.com/podtide/podtide/test/scene"
)

var emptyDir = Mounts("cache", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})

// expiredNode has one node, which reached its maxAge 20 minutes ago.
func expiredNode(s *Scene, gracePeriod *v1alpha1.Duration, options ...PodOption) {
	scaleDown := &s.Group("g", small).Spec.ScaleDown
	scaleDown.MaxAge, scaleDown.MaxAgeGracePeriod = Duration("40m"), gracePeriod
	s.App("web", 1, "cpu=1", append(options, On(s.Node("n1", "g", "small", "").Name))...)
}

func TestANodeThatOutlivesItsMaxAgeIsOverdue(t *testing.T) {
	overdue := func(deadline time.Time, code, message string) []plan.Overdue {
		return []plan.Overdue{{Node: "n1", Group: "g", Since: Now.Add(-20 * time.Minute), Deadline: deadline, Reason: plan.Reason{Code: code, Message: message}}}
	}
	const losesVolume = "pod default/web-0 would lose its volume cache; set scaleDown.move.localStorage to move such pods"
	for name, test := range map[string]struct {
		scene func(*Scene)
		want  []plan.Overdue
	}{
		"for a pod's emptyDir": {func(s *Scene) { expiredNode(s, nil, emptyDir) },
			overdue(time.Time{}, "local-storage", losesVolume+"; set scaleDown.maxAgeGracePeriod to evict it after a deadline")},
		"until its deadline": {func(s *Scene) { expiredNode(s, Duration("1h"), emptyDir) }, overdue(Now.Add(40*time.Minute), "local-storage", losesVolume)},
		"for a protected pod": {func(s *Scene) { expiredNode(s, nil, Annotated("podtide.io/do-not-disrupt=true")) },
			overdue(time.Time{}, "do-not-disrupt", "pod default/web-0 has the annotation podtide.io/do-not-disrupt=true")},
		"not while it is being replaced": {func(s *Scene) { expiredNode(s, nil) }, []plan.Overdue{}},
		"nor before its maxAge":          {func(s *Scene) { expiredNode(s, nil, emptyDir); s.Groups[0].Spec.ScaleDown.MaxAge = Duration("2h") }, []plan.Overdue{}},
	} {
		t.Run(name, func(t *testing.T) {
			s := &Scene{}
			test.scene(s)
			if diff := cmp.Diff(test.want, decide(s).Overdue); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestWhatTheDeadlineOverrides(t *testing.T) {
	past := func(edit func(*Scene), options ...PodOption) func(*Scene) {
		return func(s *Scene) { expiredNode(s, Duration("20m"), options...); edit(s) }
	}
	asItIs := func(*Scene) {}
	replaced := outcome{launch: []string{"g small: 1"}, remove: []string{"n1: expired"}}
	runCases(t, []testCase{
		{"local storage", past(asItIs, emptyDir), replaced},
		{"a Job", past(asItIs, OwnedBy("Job")), replaced},
		{"a pod with no controller", past(asItIs, OwnedBy("")), replaced},
		{"a grace period of zero ends at maxAge", func(s *Scene) { expiredNode(s, Duration("0"), emptyDir) }, replaced},
		{"not an annotation", past(asItIs, emptyDir, Annotated("karpenter.sh/do-not-disrupt=true")), keeps("n1: do-not-disrupt")},
		{"nor a PodDisruptionBudget", past(func(s *Scene) { s.Budget("web", 0) }, emptyDir), keeps("n1: pod-disruption-budget")},
		{"nor a person's cordon", past(func(s *Scene) { s.Nodes[0].Spec.Unschedulable = true }, emptyDir), keeps("n1: cordoned")},
		{"nor the group's disruption budget", past(func(s *Scene) {
			s.Groups[0].Spec.ScaleDown.Budgets = []v1alpha1.Budget{{Nodes: intstr.FromInt32(0)}}
		}, emptyDir), keeps("n1: node-budget")},
		{"nor the need for a replacement", past(func(s *Scene) { s.Groups[0].Spec.MaxSize = 1 }, emptyDir), keeps("n1: needed")},
	}, decide)
}

func TestANodeIsReplacedAndDrainedAtItsDeadline(t *testing.T) {
	s := &Scene{}
	expiredNode(s, Duration("25m"), emptyDir)
	plan := step(s, 0)
	expect(t, keeps("n1: local-storage"), plan)
	if plan.RequeueAfter != 5*time.Minute {
		t.Errorf("requeues after %s, want at the deadline in 5m", plan.RequeueAfter)
	}
	plan = step(s, 5*time.Minute)
	expect(t, outcome{launch: []string{"g small: 1"}, remove: []string{"n1: expired"}}, plan)

	replacement := s.Request(plan.Launch[0].Name, "g", "small", "")
	replacement.Spec.Replaces, replacement.CreationTimestamp.Time = []string{"n1"}, Now.Add(5*time.Minute)
	s.Register(replacement)
	step(s, 6*time.Minute)
	if drains := step(s, 7*time.Minute).Drains; len(drains) != 1 || !drains[0].Pods["web-0"] {
		t.Errorf("drains %+v, want the pod evicted", drains)
	}
}
