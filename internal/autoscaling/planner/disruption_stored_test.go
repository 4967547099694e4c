package planner_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/placement"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	. "github.com/podtide/podtide/test/scene"
)

// fourForTwo has four small nodes whose pods fit on two large machines, and on no single machine that costs less.
func fourForTwo(options ...PodOption) *Scene {
	s := &Scene{}
	s.Reservations = &placement.Reservations{}
	s.Group("g", small, Machine("large", "cpu=8 memory=32Gi", 1.5))
	for i := range 4 {
		s.App("web", 1, "cpu=4", append(options, packed, On(s.Node(fmt.Sprint("n", i), "g", "small", "").Name))...)
	}
	return s
}

// launchReplacements ends the wait, and requests the replacements.
func launchReplacements(s *Scene) {
	step(s, 0)
	for _, launch := range step(s, 10*time.Minute).Launch {
		request := s.Request(launch.Name, launch.Group, launch.Machine, launch.Zone)
		request.CreationTimestamp.Time, request.Spec.Pods, request.Spec.Replaces = Now.Add(10*time.Minute), launch.Pods, launch.Replaces
	}
}

func registerReplacements(s *Scene) {
	for i := range s.Requests {
		if s.Requests[i].Status.NodeName == "" {
			s.Register(&s.Requests[i])
		}
	}
}

func expectDisruptions(t *testing.T, s *Scene, want ...string) {
	t.Helper()
	var got []string
	for _, d := range s.Disruptions {
		got = append(got, fmt.Sprint(d.Status.Phase, " ", d.Spec.Reason, " ", slices.Sorted(slices.Values(d.Spec.Nodes)), " by ", len(d.Spec.Replacements)))
	}
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("Disruptions differ (-want +got):\n%s", diff)
	}
}

func cordoned(s *Scene) (names []string) {
	for _, node := range s.Nodes {
		if node.Spec.Unschedulable {
			names = append(names, node.Name)
		}
	}
	return names
}

// finishDrain moves a node's pods as planned, and removes the node.
func finishDrain(s *Scene, p plan.Plan, node string) {
	for _, to := range p.Placements {
		if at := slices.IndexFunc(s.Pods, func(pod *corev1.Pod) bool { return "default/"+pod.Name == to.Pod && pod.Spec.NodeName == node }); at >= 0 {
			On(to.Node)(s.Pods[at])
		}
	}
	s.Nodes = slices.DeleteFunc(s.Nodes, func(n corev1.Node) bool { return n.Name == node })
	s.Requests = slices.DeleteFunc(s.Requests, func(r v1alpha1.NodeRequest) bool { return r.Name == node })
}

func TestSeveralNodesAreReplacedBySeveralWithinTheBudget(t *testing.T) {
	s := fourForTwo()
	step(s, 0)
	expectDisruptions(t, s, "Waiting replaced [n0 n1 n2 n3] by 0")
	stored := slices.Clone(s.Disruptions)
	if step(s, time.Minute); !gocmp.Equal(stored, s.Disruptions) {
		t.Errorf("changed while waiting, to %+v", s.Disruptions)
	}
	launchReplacements(s)
	step(s, 11*time.Minute)
	expectDisruptions(t, s, "Launching replaced [n0 n1 n2 n3] by 2")

	registerReplacements(s)
	for i := range 4 {
		p := step(s, time.Duration(12+i)*time.Minute)
		if len(cordoned(s)) != 1 || len(s.Disruptions) != 1 || len(s.Disruptions[0].Spec.Nodes) != 4-i || s.Disruptions[0].Name != stored[0].Name {
			t.Fatalf("after %d drains, %v are cordoned for %+v", i, cordoned(s), s.Disruptions)
		}
		finishDrain(s, p, cordoned(s)[0])
	}
	if p := step(s, time.Hour); len(s.Disruptions) > 0 || p.CostPerHour.Before != 3 {
		t.Errorf("ends with %+v at a cost of %v, want nothing and 3", s.Disruptions, p.CostPerHour.Before)
	}
}

func TestNoNodeIsDrainedIfOneOfTheReplacementsFails(t *testing.T) {
	s := fourForTwo()
	launchReplacements(s)
	s.Requests = s.Requests[:len(s.Requests)-1]
	registerReplacements(s)
	// The first plan's marks are lost, as in a crash.
	s.Disruptions = planner.Decide(&s.Snapshot, Now.Add(11*time.Minute)).Disruptions
	for range 2 {
		if p := step(s, 11*time.Minute); len(p.Remove)+len(cordoned(s)) > 0 || !strings.Contains(p.Keep[1].Message, "has failed") {
			t.Errorf("removes %+v, and keeps %+v", p.Remove, p.Keep)
		}
	}
	expectDisruptions(t, s, "Waiting empty ["+s.Requests[4].Name+"] by 0")
}

