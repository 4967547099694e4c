package nodes

import (
	"testing"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
)

func TestAClockThatIsSetBackExtendsNoTimeout(t *testing.T) {
	t.Parallel()
	e := newEnv(t, cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{}))
	setBackAndWait := func(wait time.Duration) {
		e.now = e.now.Add(-48 * time.Hour)
		e.restartAndReconcile()
		e.now = e.now.Add(wait)
	}

	request := e.createRequest()
	e.waitForReady(1)
	e.must(e.Delete(e.Context(), request))
	e.waitForPhases(v1alpha1.PhaseDraining)
	setBackAndWait(0)
	e.waitForReady(0)

	e.booting = true
	e.createRequest()
	e.waitForPhases(v1alpha1.PhaseLaunched)
	setBackAndWait(15 * time.Minute)
	e.waitForPhases(v1alpha1.PhaseFailed)
	setBackAndWait(objects.FailureBackoff)
	e.waitForReady(0)
}
