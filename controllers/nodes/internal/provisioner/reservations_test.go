package provisioner

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/podtide/podtide/internal/autoscaling/placement"
	"github.com/podtide/podtide/internal/kube/scheme"
	"github.com/podtide/podtide/test/scene"
)

func TestReservationsAreWrittenOnlyWhenTheyChangeOrNeedRenewing(t *testing.T) {
	api, now := fake.NewClientBuilder().WithScheme(scheme.New()).Build(), scene.Now
	r := &Reservations{Client: api, Live: api, Namespace: "own"}
	stored := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "own", Name: placement.ConfigMap}}
	some := []placement.NodeReservations{{Node: "a", Reservations: []placement.Reservation{{Workload: "w", Pods: 1, Requests: scene.Resources("cpu=1")}}}}
	if r.read(t.Context(), now) != nil || r.write(t.Context(), some, now) != nil {
		t.Fatal("reservations are on without their ConfigMap")
	}
	if err := api.Create(t.Context(), stored); err != nil {
		t.Fatal(err)
	}

	for _, step := range []struct {
		name                   string
		after                  time.Duration
		nodes                  []placement.NodeReservations
		edited, writes, failed bool
	}{
		{name: "nothing to reserve", after: time.Minute},
		{name: "a reservation", nodes: some, writes: true},
		{name: "the same again", after: 30 * time.Second, nodes: some},
		{name: "a minute after it was written", after: 30 * time.Second, nodes: some, writes: true},
		{name: "the clock is set back", after: -time.Hour, nodes: some, writes: true},
		{name: "it ends, but another leader has written", edited: true, failed: true},
		{name: "the next plan", writes: true},
		{name: "an idle cluster", after: time.Hour},
	} {
		if step.edited {
			if err := api.Update(t.Context(), stored); err != nil {
				t.Fatal(err)
			}
		}
		now = now.Add(step.after)
		before, on := stored.ResourceVersion, r.read(t.Context(), now) != nil
		failed := r.write(t.Context(), step.nodes, now) != nil
		if err := api.Get(t.Context(), client.ObjectKeyFromObject(stored), stored); err != nil {
			t.Fatal(err)
		}
		if wrote := stored.ResourceVersion != before; !on || wrote != step.writes || failed != step.failed {
			t.Errorf("%s: on %t, wrote %t, failed %t", step.name, on, wrote, failed)
		}
		if read, err := placement.Decode(stored); !failed && (err != nil || len(read.Nodes) != len(step.nodes) || (len(read.Nodes) > 0 && !read.InForce(now))) {
			t.Errorf("%s: the ConfigMap holds %+v: %v", step.name, read, err)
		}
	}
}
