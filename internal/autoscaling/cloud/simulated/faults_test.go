package simulated

import (
	"errors"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
	"github.com/podtide/podtide/internal/autoscaling/offering"
)

func TestAThrottledCallDoesNothingAndALostReplyFollowsTheDeed(t *testing.T) {
	c, sound, throttling, losing := newCloud(fake.NewClientBuilder().Build()), newGroup(), newGroup(), newGroup()
	throttling.Spec.Provider.Simulated.ThrottledPercent, losing.Spec.Provider.Simulated.LostReplyPercent = 100, 100
	request := cloudtest.Request(sound, offering.Listed(sound)[0].Key)
	providerID := providerIDPrefix + sound.Name + "/" + request.Name
	expect := func(call string, got, want error, machines int) {
		t.Helper()
		survey, err := c.Survey(t.Context(), sound)
		if err != nil {
			t.Fatal(err)
		}
		if !errors.Is(got, want) || cloud.IsRefusal(got) || len(survey.Machines) != machines {
			t.Errorf("%s: got %v and %d machines, want %v and %d", call, got, len(survey.Machines), want, machines)
		}
	}

	_, err := c.Survey(t.Context(), throttling)
	expect("a throttled survey", err, errThrottled, 0)
	_, err = c.Launch(t.Context(), throttling, request)
	expect("a throttled launch", err, errThrottled, 0)
	_, err = c.Launch(t.Context(), losing, request)
	expect("a launch with no reply", err, errTimedOut, 1)
	_, err = c.Terminate(t.Context(), throttling, providerID)
	expect("a throttled termination", err, errThrottled, 1)
	_, err = c.Terminate(t.Context(), losing, providerID)
	expect("a termination with no reply", err, errTimedOut, 0)
}
