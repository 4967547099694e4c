package placement_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/internal/autoscaling/placement"
	. "github.com/podtide/podtide/test/scene"
)

func TestWhichPodsCanTakeEachOthersPlaces(t *testing.T) {
	for want, p := range map[string]*corev1.Pod{
		"default/ReplicaSet/web":    pod("web-5d8f", 0, "", Labelled("pod-template-hash=5d8f")),
		"default/ReplicaSet/canary": pod("canary-77c", 0, "", Labelled("rollouts-pod-template-hash=77c")),
		"default/Job/backup":        pod("backup", 0, "", OwnedBy("Job")),
		"default/Pod/db-1":          pod("db", 1, "", OwnedBy("StatefulSet")),
		"default/Pod/debug-0":       pod("debug", 0, "", func(p *corev1.Pod) { p.OwnerReferences = nil }),
	} {
		if got := placement.WorkloadOf(p); got != want {
			t.Errorf("%s belongs to %s, want %s", p.Name, got, want)
		}
	}
}

func TestReservationsFitInAConfigMap(t *testing.T) {
	for _, nodes := range []int{0, 3, 20_000} {
		written := placement.Reservations{Deadline: Now}
		for i := range nodes {
			written.Nodes = append(written.Nodes, on(fmt.Sprint("node-", i), room("web", 2, "cpu=500m memory=1Gi")))
		}
		text, dropped, err := written.Encode()
		if err != nil || len(text) > 1000<<10 || (dropped > 0) != (nodes == 20_000) || (dropped > 0 && len(text) < 800<<10) {
			t.Fatalf("%d nodes take %d bytes, with %d left out: %v", nodes, len(text), dropped, err)
		}
		written.Nodes = written.Nodes[:nodes-dropped]
		if read, err := placement.Decode(&corev1.ConfigMap{Data: map[string]string{placement.DataKey: text}}); err != nil || !read.Deadline.Equal(Now) || !equality.Semantic.DeepEqual(read.Nodes, written.Nodes) {
			t.Errorf("%d nodes were read back as %d others: %v", len(written.Nodes), len(read.Nodes), err)
		}
	}
}

func TestWhichStoredReservationsOutlastAnAddition(t *testing.T) {
	type nodes = []placement.NodeReservations
	request := func(name, app string) placement.NodeReservations {
		return placement.NodeReservations{NodeRequest: name, Reservations: []placement.Reservation{room(app, 1, "cpu=1")}}
	}
	stored := func(left time.Duration, n ...placement.NodeReservations) *placement.Reservations {
		return &placement.Reservations{Deadline: Now.Add(left), Nodes: n}
	}
	moving, pending, launched := on("a", room("web", 2, "cpu=1")), on("a", room("api", 1, "cpu=1")), request("g-2", "api")
	for name, test := range map[string]struct {
		stored *placement.Reservations
		want   nodes
	}{
		"off":                          {nil, nodes{pending, launched}},
		"expired":                      {stored(0, moving), nodes{pending, launched}},
		"in force":                     {stored(time.Minute, moving, request("g-1", "web")), nodes{moving, request("g-1", "web"), launched}},
		"launches that did not happen": {stored(time.Minute, request("g-2", "web"), request("g-3", "web")), nodes{pending, launched}},
	} {
		if got := test.stored.With(nodes{pending, launched}, sets.New("g-2", "g-3"), Now); !equality.Semantic.DeepEqual(got, test.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestDamagedReservationsReserveNothing(t *testing.T) {
	read, err := placement.Decode(&corev1.ConfigMap{Data: map[string]string{placement.DataKey: `{"nodes": [{"node": "a"}, 7]}`}})
	if err == nil || !strings.Contains(err.Error(), placement.DataKey) || len(read.Nodes) > 0 {
		t.Errorf("read %+v, with the error %v", read, err)
	}
}
