// Package lease stops a leader from acting once its Lease may have expired.
//
// client-go's leader election notices a lost Lease only after a full renew deadline of failures, counted from when it
// next runs. A process that was frozen would act for that long beside the new leader. A Fence instead reads the clock
// before every request.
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

// Fence is a leader election lock that knows how long its holder may act. Once closed it stays closed, since
// whatever the process had decided is out of date. A standby has an open Fence, and runs no controller.
type Fence struct {
	// Interface must be set before the election starts.
	resourcelock.Interface
	now    func() time.Time
	closed context.Context
	close  context.CancelCauseFunc

	mutex sync.Mutex
	// until is zero while the process is a standby.
	until time.Time
}

type fenceKey struct{}

// NewFence returns an open Fence.
func NewFence(now func() time.Time) *Fence {
	f := &Fence{now: now}
	f.closed, f.close = context.WithCancelCause(context.WithValue(context.Background(), fenceKey{}, f))
	return f
}

// Context is the one to run controllers in. It ends when the Fence closes, which abandons their requests in flight.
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
	// The monotonic clock stands still while a machine is suspended, and the wall clock may be set back, so both count.
	//chaos:guard a leader stops once its Lease may have expired
	if now := f.now(); !f.until.IsZero() && (now.After(f.until) || now.Round(0).After(f.until.Round(0))) {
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

// Get closes the Fence if another process holds the Lease. client-go would go on to release the Lease of that process.
func (f *Fence) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	if err := f.check(); err != nil {
		return nil, nil, err
	}
	record, raw, err := f.Interface.Get(ctx)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if err == nil && !f.until.IsZero() && record.HolderIdentity != f.Identity() {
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
	// A standby counts from when it sees the write, so the holder counts from before it is sent. Standbys compare
	// renewals in whole seconds, and so may have started counting at an earlier one in the same second.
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
	f.until = renewed.Add(time.Duration(record.LeaseDurationSeconds) * time.Second * 8 / 9)
	return nil
}

// Wrap makes a transport to the API server refuse writes once the Fence is closed.
func (f *Fence) Wrap(next http.RoundTripper) http.RoundTripper { return transport{f, next} }

type transport struct {
	fence *Fence
	next  http.RoundTripper
}

// WrappedRoundTripper lets client-go reach the transport, which it otherwise warns of at each timeout.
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
