package cloud_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
	"github.com/podtide/podtide/internal/kube/lease"
)

type acquired struct{ resourcelock.Interface }

func (acquired) Identity() string                                                { return "us" }
func (acquired) Describe() string                                                { return "podtide-nodes" }
func (acquired) Update(context.Context, resourcelock.LeaderElectionRecord) error { return nil }

// A process that resumes after a freeze runs its next call before any timer can cancel that call's context.
func TestNoCallReachesACloudOnceTheLeaseMayHaveExpired(t *testing.T) {
	for name, kind := range cloudtest.Kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fixture, now := kind(t), time.Now()
			fence := lease.NewFence(func() time.Time { return now })
			fence.Interface = acquired{}
			if err := fence.Update(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "us", LeaseDurationSeconds: 45}); err != nil {
				t.Fatal(err)
			}
			ctx, provider, machine := context.WithoutCancel(fence.Context()), fixture.Provider(), fixture.AddManually()
			inventory, err := provider.Inventory(ctx, fixture.Group)
			if err != nil {
				t.Fatal(err)
			}

			now = now.Add(45 * time.Second)
			fixture.Faults.Reset()
			_, launchErr := provider.Launch(ctx, fixture.Group, cloudtest.Request(fixture.Group, inventory.Offerings[0].Key))
			if errors.Is(launchErr, cloud.ErrScalesByTargetSize) {
				launchErr = provider.(cloud.SizeIncreaser).IncreaseSize(ctx, fixture.Group, *inventory.TargetSize, 1, "")
			}
			_, terminateErr := provider.Terminate(ctx, fixture.Group, machine)
			if calls := fixture.Faults.Calls(); len(calls) > 0 || !errors.Is(launchErr, lease.ErrLost) || !errors.Is(terminateErr, lease.ErrLost) {
				t.Errorf("the cloud got %v; the launch gave %v, and the termination %v", calls, launchErr, terminateErr)
			}
		})
	}
}
