package lease_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/podtide/podtide/internal/kube/lease"
)

// election is a Lease in memory, with a clock that each write advances.
type election struct {
	resourcelock.Interface
	fence      *lease.Fence
	now        time.Time
	writeTakes time.Duration
	stored     resourcelock.LeaderElectionRecord
}

func newElection() *election {
	e := &election{now: time.Date(2027, 3, 15, 12, 0, 0, 0, time.UTC)}
	e.fence = lease.NewFence(func() time.Time { return e.now })
	e.fence.Interface = e
	return e
}

func (*election) Identity() string { return "us" }
func (*election) Describe() string { return "podtide-system/podtide-nodes" }

func (e *election) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	return &e.stored, nil, nil
}

func (e *election) Update(_ context.Context, record resourcelock.LeaderElectionRecord) error {
	e.stored, e.now = record, e.now.Add(e.writeTakes)
	return nil
}

func (e *election) write(holder string) error {
	return e.fence.Update(context.Background(), resourcelock.LeaderElectionRecord{HolderIdentity: holder, LeaseDurationSeconds: 45, RenewTime: metav1.NewTime(e.now)})
}

func (e *election) advance(d time.Duration) { e.now = e.now.Add(d) }

func TestALeaderWritesOnlyWhileItsLeaseMustStillHold(t *testing.T) {
	for name, c := range map[string]struct {
		steps  func(*election)
		writes bool
	}{
		"a standby is not fenced": {func(e *election) { e.advance(time.Hour) }, true},
		"a leader that has renewed": {func(e *election) {
			_ = e.write("us")
			e.advance(39 * time.Second)
			_ = e.write("us")
			e.advance(39 * time.Second)
		}, true},
		"a leader that was frozen":      {func(e *election) { _ = e.write("us"); e.advance(41 * time.Second) }, false},
		"a late renewal does not count": {func(e *election) { _ = e.write("us"); e.advance(41 * time.Second); _ = e.write("us") }, false},
		"a slow reply uses up the time": {func(e *election) { e.writeTakes = 30 * time.Second; _ = e.write("us"); e.advance(11 * time.Second) }, false},
		"the time counts from the whole second": {func(e *election) {
			e.advance(900 * time.Millisecond)
			_ = e.write("us")
			e.advance(39500 * time.Millisecond)
		}, false},
		"a leader that has released its Lease": {func(e *election) { _ = e.write("us"); _ = e.write("") }, false},
		"a leader that sees another holder": {func(e *election) {
			_ = e.write("us")
			e.stored.HolderIdentity = "them"
			_, _, _ = e.fence.Get(context.Background())
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			e := newElection()
			c.steps(e)
			server := httptest.NewServer(http.NotFoundHandler())
			defer server.Close()
			client := &http.Client{Transport: e.fence.Wrap(server.Client().Transport)}
			for method, want := range map[string]bool{http.MethodGet: true, http.MethodPost: c.writes, http.MethodPatch: c.writes, http.MethodDelete: c.writes} {
				request, _ := http.NewRequestWithContext(t.Context(), method, server.URL, nil)
				response, err := client.Do(request)
				if err == nil {
					response.Body.Close()
				}
				if (err == nil) != want {
					t.Errorf("%s: got %v, want it sent: %t", method, err, want)
				}
			}
			if err := lease.Check(context.WithoutCancel(e.fence.Context())); (err == nil) != c.writes || (e.fence.Context().Err() == nil) != c.writes {
				t.Errorf("a cloud's check gives %v, and the controllers' context %v", err, e.fence.Context().Err())
			}
		})
	}
}

func TestAFormerLeaderDoesNotReleaseItsSuccessorsLease(t *testing.T) {
	e := newElection()
	_ = e.write("us")
	e.stored.HolderIdentity = "them"
	_, _, _ = e.fence.Get(t.Context())
	if err := e.write(""); !errors.Is(err, lease.ErrLost) || e.stored.HolderIdentity != "them" {
		t.Errorf("got %v, and the holder %q", err, e.stored.HolderIdentity)
	}
	if err := e.fence.Run(t.Context()); !errors.Is(err, lease.ErrLost) {
		t.Errorf("the process goes on after %v", err)
	}
}
