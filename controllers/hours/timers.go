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

// alarms requeue objects by the wall clock. RequeueAfter counts elapsed time, so it would ring hours
// off after the clock was stepped or the machine suspended.
type alarms struct {
	now func() time.Time

	mu  sync.Mutex
	set map[ctrl.Request]alarm
	// rung are due whatever the time.
	rung map[ctrl.Request]bool
}

// alarm is the time for which a decision holds. With no end, only a clock that goes back rings it.
type alarm struct{ from, until time.Time }

func newAlarms(now func() time.Time) *alarms {
	return &alarms{now: now, set: map[ctrl.Request]alarm{}, rung: map[ctrl.Request]bool{}}
}

func (a *alarms) ringOutside(request ctrl.Request, from, until time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.set[request] = alarm{from, until}
}

func (a *alarms) ring(request ctrl.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.rung[request] = true
}

func (a *alarms) cancel(request ctrl.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.set, request)
}

// due removes and returns the alarms that the clock has left, in either direction.
func (a *alarms) due() []ctrl.Request {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := a.now()
	due := slices.Collect(maps.Keys(a.rung))
	clear(a.rung)
	for request, alarm := range a.set {
		if now.Before(alarm.from) || !alarm.until.IsZero() && !now.Before(alarm.until) {
			due = append(due, request)
			delete(a.set, request)
		}
	}
	return due
}

// Start makes alarms a source of requests.
func (a *alarms) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	go wait.UntilWithContext(ctx, func(context.Context) {
		for _, request := range a.due() {
			queue.Add(request)
		}
	}, time.Second)
	return nil
}

// String keeps the controller's log from printing, unlocked, every alarm.
func (a *alarms) String() string { return "alarms" }
