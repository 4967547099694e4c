package nodes

import (
	"context"
	"fmt"
	"testing"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
)

// timeoutProvider fails every launch, each with a different error. If launches is set, the first one takes effect anyway.
type timeoutProvider struct {
	cloud.Provider
	launches bool
	calls    *int
}

func (p timeoutProvider) Launch(ctx context.Context, group *v1alpha1.NodeGroup, request *v1alpha1.NodeRequest) (cloud.Machine, error) {
	if *p.calls++; *p.calls == 1 && p.launches {
		_, _ = p.Provider.Launch(ctx, group, request)
	}
	return cloud.Machine{}, fmt.Errorf("call %d timed out", *p.calls)
}

func newEnvWithLaunchTimeouts(t *testing.T, launches bool) *env {
	t.Parallel()
	fixture := cloudtest.StartAWS(t).Fleet()
	provider := timeoutProvider{fixture.Provider(), launches, new(0)}
	fixture.Provider = func() cloud.Provider { return provider }
	e := newEnv(t, fixture)
	e.expectError("timed out")
	return e
}

func TestAMachineIsUsedEvenIfEveryLaunchCallTimesOut(t *testing.T) {
	e := newEnvWithLaunchTimeouts(t, true)
	e.createRequest()
	e.waitForReady(1)
	e.same("machines that ever ran", 1, len(e.everRan))
}

func TestALaunchThatKeepsFailingWritesItsStatusOnce(t *testing.T) {
	e := newEnvWithLaunchTimeouts(t, false)
	e.createRequest()
	e.waitForPhases(v1alpha1.PhaseRequested)
	version := e.requests()[0].ResourceVersion
	e.restartAndReconcile()
	e.same("the request's resourceVersion, since each change triggers an immediate retry", version, e.requests()[0].ResourceVersion)
}

func TestALaunchThatTheCloudNeverAnswersFailsAsTemporary(t *testing.T) {
	e := newEnvWithLaunchTimeouts(t, false)
	e.createRequest()
	e.waitForPhases(v1alpha1.PhaseRequested)
	e.now = e.now.Add(objects.FailureBackoff)
	e.waitForPhases(v1alpha1.PhaseFailed)
	failure := e.requests()[0].Status.Failure
	e.same("the reason", v1alpha1.FailureLaunch, failure.Reason)
	e.same("whether it is temporary, and so leaves a rollout running", true, failure.Temporary)
}
