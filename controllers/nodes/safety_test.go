package nodes

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
)

func TestACrashAtEachStepNeitherLeaksNorDuplicatesAMachine(t *testing.T) {
	inEveryCloud(t, func(e *env) {
		e.crashing = true
		request := e.createRequest()
		e.waitForReady(1)
		e.same("machines", []string{nodestate.ProviderID(&e.requests()[0])}, e.Running())
		e.must(e.Delete(e.Context(), request))
		e.waitForReady(0)
		e.same("machines left", []string{}, e.Running())
		e.same("nodes left", 0, len(e.nodes()))
		e.same("machines that ever ran", 1, len(e.everRan))
		e.same("crashes around the launch and the termination", 4, e.crashes["launch"]+e.crashes["terminate"])
	})
}

func TestARestoreFromBackupLaunchesAndTerminatesNothing(t *testing.T) {
	inEveryCloud(t, func(e *env) {
		e.createRequest()
		e.createRequest()
		e.waitForReady(2)
		before := e.Running()
		e.now = e.now.Add(time.Hour)
		for i, request := range e.requests() {
			e.must(objects.DeleteRequestOnly(e.Context(), e.deps.client, &request))
			// One comes back with a new UID and no status, and the other not at all.
			if i == 0 {
				request.ResourceVersion, request.Status = "", v1alpha1.NodeRequestStatus{}
				e.must(e.Create(e.Context(), &request))
			}
		}
		e.waitForReady(2)
		e.same("machines", before, e.Running())
	})
}

func TestAPoolScaledByHandFromThreeToSixGrowsToSeven(t *testing.T) {
	t.Parallel()
	e := newEnv(t, cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{}))
	e.addManually(3)
	e.waitForReady(3)
	e.addManually(3)
	e.createRequest()
	e.waitForReady(7)
	e.same("machines", 7, len(e.Running()))
}

func TestARaceWithAnotherWriterDeletesNoVM(t *testing.T) {
	t.Parallel()
	azure, pool := cloudtest.StartAzure(t), &cloudtest.Pool{}
	e := newEnv(t, azure.ScaleSet(pool))
	e.createRequest()
	e.restartAndReconcile()
	pool.Raced = true
	e.waitForReady(1)
	e.same("machines, of which the other writer's serves the request", 1, len(e.Running()))
}

func TestALaunchThatTimesOutAfterTheCloudAcceptedItMakesOneMachine(t *testing.T) {
	inEveryCloud(t, func(e *env) {
		for _, action := range []string{
			"ec2:CreateFleet", "autoscaling:LaunchInstances", "autoscaling:SetDesiredCapacity",
			"Microsoft.Compute/virtualMachineScaleSets/scaleOut/action", "Microsoft.ContainerService/managedClusters/agentPools/write",
		} {
			e.Faults.Set(action, cloudtest.Fault{Status: 504, Code: "GatewayTimeout", AfterEffect: true, Times: 1})
		}
		e.expectError("GatewayTimeout")
		e.createRequest()
		e.waitForReady(1)
		e.same("machines that ever ran", 1, len(e.everRan))
	})
}

func TestAnInstanceThatIsNotListedYetIsStillOnItsWay(t *testing.T) {
	t.Parallel()
	e := newEnv(t, cloudtest.StartAWS(t).Fleet())
	e.booting = true
	e.Faults.Set("ec2:DescribeInstances", cloudtest.Fault{Body: "<DescribeInstancesResponse><reservationSet/></DescribeInstancesResponse>"})
	e.createRequest()
	e.waitForPhases(v1alpha1.PhaseLaunched)
	e.now = e.now.Add(2 * time.Minute)
	e.waitForPhases(v1alpha1.PhaseLaunched)
	e.same("machines that count", 1, e.plan().Groups[0].Machines)
	e.same("machines", 1, len(e.Running()))
}

func TestAMachineThatNeverRegistersIsTerminated(t *testing.T) {
	inEveryCloud(t, func(e *env) {
		e.booting = true
		e.createRequest()
		e.waitForPhases(v1alpha1.PhaseLaunched)
		e.now = e.now.Add(16 * time.Minute)
		e.waitForPhases(v1alpha1.PhaseFailed)
		e.same("machines", []string{}, e.Running())
	})
}

func TestANodeThatRegistersWhileItsMachineWaitsToTerminateIsDrained(t *testing.T) {
	t.Parallel()
	pool := &cloudtest.Pool{}
	e := newEnv(t, cloudtest.StartAzure(t).AgentPool(pool))
	e.booting = true
	request := e.createRequest()
	e.waitForPhases(v1alpha1.PhaseLaunched)
	pool.State = "Scaling"
	e.must(e.Delete(e.Context(), request))
	e.waitForPhases(v1alpha1.PhaseTerminating)

	pool.State, e.booting = "", false
	e.registerNewMachines()
	e.restartAndReconcile()
	e.same("machines", 1, len(e.Running()))
	e.same("cordoned", true, e.nodes()[0].Spec.Unschedulable)
	e.waitForPhases()
	e.same("machines after the drain", 0, len(e.Running()))
}

