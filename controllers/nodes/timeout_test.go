package nodes

import (
	"context"
	"fmt"
	"testing"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
)

// unanswering launches a machine once, if it is to, and fails every call with an error of its own.
type unanswering struct {
	cloud.Provider
	launches bool
	calls    *int
}

func (p unanswering) Launch(ctx context.Context, group *v1alpha1.NodeGroup, request *v1alpha1.NodeRequest) (cloud.Machine, error) {
	if *p.calls++; *p.calls == 1 && p.launches {
		_, _ = p.Provider.Launch(ctx, group, request)
	}
	return cloud.Machine{}, fmt.Errorf("call %d timed out", *p.calls)
}

func worldWithoutAnswers(t *testing.T, launches bool) *world {
	t.Parallel()
	fixture := cloudtest.StartAWS(t).Fleet()
	provider := unanswering{fixture.Provider(), launches, new(0)}
	fixture.Provider = func() cloud.Provider { return provider }
	w := newWorld(t, fixture)
	w.expectError("timed out")
	return w
}

func TestAMachineIsUsedThoughItsLaunchIsNeverAnswered(t *testing.T) {
	w := worldWithoutAnswers(t, true)
	w.request()
	w.ready(1)
	w.same("machines that ever ran", 1, len(w.everRan))
}

func TestALaunchThatKeepsFailingIsWrittenDownOnce(t *testing.T) {
	w := worldWithoutAnswers(t, false)
	w.request()
	w.settle(v1alpha1.PhaseRequested)
	version := w.requests()[0].ResourceVersion
	w.round()
	w.same("the request's version, each change of which brings a retry at once", version, w.requests()[0].ResourceVersion)
}
