package planner_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	. "github.com/podtide/podtide/test/scene"
)

// timeline applies one plan after another. Only what the controller stores carries over, as it would across a restart.
type timeline struct {
	*Scene
	now      time.Time
	bootTime time.Duration
	// onBoot decides what becomes of a machine.
	onBoot   func(*timeline, *v1alpha1.NodeRequest)
	launched []plan.Launch
	plan     plan.Plan
}

func newTimeline(onBoot func(*timeline, *v1alpha1.NodeRequest)) *timeline {
	return &timeline{Scene: &Scene{}, now: Now, bootTime: 10 * time.Second, onBoot: onBoot}
}

func (l *timeline) group(name string) *v1alpha1.NodeGroup {
	return l.Groups[slices.IndexFunc(l.Groups, func(g plan.Group) bool { return g.Name == name })].NodeGroup
}

func (l *timeline) step() {
	for i := range l.Requests {
		if r := &l.Requests[i]; r.Status.Phase == v1alpha1.PhaseLaunched && l.now.Sub(r.CreationTimestamp.Time) >= l.bootTime {
			l.onBoot(l, r)
		}
	}
	l.plan = planner.Decide(&l.Snapshot, l.now)
	for _, summary := range l.plan.Groups {
		summary.Group.Status.Launches, summary.Group.Status.Backoffs = summary.Launches, summary.Backoffs
	}
	for _, change := range l.plan.Marks {
		change.Marks.WriteTo(change.Node)
	}
	var gone []string
	for _, drain := range l.plan.Drains {
		gone = append(gone, drain.Node.Name)
	}
	l.Nodes = slices.DeleteFunc(l.Nodes, func(n corev1.Node) bool { return slices.Contains(gone, n.Name) })
	l.Requests = slices.DeleteFunc(l.Requests, func(r v1alpha1.NodeRequest) bool {
		return slices.Contains(gone, r.Name) || (r.Status.Failure != nil && !r.Status.Failure.SetAsideUntil.After(l.now))
	})
	if len(gone) > 0 && len(l.Nodes) == 0 {
		l.setPending(corev1.PodReasonUnschedulable)
	}
	for _, launch := range l.plan.Launch {
		request := l.Request(launch.Name, launch.Group, launch.Machine, launch.Zone)
		request.CreationTimestamp, request.Spec.Pods, request.Spec.Workloads = metav1.NewTime(l.now), launch.Pods, launch.Workloads
		l.launched = append(l.launched, launch)
	}
}

func (l *timeline) runTo(elapsed time.Duration) {
	for l.now.Sub(Now) < elapsed {
		l.step()
		pause := 5 * time.Second
		if len(l.Requests) == 0 && l.plan.RequeueAfter > 0 {
			pause = l.plan.RequeueAfter
		}
		l.now = l.now.Add(min(pause, Now.Add(elapsed).Sub(l.now)))
	}
}

func (l *timeline) setPending(reason string) {
	for _, pod := range l.Pods {
		if pod.Spec.NodeName == "" {
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reason, Message: "denied by a policy"}}
		}
	}
}

func runsItsPods(l *timeline, r *v1alpha1.NodeRequest) {
	l.Register(r)
	for _, pod := range l.Pods {
		if slices.Contains(r.Spec.Pods, pod.Namespace+"/"+pod.Name) {
			pod.Spec.NodeName, pod.Status = r.Name, corev1.PodStatus{Phase: corev1.PodRunning}
		}
	}
}

func isTainted(l *timeline, r *v1alpha1.NodeRequest) {
	node := l.Register(r)
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: "agent", Effect: corev1.TaintEffectNoExecute})
}

// failures are the ways in which a machine can fail to run its pods, keyed by a part of the reason that is then reported.
var failures = map[string]func(*timeline, *v1alpha1.NodeRequest){
	"the taint agent:NoExecute": isTainted,
	"denied by a policy": func(l *timeline, r *v1alpha1.NodeRequest) {
		l.Register(r)
		l.setPending(corev1.PodReasonSchedulerError)
	},
	"never became a ready node": func(l *timeline, r *v1alpha1.NodeRequest) {
		r.Status.Phase = v1alpha1.PhaseFailed
		r.Status.Failure = &v1alpha1.Failure{Reason: v1alpha1.FailureBootTimeout, SetAsideUntil: metav1.NewTime(l.now.Add(time.Second))}
	},
	"was cordoned by someone else": func(l *timeline, r *v1alpha1.NodeRequest) { l.Register(r).Spec.Unschedulable = true },
	"does not fit on it": func(l *timeline, r *v1alpha1.NodeRequest) {
		delete(l.Register(r).Labels, "pool")
	},
	"rejected pod": func(l *timeline, r *v1alpha1.NodeRequest) {
		isTainted(l, r)
		l.App("rejected", 1, "cpu=1", On(r.Name))
		l.Pods[len(l.Pods)-1].Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: "UnexpectedAdmissionError"}
	},
}

