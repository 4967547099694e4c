// Package lease stops a leader from acting once its Lease may have expired.
//
// client-go notices a lost Lease only after failing to renew it for a whole RenewDeadline. A process that was frozen
// and then resumed would act alongside the new leader for that long. A Fence checks the clock before every request.
package lease

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// ErrLost is the error of every request that is made after the Lease may have expired.
var ErrLost = errors.New("the leader's Lease may have expired")

var errReleased = errors.New("the leader has released its Lease")

// Fence is a leader election lock that tracks how long its holder may act. It closes when that time is up, and stays
// closed, because the process's state is stale by then. A standby's Fence is open, but a standby runs no controllers.
type Fence struct {
	// Interface must be set before the election starts.
	resourcelock.Interface
	now    func() time.Time
	closed context.Context
	close  context.CancelCauseFunc

	mutex sync.Mutex
	// validUntil is zero while the process is a standby.
	validUntil time.Time
}

type fenceKey struct{}

// NewFence returns an open Fence.
func NewFence(now func() time.Time) *Fence {
	f := &Fence{now: now}
	f.closed, f.close = context.WithCancelCause(context.WithValue(context.Background(), fenceKey{}, f))
	return f
}

// Context is the context for controllers. It is cancelled when the Fence closes, which aborts their requests in flight.
func (f *Fence) Context() context.Context { return f.closed }

// Check fails if ctx comes from a Fence that is closed. Cloud clients call it before each attempt.
func Check(ctx context.Context) error {
	if f, fenced := ctx.Value(fenceKey{}).(*Fence); fenced {
		return f.check()
	}
	return nil
}

func (f *Fence) check() error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	// The monotonic clock stops while a machine is suspended, and the wall clock may be set back, so both are checked.
	//chaos:guard a leader stops once its Lease may have expired
	if now := f.now(); !f.validUntil.IsZero() && (now.After(f.validUntil) || now.Round(0).After(f.validUntil.Round(0))) {
		f.close(fmt.Errorf("%w: %s was not renewed in time", ErrLost, f.Describe()))
	}
	return context.Cause(f.closed)
}

// Run returns nil when ctx ends, or ErrLost as soon as the Lease may have expired.
func (f *Fence) Run(ctx context.Context) error {
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for {
		if err := f.check(); errors.Is(err, ErrLost) {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

// Get closes the Fence if another process holds the Lease. Otherwise client-go would release that process's Lease.
func (f *Fence) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	if err := f.check(); err != nil {
		return nil, nil, err
	}
	record, raw, err := f.Interface.Get(ctx)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if err == nil && !f.validUntil.IsZero() && record.HolderIdentity != f.Identity() {
		f.close(fmt.Errorf("%w: %s is now held by %q", ErrLost, f.Describe(), record.HolderIdentity))
		return nil, nil, context.Cause(f.closed)
	}
	return record, raw, err
}

// Create implements resourcelock.Interface.
func (f *Fence) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return f.write(ctx, record, f.Interface.Create)
}

// Update implements resourcelock.Interface.
func (f *Fence) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return f.write(ctx, record, f.Interface.Update)
}

func (f *Fence) write(ctx context.Context, record resourcelock.LeaderElectionRecord, store func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	// The holder must see its Lease expire before any standby does, so it counts from before the write is sent.
	// It rounds down too: standbys compare renewals in whole seconds, and may be counting from an earlier one in that second.
	renewed := f.now().Add(-time.Duration(record.RenewTime.Nanosecond()))
	if err := f.check(); err != nil {
		return err
	}
	if record.HolderIdentity != f.Identity() {
		f.close(errReleased)
	}
	if err := store(ctx, record); err != nil {
		return err
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	// The last ninth of the Lease is left for a request in flight to arrive.
	f.validUntil = renewed.Add(time.Duration(record.LeaseDurationSeconds) * time.Second * 8 / 9)
	return nil
}

// Wrap makes a transport to the API server refuse writes once the Fence is closed.
func (f *Fence) Wrap(next http.RoundTripper) http.RoundTripper { return transport{f, next} }

type transport struct {
	fence *Fence
	next  http.RoundTripper
}

// WrappedRoundTripper lets client-go unwrap the transport. Without it, client-go logs a warning at each timeout.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		if err := t.fence.check(); err != nil {
			if request.Body != nil {
				_ = request.Body.Close()
			}
			return nil, err
		}
	}
	return t.next.RoundTrip(request)
}
