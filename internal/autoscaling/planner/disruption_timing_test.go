package planner_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	. "github.com/podtide/podtide/test/scene"
)

// step plans some time after Now, and stores the plan's Disruptions and marks as the controller would.
func step(s *Scene, after time.Duration) plan.Plan {
	plan := planner.Decide(&s.Snapshot, Now.Add(after))
	applyMarks(s, plan)
	return plan
}

func TestAnEmptyNodeWaitsIsCordonedAndThenRemoved(t *testing.T) {
	s := &Scene{}
	s.Group("g", small)
	node := s.Node("n1", "g", "small", "")

	plan := step(s, 0)
	expect(t, keeps("n1: waiting"), plan)
	if plan.RequeueAfter != 30*time.Second || node.Spec.Unschedulable {
		t.Errorf("requeues after %s, cordoned %v; want 30s and no cordon", plan.RequeueAfter, node.Spec.Unschedulable)
	}
	if plan = step(s, 29*time.Second); len(plan.Marks) > 0 {
		t.Errorf("wrote again while waiting: %+v", plan.Marks)
	}
	plan = step(s, 30*time.Second)
	expect(t, removes("n1: empty"), plan)
	if _, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]; !node.Spec.Unschedulable || !excluded || len(plan.Drains) > 0 {
		t.Errorf("cordoned %v, out of load balancers %v, drains %v; want the first two and no drain yet", node.Spec.Unschedulable, excluded, plan.Drains)
	}
	if plan = step(s, 31*time.Second); len(plan.Drains) != 1 || !plan.Drains[0].Remove {
		t.Errorf("drains %+v, want the node's", plan.Drains)
	}
}

func TestTheDecisionIsMadeAgainAfterTheCordon(t *testing.T) {
	const cordonedAt = 10 * time.Minute
	for name, test := range map[string]struct {
		change func(*Scene)
		after  time.Duration
		code   string
	}{
		"a pod lands that may not be moved":                  {func(s *Scene) { s.App("job", 1, "", On("idle"), OwnedBy("Job")) }, time.Second, "job"},
		"a pod lands that fits nowhere else":                 {func(s *Scene) { s.App("late", 1, "cpu=2", On("idle")) }, time.Second, "needed"},
		"the free capacity elsewhere is taken":               {func(s *Scene) { s.App("other", 1, "cpu=1", On("busy")) }, time.Second, "needed"},
		"a pending pod needs the same capacity":              {func(s *Scene) { s.App("other", 1, "cpu=1") }, time.Second, "needed"},
		"a PodDisruptionBudget runs out before any eviction": {func(s *Scene) { s.Budget("web", 0) }, 0, "pod-disruption-budget"},
		"the node is protected":                              {func(s *Scene) { s.Nodes[1].Annotations[v1alpha1.AnnotationDoNotDisrupt] = "true" }, time.Second, "do-not-disrupt"},
		"the group is paused":                                {func(s *Scene) { s.Groups[0].Spec.Paused = true }, time.Second, "paused"},
		"minSize is raised":                                  {func(s *Scene) { s.Groups[0].Spec.MinSize = 2 }, time.Second, "min-size"},
		"the drain passes its deadline":                      {func(*Scene) {}, 10 * time.Minute, "drain-timed-out"},
	} {
		t.Run(name, func(t *testing.T) {
			s := &Scene{}
			twoNodes(s)
			before := s.Nodes[1].DeepCopy()
			step(s, 0)
			expect(t, outcome{remove: []string{"idle: underused"}, keep: []string{"busy: bare-pod"}}, step(s, cordonedAt))

			test.change(s)
			plan := step(s, cordonedAt+test.after)
			expect(t, keeps("busy: bare-pod", "idle: "+test.code), plan)
			if node := &s.Nodes[1]; len(plan.Drains) > 0 || node.Spec.Unschedulable || len(node.Spec.Taints) > 0 || !cmp.Equal(before.Labels, node.Labels) {
				t.Errorf("drains %v, and the node is left as %+v", plan.Drains, node)
			}
		})
	}
}

func TestAPodThatLandsOnAnEmptyNodeBeforeItsCordonKeepsIt(t *testing.T) {
	s := &Scene{}
	twoNodes(s)
	late := s.Pods[1]
	s.Pods = s.Pods[:1]
	step(s, 0)
	step(s, time.Minute)
	s.Pods = append(s.Pods, late)
	expect(t, keeps("busy: bare-pod", "idle: needed"), step(s, time.Minute+time.Second))
	if s.Nodes[1].Spec.Unschedulable {
		t.Error("the node is still cordoned")
	}
}

func TestAPersonsCordonAndLabelSurviveTheMarks(t *testing.T) {
	node := &corev1.Node{Spec: corev1.NodeSpec{Unschedulable: true}}
	node.Labels, node.Annotations = map[string]string{corev1.LabelNodeExcludeBalancers: ""}, map[string]string{"note": "debugging"}
	want := node.DeepCopy()
	plan.Marks{DrainingSince: Now, For: plan.CodeEmpty}.WriteTo(node)
	plan.Marks{}.WriteTo(node)
	if diff := cmp.Diff(want, node); diff != "" {
		t.Error(diff)
	}
}

