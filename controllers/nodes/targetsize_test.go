package nodes

import (
	"path"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
)

func TestACountThatTheCloudFailedToReachIsTakenBack(t *testing.T) {
	t.Parallel()
	for name, late := range map[string]bool{"no machine comes": false, "a machine comes just as the count is lowered": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			aws := cloudtest.StartAWS(t)
			aws.Shortage = &cloudtest.Shortage{LaunchOnDecrease: late}
			w := newWorld(t, aws.ScalingGroup(cloudtest.ScalingGroup{LaunchConfiguration: true}))
			before := w.byHand(2)
			_, err := aws.Scaling.SetInstanceProtection(w.Context(), &autoscaling.SetInstanceProtectionInput{
				AutoScalingGroupName: &w.Group.Name, InstanceIds: []string{path.Base(before[1])}, ProtectedFromScaleIn: new(true),
			})
			w.must(err)
			w.ready(2)
			w.crashing = true
			request, owed := w.request(), 0
			for range 25 {
				w.round()
				// A new process lifts no protection at its first look.
				if len(w.group().Status.ProtectedMachines) > 0 && aws.Shortage.Unfulfilled() == 0 && !w.dead {
					w.now = w.now.Add(protectionLasts)
					w.look()
				}
				owed = max(owed, aws.Shortage.Unfulfilled())
			}
			w.must(w.Get(w.Context(), client.ObjectKeyFromObject(request), request))
			w.same("failure", v1alpha1.FailureNoCapacity, request.Status.Failure.Reason)
			w.same("machines asked for, and still owed", []int{1, 0}, []int{owed, aws.Shortage.Unfulfilled()})
			w.same("machines", before, w.Running())
			w.same("crashes round protecting, lowering and lifting", 6, w.crashes["protect true"]+w.crashes["withdraw"]+w.crashes["protect false"])

			survey, err := w.Provider().Survey(w.Context(), w.Group)
			w.must(err)
			protected := map[string]bool{}
			for _, machine := range survey.Machines {
				protected[machine.ProviderID] = machine.Protected
			}
			w.same("protection, of which only the owner's is left", map[string]bool{before[0]: false, before[1]: true}, protected)
			w.same("the record of it", []string{}, w.group().Status.ProtectedMachines)
		})
	}
}

func TestProtectionOutlastsACensusThatFollowsTheLoweringAtOnce(t *testing.T) {
	t.Parallel()
	aws := cloudtest.StartAWS(t)
	aws.Shortage = &cloudtest.Shortage{}
	w := newWorld(t, aws.ScalingGroup(cloudtest.ScalingGroup{LaunchConfiguration: true}))
	machines := w.byHand(1)
	w.ready(1)
	w.request()
	for range 12 {
		w.look()
	}
	w.same("machines still owed", 0, aws.Shortage.Unfulfilled())
	w.same("protected", machines, w.group().Status.ProtectedMachines)

	w.restart()
	w.look()
	w.look()
	w.same("protected once another replica leads", machines, w.group().Status.ProtectedMachines)

	w.now = w.now.Add(censusPoll)
	w.look()
	w.look()
	w.same("protected at the next regular census", []string{}, w.group().Status.ProtectedMachines)
}
