package planner_test

import (
	"testing"

	"github.com/podtide/podtide/api/v1alpha1"
	. "github.com/podtide/podtide/test/scene"
)

func TestPodtideKeepsOneNodeForItself(t *testing.T) {
	// n0 fits every other pod, and cannot be removed.
	cluster := func(then func(*Scene)) func(*Scene) {
		return func(s *Scene) {
			s.Group("g", small, large)
			s.Node("n0", "g", "large", "")
			s.App("anchor", 1, "cpu=1", On("n0"), Annotated(v1alpha1.AnnotationDoNotDisrupt+"=true"))
			s.Node("n1", "g", "small", "")
			then(s)
		}
	}
	controller := func(s *Scene, name, namespace, node string) {
		s.App(name, 1, "cpu=100m", On(node), In(namespace), Labelled(v1alpha1.LabelApp+"="+v1alpha1.App), Labelled(v1alpha1.LabelComponent+"="+v1alpha1.ComponentControllers))
	}
	runCases(t, []testCase{
		{"the only node that it runs on stays", cluster(func(s *Scene) {
			controller(s, "a", "podtide-system", "n1")
			controller(s, "b", "podtide-system", "n1")
		}), keeps("n0: do-not-disrupt", "n1: runs-podtide")},
		{"of two such nodes, one may be removed", cluster(func(s *Scene) {
			s.Node("n2", "g", "small", "")
			controller(s, "a", "podtide-system", "n1")
			controller(s, "b", "podtide-system", "n2")
		}), outcome{remove: []string{"n2: underused"}, keep: []string{"n0: do-not-disrupt", "n1: runs-podtide"}}},
		{"a replica on a node of no group lets the group's node be removed", cluster(func(s *Scene) {
			delete(s.Node("n2", "g", "small", "").Labels, v1alpha1.LabelNodeGroup)
			s.Requests = s.Requests[:2]
			controller(s, "a", "podtide-system", "n1")
			controller(s, "b", "podtide-system", "n2")
		}), outcome{remove: []string{"n1: underused"}, keep: []string{"n0: do-not-disrupt"}}},
		{"a lookalike in another namespace is no replica", cluster(func(s *Scene) {
			controller(s, "a", "podtide-system", "n1")
			controller(s, "b", "shop", "n0")
		}), keeps("n0: do-not-disrupt", "n1: runs-podtide")},
	}, decideWithoutWaiting)
}
