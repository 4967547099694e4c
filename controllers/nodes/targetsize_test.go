package nodes

import (
	"path"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/inventory"
	"github.com/podtide/podtide/controllers/nodes/internal/nodegroup"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
)

func TestTheTargetSizeIsDecreasedAfterAFailedScaleUp(t *testing.T) {
	t.Parallel()
	for name, late := range map[string]bool{"no machine starts": false, "a machine starts during the decrease": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			aws := cloudtest.StartAWS(t)
			aws.Shortage = &cloudtest.Shortage{LaunchOnDecrease: late}
			e := newEnv(t, aws.ScalingGroup(cloudtest.ScalingGroup{LaunchConfiguration: true}))
			before := e.addManually(2)
			_, err := aws.Scaling.SetInstanceProtection(e.Context(), &autoscaling.SetInstanceProtectionInput{
				AutoScalingGroupName: &e.Group.Name, InstanceIds: []string{path.Base(before[1])}, ProtectedFromScaleIn: new(true),
			})
			e.must(err)
			e.waitForReady(2)
			e.crashing = true
			request, unfulfilled := e.createRequest(), 0
			for range 25 {
				e.restartAndReconcile()
				// A new process removes no protection in its first reconcile.
				if len(e.group().Status.ProtectedMachines) > 0 && aws.Shortage.Unfulfilled() == 0 && !e.crashed {
					e.now = e.now.Add(nodegroup.MinProtectionTime)
					e.reconcileAll()
				}
				unfulfilled = max(unfulfilled, aws.Shortage.Unfulfilled())
			}
			e.must(e.Get(e.Context(), client.ObjectKeyFromObject(request), request))
			e.same("failure", v1alpha1.FailureNoCapacity, request.Status.Failure.Reason)
			e.same("machines asked for, and still unfulfilled", []int{1, 0}, []int{unfulfilled, aws.Shortage.Unfulfilled()})
			e.same("machines", before, e.Running())
			e.same("crashes around protecting, decreasing and unprotecting", 6, e.crashes["protect true"]+e.crashes["decrease"]+e.crashes["protect false"])

			listed, err := e.Provider().Inventory(e.Context(), e.Group)
			e.must(err)
			protected := map[string]bool{}
			for _, machine := range listed.Machines {
				protected[machine.ProviderID] = machine.Protected
			}
			e.same("protection, of which only the owner's is left", map[string]bool{before[0]: false, before[1]: true}, protected)
			e.same("status.protectedMachines", []string{}, e.group().Status.ProtectedMachines)
		})
	}
}

func TestScaleInProtectionSurvivesAReconcileRightAfterTheDecrease(t *testing.T) {
	t.Parallel()
	aws := cloudtest.StartAWS(t)
	aws.Shortage = &cloudtest.Shortage{}
	e := newEnv(t, aws.ScalingGroup(cloudtest.ScalingGroup{LaunchConfiguration: true}))
	machines := e.addManually(1)
	e.waitForReady(1)
	e.createRequest()
	for range 12 {
		e.reconcileAll()
	}
	e.same("machines still unfulfilled", 0, aws.Shortage.Unfulfilled())
	e.same("protected", machines, e.group().Status.ProtectedMachines)

	e.restart()
	e.reconcileAll()
	e.reconcileAll()
	e.same("protected once another replica leads", machines, e.group().Status.ProtectedMachines)

	e.now = e.now.Add(inventory.RefreshInterval)
	e.reconcileAll()
	e.reconcileAll()
	e.same("protected at the next regular reconcile", []string{}, e.group().Status.ProtectedMachines)
}