func TestMovesWaitForAgeAndCooldown(t *testing.T) {
	for name, test := range map[string]struct {
		edit func(*v1alpha1.NodeGroup)
		due  time.Duration
	}{
		"underusedAfter": {func(*v1alpha1.NodeGroup) {}, 10 * time.Minute},
		"minNodeAge":     {func(g *v1alpha1.NodeGroup) { g.Spec.ScaleDown.MinNodeAge = Duration("3h") }, 2 * time.Hour},
		"cooldown": {func(g *v1alpha1.NodeGroup) {
			g.Spec.ScaleDown.Cooldown, g.Status.LastMove = Duration("1h"), new(metav1.NewTime(Now))
		}, time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			s := &Scene{}
			test.edit(twoNodes(s))
			step(s, 0)
			expect(t, keeps("busy: bare-pod", "idle: waiting"), step(s, test.due-time.Second))
			expect(t, outcome{remove: []string{"idle: underused"}, keep: []string{"busy: bare-pod"}}, step(s, test.due))
		})
	}
}

func TestAClockThatIsSetBackRestartsAWaitAndDoesNotAddToIt(t *testing.T) {
	const ahead = 48 * time.Hour
	t.Run("unneeded, in a cooldown", func(t *testing.T) {
		s := &Scene{}
		twoNodes(s).Status.LastMove = new(metav1.NewTime(Now.Add(ahead)))
		step(s, ahead)
		expect(t, keeps("busy: bare-pod", "idle: waiting"), step(s, 0))
		expect(t, outcome{remove: []string{"idle: underused"}, keep: []string{"busy: bare-pod"}}, step(s, 10*time.Minute))
	})
	t.Run("cordoned", func(t *testing.T) {
		s := &Scene{}
		twoNodes(s)
		step(s, ahead)
		step(s, ahead+10*time.Minute)
		step(s, 0)
		if plan := step(s, nodestate.CordonGracePeriod); len(plan.Drains) != 1 {
			t.Errorf("drains %+v, want the node's", plan.Drains)
		}
	})
	t.Run("kept after a drain timed out", func(t *testing.T) {
		s := &Scene{}
		twoNodes(s)
		plan.Marks{KeptUntil: Now.Add(ahead)}.WriteTo(&s.Nodes[1])
		expect(t, keeps("busy: bare-pod", "idle: drain-timed-out"), step(s, 0))
		expect(t, keeps("busy: bare-pod", "idle: waiting"), step(s, 10*time.Minute))
	})
}

func TestDisruptionBudgets(t *testing.T) {
	budget := func(nodes string, during v1alpha1.LabelValue) v1alpha1.Budget {
		return v1alpha1.Budget{Nodes: intstr.Parse(nodes), During: during}
	}
	for name, test := range map[string]struct {
		budgets []v1alpha1.Budget
		want    int
	}{
		"a tenth, rounded up, by default":   {nil, 2},
		"a count":                           {[]v1alpha1.Budget{budget("5", "")}, 5},
		"the lowest wins":                   {[]v1alpha1.Budget{budget("5", ""), budget("25%", "")}, 3},
		"one for hours that are open":       {[]v1alpha1.Budget{budget("5", ""), budget("0", "day")}, 0},
		"one for hours that are closed":     {[]v1alpha1.Budget{budget("5", ""), budget("0", "night")}, 5},
		"one whose Schedule does not exist": {[]v1alpha1.Budget{budget("0", "typo")}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := &Scene{}
			s.Group("g", small).Spec.ScaleDown.Budgets = test.budgets
			for name, window := range map[string]string{"day": "Mon-Fri 08:00-19:00", "night": "Mon-Fri 22:00-06:00"} {
				s.Schedules = append(s.Schedules, v1alpha1.Schedule{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.ScheduleSpec{TimeZone: "UTC", Awake: []string{window}}})
			}
			for i := range 12 {
				s.App("web", 1, "cpu=100m", On(s.Node(fmt.Sprint("n", i), "g", "small", "").Name))
			}
			step(s, 0)
			// The second plan sees the first one's drains, and must not add to them.
			for _, after := range []time.Duration{time.Hour, time.Hour + time.Second} {
				if got := len(step(s, after).Remove); got != test.want {
					t.Errorf("%d nodes are being removed, want %d", got, test.want)
				}
			}
		})
	}
}

