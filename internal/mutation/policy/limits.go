package policy

import (
	"context"
	"errors"
	"fmt"
	"runtime/metrics"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

const (
	// Deadline is how long one policy may work on one object.
	Deadline = 500 * time.Millisecond
	// maxOutput bounds all that one policy says about one object, roughly as JSON.
	maxOutput = 256 << 10
	// maxHeapGrowth is how much the live heap may grow while one slow policy runs.
	maxHeapGrowth = 64 << 20
	// checkEvery is longer than most evaluations, which then never read the heap's size.
	checkEvery = 5 * time.Millisecond
	// stepsPerLook spaces out the readings of the clock.
	stepsPerLook = 8
	// longestGap is the most that counts between two checks. A throttled process stands still for longer, through no fault of a policy's.
	longestGap = 50 * time.Millisecond
)

// ErrDeadline stops a policy that has worked for too long. On a busy machine even a good one can meet it.
var ErrDeadline = fmt.Errorf("it was stopped at its deadline of %s", Deadline)

// watcher stops an evaluation. It is OPA's topdown.Cancel, which the evaluating goroutine asks before each step.
type watcher struct {
	ctx      context.Context
	checked  time.Time
	worked   time.Duration
	steps    int
	baseline uint64
	exceeded error
}

func watch(ctx context.Context) *watcher {
	return &watcher{ctx: ctx, checked: time.Now()}
}

func (w *watcher) Cancel() { w.exceeded = errors.New("it was cancelled") }

func (w *watcher) Cancelled() bool {
	if w.steps++; w.exceeded == nil && w.steps%stepsPerLook == 0 {
		if gap := time.Since(w.checked); gap >= checkEvery {
			w.checked, w.worked = w.checked.Add(gap), w.worked+min(gap, longestGap)
			w.exceeded = w.check()
		}
	}
	return w.exceeded != nil
}

// check can't tell whose memory grew, so it stops whichever policies are slow at the time.
func (w *watcher) check() error {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := sample[0].Value.Uint64()
	if w.baseline == 0 {
		w.baseline = live
	}
	switch {
	case w.ctx.Err() != nil:
		return fmt.Errorf("no time was left to finish it: %w", w.ctx.Err())
	case w.worked >= Deadline:
		return ErrDeadline
	case live > w.baseline+maxHeapGrowth:
		return fmt.Errorf("it was stopped at its memory limit of %d MiB", maxHeapGrowth>>20)
	}
	return nil
}

func checkOutput(result topdown.QueryResult) error {
	size := 0
	for _, term := range result {
		size += weigh(term.Value, maxOutput)
	}
	if size > maxOutput {
		return fmt.Errorf("its output is over the limit of %d KiB", maxOutput>>10)
	}
	return nil
}

// weigh estimates a value's size as JSON, and gives up once that passes limit: a value whose parts
// are shared may be far larger written out than it is in memory.
func weigh(value ast.Value, limit int) int {
	const punctuation = 4
	size := punctuation
	over := func(term *ast.Term) bool {
		size += weigh(term.Value, limit-size)
		return size > limit
	}
	switch value := value.(type) {
	case ast.String:
		size += len(value)
	case ast.Number:
		size += len(value)
	case *ast.Array:
		value.Until(over)
	case ast.Set:
		value.Until(over)
	case ast.Object:
		value.Until(func(key, field *ast.Term) bool { return over(key) || over(field) })
	}
	return size
}