func TestAPodThatCanNeverRunCausesFewLaunches(t *testing.T) {
	for cause, onBoot := range failures {
		for seed := range uint64(6) {
			t.Run(fmt.Sprint(cause, " seed ", seed), func(t *testing.T) {
				random, l := rand.New(rand.NewPCG(seed, 0)), newTimeline(onBoot)
				l.bootTime = time.Duration(random.IntN(60)) * time.Second
				for i := range 1 + seed {
					group := l.Group(fmt.Sprint("g", i), Machine("m", "cpu=4 memory=16Gi", 1+random.Float64()), NodeLabels("pool=ours"))
					group.Spec.ScaleDown.EmptyAfter = Duration([]v1alpha1.Duration{"0", "30s", "10m"}[random.IntN(3)])
				}
				l.App("web", 1, "cpu=3", Selects("pool=ours"))
				l.runTo(10 * time.Minute)
				if len(l.launched) > 5 {
					t.Errorf("%d machines in 10 minutes", len(l.launched))
				}
				l.runTo(24 * time.Hour)
				tried := map[string]bool{}
				for _, launch := range l.launched {
					tried[launch.Group] = true
				}
				if len(l.launched) > 15 || len(l.launched) < 10 || len(tried) != len(l.Groups) {
					t.Errorf("%d machines in a day, in %d of %d groups", len(l.launched), len(tried), len(l.Groups))
				}
				if reported := l.plan.Unschedulable; len(reported) != 1 || reported[0].Code != "launch-backoff" || !strings.Contains(reported[0].Message, cause) {
					t.Errorf("the reported reason is %+v", reported)
				}
			})
		}
	}
}

// tripped returns a timeline in which three launches have failed for every pod of web.
func tripped(t *testing.T, replicas int) *timeline {
	l := newTimeline(isTainted)
	l.Group("cheap", small)
	l.App("web", replicas, "cpu=3")
	l.runTo(2 * time.Minute)
	l.expectLaunches(t, "at first", 3*replicas)
	if len(l.plan.Groups[0].BackingOff) != 1 {
		t.Fatalf("the group reports %q", l.plan.Groups[0].BackingOff)
	}
	return l
}

func (l *timeline) expectLaunches(t *testing.T, when string, want int) {
	t.Helper()
	if len(l.launched) != want {
		t.Fatalf("%d launches %s, want %d; the group has %+v", len(l.launched), when, want, l.Groups[0].Status.Backoffs)
	}
	l.launched = nil
}

func TestABackoffEndsAtOnceFor(t *testing.T) {
	for name, change := range map[string]func(*timeline){
		"another workload":          func(l *timeline) { l.App("api", 1, "cpu=3") },
		"a group that never failed": func(l *timeline) { l.Group("expensive", large) },
		"a group that is edited":    func(l *timeline) { l.group("cheap").Generation++ },
		"a new version":             func(l *timeline) { l.Pods[0].OwnerReferences[0].Name = "web-2" },
	} {
		t.Run(name, func(t *testing.T) {
			l := tripped(t, 1)
			change(l)
			l.step()
			l.expectLaunches(t, "after the change", 1)
		})
	}
}

func TestAfterABackoffOneMachineIsTriedAndThenTheRest(t *testing.T) {
	l := tripped(t, 10)
	l.runTo(6 * time.Minute)
	l.expectLaunches(t, "on trial", 1)

	l.onBoot = runsItsPods
	l.runTo(13 * time.Minute)
	l.expectLaunches(t, "on the second trial", 1)
	l.runTo(15 * time.Minute)
	l.expectLaunches(t, "once that has run its pod", 9)
	if len(l.plan.Groups[0].BackingOff) > 0 || len(l.plan.Groups[0].Backoffs) == 0 {
		t.Errorf("the group reports %q of %+v", l.plan.Groups[0].BackingOff, l.plan.Groups[0].Backoffs)
	}
	l.runTo(25 * time.Minute)
	if left := l.plan.Groups[0].Backoffs; len(left) > 0 {
		t.Errorf("after ten good minutes the group still has %+v", left)
	}
}

func TestATrialMachineIsNotFailedForThePodsThatWaitBehindIt(t *testing.T) {
	l := tripped(t, 10)
	// The scheduler has yet to bind the pod when the next plans are made.
	l.onBoot = func(l *timeline, r *v1alpha1.NodeRequest) { l.Register(r) }
	l.runTo(6 * time.Minute)
	l.expectLaunches(t, "on trial", 1)
	if failures := l.plan.Groups[0].Backoffs[0].Failures; failures != 3 {
		t.Errorf("%d failures, want the first 3", failures)
	}
}

