package policy

import (
	"testing"
	"time"
)

func TestOneStallIsNotThePolicysFaultButManyAre(t *testing.T) {
	l := newLimiter(t.Context())
	stall := func() (stopped bool) {
		l.checked = l.checked.Add(-time.Hour)
		for range stepsPerClockRead {
			stopped = l.Cancelled()
		}
		return stopped
	}
	if stall() {
		t.Fatalf("after one stall: %v", l.exceeded)
	}
	for range Deadline / maxCountedGap {
		stall()
	}
	if !l.Cancelled() {
		t.Error("a policy whose every step is slow is never stopped")
	}
}
