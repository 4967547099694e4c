package policy

import (
	"testing"
	"time"
)

func TestOneStallIsNotThePolicysFaultButManyAre(t *testing.T) {
	w := watch(t.Context())
	stall := func() (stopped bool) {
		w.checked = w.checked.Add(-time.Hour)
		for range stepsPerLook {
			stopped = w.Cancelled()
		}
		return stopped
	}
	if stall() {
		t.Fatalf("after one stall: %v", w.exceeded)
	}
	for range Deadline / longestGap {
		stall()
	}
	if !w.Cancelled() {
		t.Error("a policy whose every step is slow is never stopped")
	}
}
