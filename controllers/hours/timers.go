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

// timers requeue objects by the wall clock. RequeueAfter counts elapsed time, so it would ring hours
// off after the clock was stepped or the machine suspended.
type timers struct {
	now func() time.Time

	mu        sync.Mutex
	byRequest map[ctrl.Request]validity
	// immediate are due whatever the time.
	immediate map[ctrl.Request]bool
}

// validity is the time for which a decision holds. With no end, only a clock that goes back rings it.
type validity struct{ from, until time.Time }

func newTimers(now func() time.Time) *timers {
	return &timers{now: now, byRequest: map[ctrl.Request]validity{}, immediate: map[ctrl.Request]bool{}}
}

func (a *timers) requeueOutside(request ctrl.Request, from, until time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.byRequest[request] = validity{from, until}
}

func (a *timers) requeueNow(request ctrl.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.immediate[request] = true
}

func (a *timers) cancel(request ctrl.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.byRequest, request)
}

// due removes and returns the alarms that the clock has left, in either direction.
func (a *timers) due() []ctrl.Request {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := a.now()
	due := slices.Collect(maps.Keys(a.immediate))
	clear(a.immediate)
	for request, alarm := range a.byRequest {
		if now.Before(alarm.from) || !alarm.until.IsZero() && !now.Before(alarm.until) {
			due = append(due, request)
			delete(a.byRequest, request)
		}
	}
	return due
}

// Start makes alarms a source of requests.
func (a *timers) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	go wait.UntilWithContext(ctx, func(context.Context) {
		for _, request := range a.due() {
			queue.Add(request)
		}
	}, time.Second)
	return nil
}

// String keeps the controller's log from printing, unlocked, every alarm.
func (a *timers) String() string { return "alarms" }
