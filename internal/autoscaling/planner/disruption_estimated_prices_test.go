package planner_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	. "github.com/podtide/podtide/test/scene"
)

// oversized has a large node whose pod would fit a small one. The prices of the named types are estimates.
func oversized(estimated ...string) func(*Scene) {
	return func(s *Scene) {
		s.Group("g", small, large)
		for i, o := range s.Groups[0].Offerings {
			s.Groups[0].Offerings[i].PriceEstimated = slices.Contains(estimated, o.Machine)
		}
		s.App("web", 1, "cpu=3", On(s.Node("n1", "g", "large", "").Name))
	}
}

func TestNothingIsReplacedToSaveMoneyOnAnEstimate(t *testing.T) {
	replaced, kept := outcome{launch: []string{"g small: 1"}, remove: []string{"n1: replaced"}}, keeps("n1: estimated-price")
	and := func(scene, edit func(*Scene)) func(*Scene) { return func(s *Scene) { scene(s); edit(s) } }
	runCases(t, []testCase{
		{"with real prices the node is replaced", oversized(), replaced},
		{"not if its own price is an estimate", oversized("large"), kept},
		{"nor if the cheaper machine's is", oversized("small"), kept},
		{"nor if its type is no longer offered among estimates", and(oversized("small"), func(s *Scene) {
			s.Groups[0].Offerings = s.Groups[0].Offerings[:1]
			s.Group("other", small)
		}), kept},
		{"or was launched at an estimate", and(oversized(), func(s *Scene) {
			s.Groups[0].Offerings, s.Requests[0].Spec.PriceEstimated = s.Groups[0].Offerings[:1], true
		}), kept},
		{"nor are several nodes replaced by one", func(s *Scene) {
			s.Group("g", small, large)
			s.Groups[0].Offerings[1].PriceEstimated = true
			s.App("web", 1, "cpu=3", On(s.Node("n1", "g", "small", "").Name))
			s.App("web", 1, "cpu=3", On(s.Node("n2", "g", "small", "").Name))
		}, keeps("n1: needed", "n2: needed")},
		{"commands read estimates from the group's status", and(oversized("large"), func(s *Scene) {
			g := &s.Groups[0]
			g.Status.Cloud = &v1alpha1.CloudStatus{}
			g.Status.Cloud.Offered, _ = offering.ToStatus(g.Offerings, func(string) bool { return true })
			g.Offerings = offering.FromStatusOrSpec(g.NodeGroup)
		}), kept},
		{"a price in spec.machines is no estimate", and(oversized("small", "large"), func(s *Scene) {
			s.Groups[0].Offerings = offering.ApplySpec(s.Groups[0].NodeGroup, s.Groups[0].Offerings)
		}), replaced},
		{"removing a node saves money at any price", and(oversized("small", "large"), func(s *Scene) {
			s.App("base", 1, "cpu=1", OwnedBy(""), On(s.Node("n2", "g", "small", "").Name))
		}), outcome{remove: []string{"n1: underused"}, keep: []string{"n2: bare-pod"}}},
		{"and an expired node is replaced at any price", and(oversized("small", "large"), func(s *Scene) { s.Groups[0].Spec.ScaleDown.MaxAge = Duration("1m") }),
			outcome{launch: []string{"g small: 1"}, remove: []string{"n1: expired"}}},
	}, decideWithoutWaiting)
}

func TestANodeThatIsKeptForAnEstimateSaysHowToFixThat(t *testing.T) {
	for _, machine := range []string{"small", "large"} {
		s := &Scene{}
		oversized(machine)(s)
		if keep := decide(s).Keep[0]; !strings.Contains(keep.Message, machine) || !strings.Contains(keep.Message, "spec.machines of group g") {
			t.Errorf("with an estimate for %s, the node is kept because: %s", machine, keep.Message)
		}
	}
}
