package planner_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/planner/provisioning"
	. "github.com/podtide/podtide/test/scene"
)

// pool adds a group whose cloud chooses among three zones.
func pool(s *Scene, misses ...v1alpha1.ZoneMiss) *v1alpha1.NodeGroup {
	group := s.Group("pool", small, abc)
	group.Status.Cloud, group.Status.ZoneMisses = &v1alpha1.CloudStatus{PicksZoneFrom: []string{"a", "b", "c"}}, misses
	return group
}

func TestWhereTheCloudChoosesTheZone(t *testing.T) {
	inB, expensive := Selects(corev1.LabelTopologyZone+"=b"), Machine("expensive", "cpu=4 memory=16Gi", 2)
	backedOff := func(zone string) v1alpha1.ZoneMiss {
		return v1alpha1.ZoneMiss{Zone: zone, Count: 3, SetAsideUntil: new(metav1.NewTime(Now.Add(time.Minute)))}
	}
	missed := func(record v1alpha1.ZoneMiss, maxSize int32) func(*Scene) {
		return func(s *Scene) {
			pool(s, record).Spec.MaxSize = maxSize
			s.Node("n0", "pool", "small", "a")
			request := &s.Requests[0]
			request.Spec.Zone, request.Spec.NeedsZone, request.Annotations = "b", true, map[string]string{v1alpha1.AnnotationLaunchedIn: "a"}
		}
	}
	once := v1alpha1.ZoneMiss{Zone: "b", Count: 1, RequestedAt: metav1.NewTime(Now.Add(-time.Minute))}
	runCases(t, []testCase{
		{"a pod tied to a zone takes a more expensive group that is sure of it", func(s *Scene) {
			pool(s)
			s.Group("sure", expensive, Zones("b"))
			s.App("db", 1, "cpu=3", inB)
			s.App("web", 1, "cpu=3")
		}, launches("pool small a: 1", "sure expensive b: 1")},
		{"a zone in back-off is not tried for a pod tied to it", func(s *Scene) {
			pool(s, backedOff("b"))
			s.App("db", 1, "cpu=3", inB)
		}, leavesPending("db-0: zone-missed")},
		{"nor for a pod whose spread needs it", func(s *Scene) {
			pool(s, backedOff("c"))
			s.App("web", 3, "cpu=3", Avoids("app=web", corev1.LabelTopologyZone))
		}, outcome{launch: []string{"pool small a: 1", "pool small b: 1"}, unschedulable: []string{"web-2: zone-missed"}}},
		{"other pods are served all the same", func(s *Scene) {
			pool(s, backedOff("a"), backedOff("b"), backedOff("c"))
			s.App("web", 1, "cpu=3")
		}, launches("pool small a: 1")},
		{"a node is not replaced with a cheaper one that may miss its zone", func(s *Scene) {
			pool(s)
			s.Group("sure", expensive, Zones("b"))
			s.Node("n0", "sure", "expensive", "b")
			s.App("db", 1, "cpu=3", inB, On("n0"))
		}, keeps("n0: needed")},
		{"a machine that missed stays while the retries go on", missed(once, 9), keeps("n0: seeking-zone")},
		{"it is removed once they have ended", missed(backedOff("b"), 9), outcome{remove: []string{"n0: empty"}}},
		{"it is removed if it fills the group", missed(once, 1), outcome{remove: []string{"n0: empty"}}},
	}, decideWithoutWaiting)
}

func TestAYearOfZoneMissesLaunchesFewMachines(t *testing.T) {
	var record v1alpha1.ZoneMiss
	var pauses []time.Duration
	for now := Now; now.Before(Now.AddDate(1, 0, 0)); now = now.Add(time.Minute) {
		record = provisioning.AfterZoneMiss(record, 2, now, now)
		if diff := cmp.Diff(record, provisioning.AfterZoneMiss(record, 2, now, now)); diff != "" {
			t.Fatalf("a miss was counted twice:\n%s", diff)
		}
		if record.SetAsideUntil != nil {
			pauses, now = append(pauses, record.SetAsideUntil.Sub(now)), record.SetAsideUntil.Time
		}
	}
	if diff := cmp.Diff([]time.Duration{time.Hour, 2 * time.Hour, 4 * time.Hour}, pauses[:3]); diff != "" || record.Count != 42 {
		t.Errorf("there were %d launches, and the first pauses differ (-want +got):\n%s", record.Count, diff)
	}
}