func TestNoPodMovesToAnotherNodeThatIsBeingReplaced(t *testing.T) {
	s := fourForTwo()
	s.Reservations, s.Pods = nil, nil
	for i := range 4 {
		s.App("db", 1, "cpu=3", packed, On(fmt.Sprint("n", i)))
		s.App("tiny", 1, "cpu=200m", packed, On(fmt.Sprint("n", i)))
	}
	launchReplacements(s)
	s.Pods[1].Name = "recreated"
	s.App("new", 1, "cpu=100m", createdAgo(-11*time.Minute), func(pod *corev1.Pod) { pod.Status.Conditions = nil })
	step(s, 11*time.Minute)
	expectDisruptions(t, s, "Launching replaced [n0 n1 n2 n3] by 2")
}

func TestWaitingReplacementsOfSingleNodesGiveWayToBetterOnes(t *testing.T) {
	s := &Scene{}
	s.Reservations = &placement.Reservations{}
	s.Group("g", small, Machine("smaller", "cpu=3 memory=8Gi", 0.8), Machine("triple", "cpu=9 memory=32Gi", 1.5))
	for i := range 300 {
		s.App("web", 1, "cpu=3", packed, On(s.Node(fmt.Sprint("n", i), "g", "small", "").Name))
	}
	for range 6 {
		step(s, 0)
	}
	if singles := slices.DeleteFunc(s.Disruptions, func(d v1alpha1.Disruption) bool { return len(d.Spec.Nodes) > 1 }); len(singles) > 2 {
		t.Errorf("%d nodes are to be replaced one for one", len(singles))
	}
}

func TestAStoredDrainKeepsItsPlaceInTheBudgetBeforeItsCordonIsSeen(t *testing.T) {
	s := &Scene{}
	s.Group("g", small)
	for i := range 8 {
		s.App("web", 1, "cpu=100m", On(s.Node(fmt.Sprint("n", i), "g", "small", "").Name))
	}
	step(s, 0)
	first := planner.Decide(&s.Snapshot, Now.Add(time.Hour))
	s.Disruptions = first.Disruptions
	if second := planner.Decide(&s.Snapshot, Now.Add(time.Hour)); len(second.Remove) != 1 || second.Remove[0].Node != first.Remove[0].Node {
		t.Errorf("removes %+v, and then %+v", first.Remove, second.Remove)
	}
}

func TestAReplacementWaitsForAPodDisruptionBudgetThatItsOwnDrainUsedUp(t *testing.T) {
	for after, want := range map[time.Duration][]string{time.Minute: {"Draining replaced [n1 n2 n3] by 2"}, 11 * time.Minute: nil} {
		s := fourForTwo()
		launchReplacements(s)
		registerReplacements(s)
		finishDrain(s, step(s, 11*time.Minute), "n0")
		s.Budget("web", 0)
		step(s, 11*time.Minute)
		step(s, 11*time.Minute+after)
		s.Disruptions = slices.DeleteFunc(s.Disruptions, func(d v1alpha1.Disruption) bool { return d.Spec.Reason == plan.CodeEmpty })
		if expectDisruptions(t, s, want...); len(cordoned(s)) > 0 {
			t.Errorf("after %s, %v are cordoned", after, cordoned(s))
		}
	}
}

// A release without Disruptions leaves only its marks and NodeRequests.
func TestWhatIsUnderWayWithoutADisruptionGetsOne(t *testing.T) {
	s := fourForTwo()
	launchReplacements(s)
	s.Disruptions = nil
	if p := step(s, 11*time.Minute); len(p.Launch) > 0 || len(p.Remove) != 4 || len(s.Disruptions) != 4 {
		t.Fatalf("while the replacements start, launches %+v and removes %+v", p.Launch, p.Remove)
	}
	registerReplacements(s)
	step(s, 12*time.Minute)
	s.Disruptions = nil
	if p := step(s, 13*time.Minute); len(p.Drains) != 1 || len(s.Disruptions) != 4 ||
		slices.ContainsFunc(s.Disruptions, func(d v1alpha1.Disruption) bool { return d.Status.Phase != v1alpha1.DisruptionDraining }) {
		t.Errorf("in the middle of a drain, drains %+v for %+v", p.Drains, s.Disruptions)
	}
}