func TestAGroupOfAnotherClusterIsNotEmptied(t *testing.T) {
	t.Parallel()
	e := newEnv(t, cloudtest.StartAzure(t).ScaleSet(&cloudtest.Pool{}))
	e.booting = true
	theirs := e.addManually(1)
	e.waitForPhases(v1alpha1.PhaseLaunched)
	e.now = e.now.Add(time.Hour)
	for range 4 {
		e.restartAndReconcile()
	}
	e.same("machines", theirs, e.Running())
}

func TestANodeIsGarbageCollectedWithItsMachineButNotAfterAFailedListing(t *testing.T) {
	t.Parallel()
	e := newEnv(t, cloudtest.StartAzure(t).ScaleSet(&cloudtest.Pool{}))
	id := e.addManually(1)[0]
	e.waitForReady(1)
	e.setUnreachable(&e.nodes()[0])

	const action = "Microsoft.Compute/virtualMachineScaleSets/virtualMachines/read"
	e.Faults.Set(action, cloudtest.Fault{Status: 401, Code: "ExpiredAuthenticationToken", Message: "expired"})
	e.expectError("ExpiredAuthenticationToken")
	e.restartAndReconcile()
	e.same("nodes", 1, len(e.nodes()))
	e.same("reason", "CredentialsRefused", e.condition("Ready").Reason)
	e.same("message", action+" failed because Podtide's credentials are missing, expired or wrong: ExpiredAuthenticationToken: expired", e.condition("Ready").Message)

	e.Faults.Reset()
	_, err := e.Provider().Terminate(e.Context(), e.Group, id)
	e.must(err)
	e.waitForReady(0)
	e.same("nodes", 0, len(e.nodes()))
}

func TestADryRunChangesNoMachineOrNode(t *testing.T) {
	inEveryCloud(t, func(e *env) {
		e.options.DryRun = true
		machines, nodes := e.addManually(1), e.nodes()
		e.waitForReady(1)
		e.same("removals planned", 1, len(e.plan().Remove))
		e.must(e.Delete(e.Context(), &e.requests()[0]))
		e.createRequest()
		for range 3 {
			e.restartAndReconcile()
		}
		e.same("machines", machines, e.Running())
		e.same("nodes", nodes, e.nodes())
		e.same("reason", "DryRun", e.condition("Ready").Reason)
	})
}

func TestSurgeNodesStayUntilTheUpgradeEnds(t *testing.T) {
	t.Parallel()
	azure := cloudtest.StartAzure(t)
	for _, kind := range []func(*cloudtest.Pool) cloudtest.Fixture{azure.AgentPool, azure.ScaleSet} {
		pool := &cloudtest.Pool{State: "Upgrading"}
		e := newEnv(t, kind(pool))
		e.addManually(2)
		e.waitForReady(2)
		e.same("removals", 0, len(e.plan().Remove))
		e.same("reason", "upgrading", e.plan().Keep[0].Code)
		pool.State = ""
		e.restartAndReconcile()
		e.same("removals afterwards", 2, len(e.plan().Remove))
	}
}

func TestASystemPoolKeepsItsLastNode(t *testing.T) {
	t.Parallel()
	e := newEnv(t, cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{System: true}))
	e.addManually(2)
	e.waitForReady(2)
	e.same("removals", 1, len(e.plan().Remove))
}

func TestAnotherAutoscalerMarksTheGroupContested(t *testing.T) {
	t.Parallel()
	e := newEnv(t, cloudtest.StartAzure(t).ScaleSet(&cloudtest.Pool{}))
	e.must(e.Create(e.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "cluster-autoscaler-status", Annotations: map[string]string{objects.AutoscalerLastUpdated: e.now.UTC().String()}},
		Data:       map[string]string{"status": "nodeGroups:\n- name: " + e.Group.Spec.Provider.CloudName() + "\n"},
	}))
	e.restartAndReconcile()
	e.same("reason", "AnotherAutoscaler", e.condition("Contested").Reason)
	e.now = e.now.Add(time.Hour)
	e.restartAndReconcile()
	e.same("once it has stopped", metav1.Condition{}, e.condition("Contested"))
}

func TestTwoNodeGroupsDoNotShareAMachine(t *testing.T) {
	t.Parallel()
	e := newEnv(t, cloudtest.StartAzure(t).ScaleSet(&cloudtest.Pool{}))
	e.addManually(1)
	e.waitForReady(1)
	e.Group = &v1alpha1.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: "twin"}, Spec: e.Group.Spec}
	e.must(e.Create(e.Context(), e.Group))
	e.restartAndReconcile()
	if slices.ContainsFunc(e.requests(), func(r v1alpha1.NodeRequest) bool { return r.Spec.Group == "twin" }) || e.condition("Contested").Status != "True" {
		t.Errorf("the twin has the conditions %v, and the requests are %v", e.group().Status.Conditions, e.requests())
	}
}
