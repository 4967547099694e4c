package nodes

import (
	"context"
	"errors"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
	"github.com/podtide/podtide/test/scene"
)

func TestNothingIsDisruptedOrCountedUntilItsDisruptionIsStored(t *testing.T) {
	t.Parallel()
	e := newEnv(t, cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{}))
	e.allocatable = scene.Resources("cpu=2 memory=4Gi pods=10")
	e.addManually(2)
	e.waitForReady(2)
	for _, node := range e.nodes() {
		e.pod(node.Name, "cpu", "1", on(node.Name))
	}
	e.planAndApply()
	e.now = e.now.Add(time.Hour)

	working := e.deps.client
	e.deps.client = interceptor.NewClient(working.(client.WithWatch), interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, _ ...client.PatchOption) error {
			if _, isDisruption := o.(*v1alpha1.Disruption); isDisruption {
				return errors.New("etcd is full")
			}
			return c.Patch(ctx, o, patch)
		},
	})
	e.expectError("etcd is full")
	began := func() []bool {
		status := e.group().Status
		return []bool{e.nodes()[0].Spec.Unschedulable || e.nodes()[1].Spec.Unschedulable, status.Attempts != nil, status.LastMove != nil}
	}
	e.planAndApply()
	e.same("a cordon, an attempt and a cooldown while the write fails", []bool{false, false, false}, began())
	e.deps.client = working
	e.planAndApply()
	e.same("and once it works", []bool{true, true, true}, began())
}
