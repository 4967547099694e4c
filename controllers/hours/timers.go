package hours

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
)

// timers requeues objects by the wall clock. RequeueAfter measures elapsed time, so it would be hours late
// after the system clock jumps or the machine is suspended.
type timers struct {
	now func() time.Time

	mu        sync.Mutex
	byRequest map[ctrl.Request]validity
	// immediate holds the requests to requeue on the next tick.
	immediate map[ctrl.Request]bool
}

// validity is the interval in which a decision holds. If until is zero, it expires only when the clock jumps back.
type validity struct{ from, until time.Time }

func newTimers(now func() time.Time) *timers {
	return &timers{now: now, byRequest: map[ctrl.Request]validity{}, immediate: map[ctrl.Request]bool{}}
}

func (t *timers) requeueOutside(request ctrl.Request, from, until time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byRequest[request] = validity{from, until}
}

func (t *timers) requeueNow(request ctrl.Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.immediate[request] = true
}

func (t *timers) cancel(request ctrl.Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.byRequest, request)
}

// due removes and returns the requests whose validity does not contain the current time, and the immediate ones.
func (t *timers) due() []ctrl.Request {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.now()
	due := slices.Collect(maps.Keys(t.immediate))
	clear(t.immediate)
	for request, valid := range t.byRequest {
		if now.Before(valid.from) || !valid.until.IsZero() && !now.Before(valid.until) {
			due = append(due, request)
			delete(t.byRequest, request)
		}
	}
	return due
}

// Start implements source.Source.
func (t *timers) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	go wait.UntilWithContext(ctx, func(context.Context) {
		for _, request := range t.due() {
			queue.Add(request)
		}
	}, time.Second)
	return nil
}

// String stops controller-runtime from logging the maps, which it would read without the lock.
func (t *timers) String() string { return "timers" }
