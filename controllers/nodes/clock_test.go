package nodes

import (
	"testing"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
)

func TestAClockThatIsSetBackAddsNothingToAMachinesWaits(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{}))
	setBackAndWait := func(wait time.Duration) {
		w.now = w.now.Add(-48 * time.Hour)
		w.round()
		w.now = w.now.Add(wait)
	}

	request := w.request()
	w.ready(1)
	w.must(w.Delete(w.Context(), request))
	w.settle(v1alpha1.PhaseDraining)
	setBackAndWait(0)
	w.ready(0)

	w.booting = true
	w.request()
	w.settle(v1alpha1.PhaseLaunched)
	setBackAndWait(15 * time.Minute)
	w.settle(v1alpha1.PhaseFailed)
	setBackAndWait(setAsideAfterRefusal)
	w.ready(0)
}