func TestTheReplacementIsReadyBeforeTheFirstEviction(t *testing.T) {
	s := &Scene{}
	s.Group("g", small, large)
	s.Node("old", "g", "large", "")
	s.App("web", 1, "cpu=1", On("old"))
	expect(t, keeps("old: waiting"), step(s, 0))

	plan := step(s, 10*time.Minute)
	expect(t, outcome{launch: []string{"g small: 1"}, remove: []string{"old: replaced"}}, plan)
	request := s.Request(plan.Launch[0].Name, "g", "small", "")
	request.Spec.Replaces, request.CreationTimestamp = plan.Launch[0].Replaces, metav1.NewTime(Now.Add(10*time.Minute))
	expect(t, removes("old: replaced"), step(s, 11*time.Minute))
	if s.Nodes[0].Spec.Unschedulable {
		t.Fatal("the old node was cordoned while its replacement was booting")
	}

	s.Register(request)
	step(s, 12*time.Minute)
	plan = step(s, 12*time.Minute+time.Second)
	expect(t, outcome{remove: []string{"old: replaced"}, keep: []string{request.Name + ": awaits-pods"}}, plan)
	if len(plan.Drains) != 1 || !cmp.Equal(plan.Drains[0].Pods, map[types.UID]bool{"web-0": true}) {
		t.Errorf("drains %+v, want web-0's", plan.Drains)
	}
}

func TestAPausedGroupIsReportedAndNotMarked(t *testing.T) {
	s := &Scene{}
	twoNodes(s).Spec.Paused = true
	s.App("late", 1, "cpu=4")
	plan := decide(s)
	expect(t, outcome{launch: []string{"g small b: 1"}, remove: []string{"idle: underused"}, keep: []string{"busy: bare-pod"}}, plan)
	if len(plan.Marks)+len(plan.Drains) > 0 || slices.Contains([]bool{plan.Launch[0].Paused, plan.Remove[0].Paused}, false) {
		t.Errorf("the plan acts: %+v", plan)
	}
}

func TestTightMovesGoOneAtATime(t *testing.T) {
	s := &Scene{}
	s.Group("g", small).Spec.ScaleDown.Budgets = []v1alpha1.Budget{{Nodes: intstr.FromString("100%")}}
	s.App("base", 1, "cpu=2", On(s.Node("base", "g", "small", "").Name), OwnedBy(""))
	for _, name := range []string{"n1", "n2"} {
		s.App("web", 1, "cpu=1", On(s.Node(name, "g", "small", "").Name), Selects(Host+"=base"))
	}
	step(s, 0)
	for _, after := range []time.Duration{time.Hour, time.Hour + time.Second} {
		expect(t, outcome{remove: []string{"n1: underused"}, keep: []string{"base: bare-pod", "n2: waiting"}}, step(s, after))
	}
}

func TestMovesThatSaveNothingStopUntilTheWorkloadsChange(t *testing.T) {
	s := &Scene{}
	group := twoNodes(s)
	// Each round begins the same move, and the cluster ends up just as it was.
	round := func() plan.Plan {
		plan.Marks{UnneededSince: Now, For: plan.CodeUnderused}.WriteTo(&s.Nodes[1])
		plan := planner.Decide(&s.Snapshot, Now.Add(time.Hour))
		group.Status.Attempts = plan.Groups[0].Attempts
		return plan
	}
	moves := outcome{remove: []string{"idle: underused"}, keep: []string{"busy: bare-pod"}}
	for range 3 {
		expect(t, moves, round())
	}
	expect(t, keeps("busy: bare-pod", "idle: no-progress"), round())
	s.App("job", 1, "", On("busy"), OwnedBy("Job"))
	expect(t, keeps("busy: bare-pod", "idle: no-progress"), round())
	s.App("web", 1, "", On("busy"))
	expect(t, moves, round())
}

func TestGrowthDelaysAReplacementWithoutRestartingItsWait(t *testing.T) {
	s := &Scene{}
	s.Group("g", small, large)
	s.App("web", 1, "cpu=1", On(s.Node("old", "g", "large", "").Name))
	step(s, 0)
	s.Request("other", "g", "small", "")
	expect(t, keeps("old: waiting"), step(s, time.Hour))
	s.Requests = s.Requests[:1]
	expect(t, outcome{launch: []string{"g small: 1"}, remove: []string{"old: replaced"}}, step(s, time.Hour+time.Second))
}

// One of two replacements could not be launched, and the other is Ready but too small.
func TestANodeIsNotPairedAgainWithAReplacementThatWasGivenUp(t *testing.T) {
	s := &Scene{}
	s.Group("g", small, large)
	s.Node("n0", "g", "large", "")
	s.App("web", 1, "cpu=3", On("n0"))
	replacement := s.Request("n1", "g", "small", "")
	replacement.CreationTimestamp, replacement.Spec.Replaces = metav1.NewTime(Now.Add(-2*time.Minute)), []string{"n0"}
	replacement.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, LastTransitionTime: metav1.NewTime(Now.Add(-time.Minute))}}
	s.Register(replacement)
	s.App("db", 1, "cpu=2", On("n1"), Annotated(v1alpha1.AnnotationDoNotDisrupt+"=true"))

	applyMarks(s, decide(s))
	if again := decide(s); len(again.Marks) > 0 || plan.MarksOf(&s.Nodes[0]).For != plan.CodeReplaced {
		t.Errorf("node n0 was marked %+v, and the next plan keeps %+v", plan.MarksOf(&s.Nodes[0]), again.Keep)
	}
}
