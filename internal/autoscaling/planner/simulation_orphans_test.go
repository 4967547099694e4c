package planner_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	. "github.com/podtide/podtide/test/scene"
)

// orphan adds a node that has group g's label and no NodeRequest.
func orphan(s *Scene, name, machine string) *corev1.Node {
	node := s.Node(name, "g", machine, "")
	node.UID, s.Requests = types.UID(name), s.Requests[:len(s.Requests)-1]
	return node
}

func longDead(node *corev1.Node) {
	node.Status.Conditions[0] = corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: metav1.NewTime(Now.Add(-time.Hour))}
}

func TestAnOrphanNodeBlocksNothing(t *testing.T) {
	// The plan is made twice, so that every wait is over.
	later := func(s *Scene) plan.Plan {
		step(s, 0)
		planned := step(s, time.Hour)
		planned.Keep = slices.DeleteFunc(planned.Keep, func(keep plan.Keep) bool { return keep.Code == "bare-pod" })
		return planned
	}
	busyNodes := func(s *Scene, count int, requests string) {
		for i := range count {
			s.App("base", 1, requests, OwnedBy(""), On(s.Node(fmt.Sprint("busy", i), "g", "small", "").Name))
		}
	}
	twoDeadOrphans := func(s *Scene, options ...GroupOption) {
		s.Group("g", append(options, small)...)
		longDead(orphan(s, "a", "small"))
		longDead(orphan(s, "b", "small"))
	}
	one, both := []string{"a: no-node-request"}, []string{"a: no-node-request", "b: no-node-request"}
	runCases(t, []testCase{
		{"it uses no repair slot", func(s *Scene) {
			twoDeadOrphans(s)
			busyNodes(s, 20, "cpu=4")
			longDead(s.Node("broken", "g", "small", ""))
		}, outcome{remove: []string{"broken: unready"}, keep: both}},
		{"it does not count as an outage", func(s *Scene) { twoDeadOrphans(s); s.Node("n1", "g", "small", "") }, outcome{remove: []string{"n1: empty"}, keep: both}},
		{"a dead one does not count against maxSize", func(s *Scene) { twoDeadOrphans(s, Size(0, 2)); s.App("web", 1, "cpu=1") },
			outcome{launch: []string{"g small: 1"}, keep: both}},
		{"and does not make up minSize", func(s *Scene) { twoDeadOrphans(s, Size(1, 5)) }, outcome{launch: []string{"g small: 0"}, keep: both}},
		{"a ready one is a machine, which counts", func(s *Scene) {
			s.Group("g", small, Size(0, 1))
			orphan(s, "a", "small")
			s.App("web", 2, "cpu=3")
		}, outcome{keep: one, unschedulable: []string{"web-1: max-size"}}},
		{"it uses neither the disruption budget nor capacity for its pods", func(s *Scene) {
			s.Group("g", small).Spec.ScaleDown.MaxAge = Duration("10h")
			busyNodes(s, 1, "cpu=3")
			node := orphan(s, "a", "small")
			node.CreationTimestamp.Time = Now.Add(-24 * time.Hour)
			s.App("old", 1, "cpu=1", On("a"))
			s.App("web", 1, "cpu=1", On(s.Node("idle", "g", "small", "").Name), Avoids("app=old", Host))
		}, outcome{remove: []string{"idle: underused"}, keep: one}},
		{"nor while its deletion is stuck", func(s *Scene) {
			s.Group("g", small)
			busyNodes(s, 1, "cpu=3")
			orphan(s, "a", "small").DeletionTimestamp = new(metav1.NewTime(Now))
			s.App("web", 1, "cpu=1", On(s.Node("idle", "g", "small", "").Name))
		}, outcome{remove: []string{"idle: underused"}, keep: one}},
		{"no machine is launched to replace what cannot be removed", func(s *Scene) {
			s.Group("g", small).Spec.ScaleDown.MaxAge = Duration("30m")
			s.App("web", 1, "cpu=1", On(orphan(s, "a", "small").Name))
		}, keeps(one...)},
		{"a dump of the cluster gets the same answer", func(s *Scene) {
			twoDeadOrphans(s)
			busyNodes(s, 20, "cpu=4")
			s.FromFiles = true
		}, keeps(both...)},
		{"files with no NodeRequests at all describe nodes that would have them", func(s *Scene) {
			s.Group("g", small)
			orphan(s, "a", "small")
			s.FromFiles = true
		}, removes("a: empty")},
	}, later)
}