func TestTheTrialGoesToAPodThatAMachineCouldHold(t *testing.T) {
	l := tripped(t, 1)
	l.App("web", 5, "cpu=64")
	l.onBoot = runsItsPods
	l.runTo(6 * time.Minute)
	l.expectLaunches(t, "on trial", 1)
}

func TestStepsOfAWorkflowThatEachNeedAnotherMachineAreNotBackedOff(t *testing.T) {
	l := newTimeline(runsItsPods)
	for step := range time.Duration(5) {
		l.Group(fmt.Sprint("g", int(step)), small)
	}
	for step := range time.Duration(5) {
		l.Pods = nil
		l.App("flow", 1, "cpu=3", OwnedBy("Workflow"), Selects(fmt.Sprint(v1alpha1.LabelNodeGroup, "=g", int(step))))
		l.runTo((step + 1) * 20 * time.Second)
	}
	l.expectLaunches(t, "for five steps", 5)
}

func TestNodesThatStopBeingReadyCountUnlessMostWork(t *testing.T) {
	for replicas, want := range map[int]int{1: 1, 2: 1, 3: 0} {
		l := newTimeline(runsItsPods)
		l.Group("g", small)
		l.App("web", replicas, "cpu=3")
		l.runTo(time.Minute)
		l.Nodes[0].Status.Conditions[0].Status = corev1.ConditionUnknown
		l.step()
		if got := l.plan.Groups[0].Backoffs; len(got) != want {
			t.Errorf("with one of %d nodes down the group has %+v", replicas, got)
		}
	}
}

func TestAClockThatIsSetBackLengthensNoBackoff(t *testing.T) {
	l := tripped(t, 1)
	l.now = l.now.Add(-48 * time.Hour)
	l.step()
	l.now = l.now.Add(4 * time.Minute)
	l.step()
	l.expectLaunches(t, "after the usual wait", 1)
}

func TestSpareCapacityIsBackedOffToo(t *testing.T) {
	l := newTimeline(isTainted)
	l.Group("g", small).Spec.Spare = &v1alpha1.Spare{Pods: 2, Requests: Resources("cpu=3")}
	l.runTo(3 * time.Minute)
	l.expectLaunches(t, "for spare capacity", 6)
	if short := l.plan.Shortfalls; len(short) != 1 || !strings.Contains(short[0].Message, "launches no machine for it until") {
		t.Errorf("the shortfalls are %+v", short)
	}
	l.onBoot = runsItsPods
	l.runTo(7 * time.Minute)
	l.expectLaunches(t, "once machines work again", 2)
}

func TestMachinesThatRanTheirPodsNeverCauseABackoff(t *testing.T) {
	for name, each := range map[string]func(*timeline){
		"a workload that keeps growing": func(*timeline) {},
		"pods that end within seconds":  func(l *timeline) { l.Pods = nil },
		"pods that fail by themselves": func(l *timeline) {
			for _, pod := range l.Pods {
				pod.Status.Phase = corev1.PodFailed
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newTimeline(runsItsPods)
			l.Group("g", small).Spec.ScaleDown.EmptyAfter = Duration("0")
			for round := range time.Duration(10) {
				l.App("web", 1, "cpu=3")
				l.runTo(round*time.Minute + 20*time.Second)
				each(l)
				l.runTo((round + 1) * time.Minute)
			}
			l.expectLaunches(t, "in ten rounds", 10)
			if held := l.plan.Groups[0].Backoffs; len(held) > 0 {
				t.Errorf("the group has %+v", held)
			}
		})
	}
}

func TestARefusedLaunchCostsNothingAndIsNotCounted(t *testing.T) {
	l := newTimeline(func(l *timeline, r *v1alpha1.NodeRequest) {
		r.Status = v1alpha1.NodeRequestStatus{Phase: v1alpha1.PhaseFailed, Failure: &v1alpha1.Failure{Reason: v1alpha1.FailureNoCapacity, SetAsideUntil: metav1.NewTime(l.now)}}
	})
	l.Group("g", small)
	l.App("web", 1, "cpu=3")
	l.runTo(time.Minute)
	l.expectLaunches(t, "in a minute", 6)
}

func TestAGroupsStatusHoldsABoundedNumberOfBackoffs(t *testing.T) {
	l := newTimeline(isTainted)
	l.Group("g", large)
	for i := range 600 {
		l.App(fmt.Sprint("app", i), 1, "cpu=100m")
	}
	l.runTo(2 * time.Minute)
	if stored, reported := len(l.plan.Groups[0].Backoffs), len(l.plan.Unschedulable); stored != 501 || reported != 600 {
		t.Errorf("%d back-offs are stored, and %d pods are backed off", stored, reported)
	}
}
