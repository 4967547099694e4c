package simulated

import (
	"errors"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
	"github.com/podtide/podtide/internal/autoscaling/offering"
)

func TestAThrottledCallHasNoEffectButACallWithALostReplyDoes(t *testing.T) {
	c, healthy, throttling, losing := newCloud(fake.NewClientBuilder().Build()), newGroup(), newGroup(), newGroup()
	throttling.Spec.Provider.Simulated.ThrottledPercent, losing.Spec.Provider.Simulated.LostReplyPercent = 100, 100
	request := cloudtest.Request(healthy, offering.FromSpec(healthy)[0].Key)
	providerID := providerIDPrefix + healthy.Name + "/" + request.Name
	expect := func(call string, got, want error, machines int) {
		t.Helper()
		inventory, err := c.Inventory(t.Context(), healthy)
		if err != nil {
			t.Fatal(err)
		}
		if !errors.Is(got, want) || cloud.IsRefusal(got) || len(inventory.Machines) != machines {
			t.Errorf("%s: got %v and %d machines, want %v and %d", call, got, len(inventory.Machines), want, machines)
		}
	}

	_, err := c.Inventory(t.Context(), throttling)
	expect("a throttled inventory", err, errThrottled, 0)
	_, err = c.Launch(t.Context(), throttling, request)
	expect("a throttled launch", err, errThrottled, 0)
	_, err = c.Launch(t.Context(), losing, request)
	expect("a launch with no reply", err, errTimedOut, 1)
	_, err = c.Terminate(t.Context(), throttling, providerID)
	expect("a throttled termination", err, errThrottled, 1)
	_, err = c.Terminate(t.Context(), losing, providerID)
	expect("a termination with no reply", err, errTimedOut, 0)
}