func TestADisruptionDoesNotPassToALaterNodeOfTheSameName(t *testing.T) {
	s := fourForTwo()
	launchReplacements(s)
	registerReplacements(s)
	s.Disruptions[0].CreationTimestamp.Time = Now
	for i := range 4 {
		plan.Marks{}.WriteTo(&s.Nodes[i])
		s.Nodes[i].CreationTimestamp.Time = Now.Add(11 * time.Minute)
	}
	if step(s, 12*time.Minute); len(cordoned(s)) > 0 {
		t.Errorf("%v are cordoned", cordoned(s))
	}
}

func TestASavingIsWeighedAgainstItsEvictions(t *testing.T) {
	// Replacing n0 saves 0.2 an hour, and the other node's one pod can't be moved.
	crowded := func(pods int) func(*Scene) {
		return func(s *Scene) {
			s.Group("g", small, Machine("smaller", "cpu=3 memory=8Gi", 0.8), Machine("huge", "cpu=64 memory=256Gi", 20))
			s.App("web", pods, "cpu=10m", On(s.Node("n0", "g", "small", "").Name))
			s.App("db", 1, "cpu=64", On(s.Node("n1", "g", "huge", "").Name), OwnedBy(""))
		}
	}
	runCases(t, []testCase{
		{"many pods stay", crowded(50), keeps("n0: low-saving", "n1: bare-pod")},
		{"they move if that is as much as their group's other pods cost", func(s *Scene) {
			crowded(50)(s)
			s.App("tiny", 100, "", On("n1"))
			s.App("tinier", 900, "", On("n1"))
		}, outcome{launch: []string{"g smaller: 50"}, remove: []string{"n0: replaced"}, keep: []string{"n1: bare-pod"}}},
	}, decideWithoutWaiting)
}

func TestASmallSavingWaitsUntilThePodsAreNoLongerYoung(t *testing.T) {
	justStarted := func(s *Scene) {
		for _, pod := range s.Pods {
			pod.Status.StartTime = new(metav1.NewTime(Now))
		}
		step(s, 0)
	}
	s := fourForTwo()
	justStarted(s)
	if early, late := step(s, 59*time.Minute), step(s, time.Hour); len(early.Launch) > 0 || early.RequeueAfter != time.Minute || len(late.Launch) != 2 {
		t.Errorf("a saving of 25%% launches %d machines after 59 minutes and %d after an hour, want 0 and 2", len(early.Launch), len(late.Launch))
	}
	s = fourForTwo()
	s.Groups[0].Offerings[slices.IndexFunc(s.Groups[0].Offerings, func(o offering.Offering) bool { return o.Machine == "large" })].PricePerHour = 1.02
	justStarted(s)
	if p := step(s, 10*time.Minute); len(p.Launch) != 2 {
		t.Errorf("a saving of 49%% still waits after 10 minutes: %+v", p.Keep)
	}
}

func TestCapacityIsKeptForPodsThatAreAboutToWake(t *testing.T) {
	upcoming := func(pods int) func(*Scene) {
		return func(s *Scene) {
			s.Reservations = &placement.Reservations{}
			s.Group("g", small)
			s.Node("n0", "g", "small", "")
			s.Node("n1", "g", "small", "")
			for i := range pods {
				s.Placeholders = append(s.Placeholders, plan.Placeholder{Pod: new(Pod("dev", i, "cpu=3")), Demand: scheduling.DemandUpcoming})
			}
		}
	}
	runCases(t, []testCase{
		{"as much as they need", upcoming(1), outcome{remove: []string{"n1: empty"}, keep: []string{"n0: awaits-pods"}}},
		{"and none is launched for them", upcoming(3), keeps("n0: awaits-pods", "n1: awaits-pods")},
	}, decideWithoutWaiting)
	s := &Scene{}
	upcoming(1)(s)
	expectPlacements(t, decide(s))
}

func TestTightMovesGoTogetherIfReservationsKeepThemApart(t *testing.T) {
	s := &Scene{}
	s.Reservations = &placement.Reservations{}
	s.Group("g", small).Spec.ScaleDown.Budgets = []v1alpha1.Budget{{Nodes: intstr.FromString("100%")}}
	s.App("base", 1, "cpu=2", On(s.Node("base", "g", "small", "").Name), OwnedBy(""))
	for _, name := range []string{"n1", "n2"} {
		s.App("web", 1, "cpu=1", On(s.Node(name, "g", "small", "").Name), Selects(Host+"=base"), packed)
	}
	step(s, 0)
	expect(t, outcome{remove: []string{"n1: underused", "n2: underused"}, keep: []string{"base: bare-pod"}}, step(s, time.Hour))
}
