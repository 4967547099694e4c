package planner_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	. "github.com/podtide/podtide/test/scene"
)

// outcome summarises a plan. A launch reads "group machine zone: number of pods", and the rest "name: code".
type outcome struct {
	launch, remove, move, keep, unschedulable []string
}

type testCase struct {
	name  string
	scene func(*Scene)
	want  outcome
}

func outcomeOf(plan plan.Plan) outcome {
	var o outcome
	for _, l := range plan.Launch {
		o.launch = append(o.launch, fmt.Sprintf("%s: %d", strings.TrimSpace(l.Group+" "+l.Machine+" "+l.Zone), len(l.Pods)))
	}
	for _, r := range plan.Remove {
		o.remove = append(o.remove, r.Node+": "+r.Code)
	}
	for _, m := range plan.Move {
		o.move = append(o.move, fmt.Sprintf("%s: %s %d", m.Node, m.Code, len(m.Pods)))
	}
	for _, k := range plan.Keep {
		o.keep = append(o.keep, k.Node+": "+k.Code)
	}
	for _, u := range plan.Unschedulable {
		o.unschedulable = append(o.unschedulable, strings.TrimPrefix(u.Pod, "default/")+": "+u.Code)
	}
	slices.Sort(o.launch)
	return o
}

func expect(t *testing.T, want outcome, plan plan.Plan) {
	t.Helper()
	if diff := cmp.Diff(want, outcomeOf(plan), cmp.AllowUnexported(outcome{}), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("plan differs (-want +got):\n%s\nlaunch: %+v\nremove: %+v\nkeep: %+v", diff, plan.Launch, plan.Remove, plan.Keep)
	}
}

func runCases(t *testing.T, cases []testCase, decide func(*Scene) plan.Plan) {
	for _, test := range cases {
		t.Run(test.name, func(t *testing.T) {
			s := &Scene{}
			test.scene(s)
			expect(t, test.want, decide(s))
		})
	}
}

func provision(s *Scene) plan.Plan { return planner.Provision(&s.Snapshot, Now) }

func decide(s *Scene) plan.Plan { return planner.Decide(&s.Snapshot, Now) }

// decideWithoutWaiting is the plan once every waiting period is over.
func decideWithoutWaiting(s *Scene) plan.Plan {
	s.FromFiles = true
	return decide(s)
}

func launches(lines ...string) outcome { return outcome{launch: lines} }

func leavesPending(lines ...string) outcome { return outcome{unschedulable: lines} }

func keeps(lines ...string) outcome { return outcome{keep: lines} }

// The usual machines. A large one is cheaper than two small ones.
var (
	small = Machine("small", "cpu=4 memory=16Gi", 1)
	large = Machine("large", "cpu=8 memory=32Gi", 1.8)
	gpu   = Machine("gpu", "cpu=4 memory=16Gi nvidia.com/gpu=1", 3)
	abc   = Zones("a", "b", "c")
)
