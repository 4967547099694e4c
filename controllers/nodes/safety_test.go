package nodes

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
	"github.com/podtide/podtide/internal/autoscaling/planner"
)

func TestACrashAtEachStepNeitherLeaksNorDoublesAMachine(t *testing.T) {
	inEveryCloud(t, func(w *world) {
		w.crashing = true
		request := w.request()
		w.ready(1)
		w.same("machines", []string{planner.ProviderID(&w.requests()[0])}, w.Running())
		w.must(w.Delete(w.Context(), request))
		w.ready(0)
		w.same("machines left", []string{}, w.Running())
		w.same("nodes left", 0, len(w.nodes()))
		w.same("machines that ever ran", 1, len(w.everRan))
		w.same("crashes round the launch and the end", 4, w.crashes["launch"]+w.crashes["terminate"])
	})
}

func TestARestoreFromBackupLaunchesAndEndsNothing(t *testing.T) {
	inEveryCloud(t, func(w *world) {
		w.request()
		w.request()
		w.ready(2)
		before := w.Running()
		w.now = w.now.Add(time.Hour)
		for i, request := range w.requests() {
			w.must(w.process.forget(w.Context(), &request))
			// One comes back with a new UID and no status, and the other not at all.
			if i == 0 {
				request.ResourceVersion, request.Status = "", v1alpha1.NodeRequestStatus{}
				w.must(w.Create(w.Context(), &request))
			}
		}
		w.ready(2)
		w.same("machines", before, w.Running())
	})
}

func TestAPoolScaledByHandFromThreeToSixGrowsToSeven(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{}))
	w.byHand(3)
	w.ready(3)
	w.byHand(3)
	w.request()
	w.ready(7)
	w.same("machines", 7, len(w.Running()))
}

func TestARaceWithAnotherWriterDeletesNoVM(t *testing.T) {
	t.Parallel()
	azure, pool := cloudtest.StartAzure(t), &cloudtest.Pool{}
	w := newWorld(t, azure.ScaleSet(pool))
	w.request()
	w.round()
	pool.Raced = true
	w.ready(1)
	w.same("machines, of which the other writer's serves the request", 1, len(w.Running()))
}

func TestALaunchThatTimesOutAfterTheCloudAcceptedItMakesOneMachine(t *testing.T) {
	inEveryCloud(t, func(w *world) {
		for _, action := range []string{
			"ec2:CreateFleet", "autoscaling:LaunchInstances", "autoscaling:SetDesiredCapacity",
			"Microsoft.Compute/virtualMachineScaleSets/scaleOut/action", "Microsoft.ContainerService/managedClusters/agentPools/write",
		} {
			w.Faults.Set(action, cloudtest.Fault{Status: 504, Code: "GatewayTimeout", AfterEffect: true, Times: 1})
		}
		w.expectError("GatewayTimeout")
		w.request()
		w.ready(1)
		w.same("machines that ever ran", 1, len(w.everRan))
	})
}

func TestAnInstanceThatIsNotListedYetIsStillOnItsWay(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cloudtest.StartAWS(t).Fleet())
	w.booting = true
	w.Faults.Set("ec2:DescribeInstances", cloudtest.Fault{Body: "<DescribeInstancesResponse><reservationSet/></DescribeInstancesResponse>"})
	w.request()
	w.settle(v1alpha1.PhaseLaunched)
	w.now = w.now.Add(2 * time.Minute)
	w.settle(v1alpha1.PhaseLaunched)
	w.same("machines that count", 1, w.plan().Groups[0].Machines)
	w.same("machines", 1, len(w.Running()))
}

func TestAMachineThatNeverRegistersIsReclaimed(t *testing.T) {
	inEveryCloud(t, func(w *world) {
		w.booting = true
		w.request()
		w.settle(v1alpha1.PhaseLaunched)
		w.now = w.now.Add(16 * time.Minute)
		w.settle(v1alpha1.PhaseFailed)
		w.same("machines", []string{}, w.Running())
	})
}

func TestANodeThatRegistersWhileItsMachineWaitsToEndIsDrained(t *testing.T) {
	t.Parallel()
	pool := &cloudtest.Pool{}
	w := newWorld(t, cloudtest.StartAzure(t).AgentPool(pool))
	w.booting = true
	request := w.request()
	w.settle(v1alpha1.PhaseLaunched)
	pool.State = "Scaling"
	w.must(w.Delete(w.Context(), request))
	w.settle(v1alpha1.PhaseTerminating)

	pool.State, w.booting = "", false
	w.boot()
	w.round()
	w.same("machines", 1, len(w.Running()))
	w.same("cordoned", true, w.nodes()[0].Spec.Unschedulable)
	w.settle()
	w.same("machines after the drain", 0, len(w.Running()))
}

func TestAGroupOfAnotherClusterIsNotEmptied(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cloudtest.StartAzure(t).ScaleSet(&cloudtest.Pool{}))
	w.booting = true
	theirs := w.byHand(1)
	w.settle(v1alpha1.PhaseLaunched)
	w.now = w.now.Add(time.Hour)
	for range 4 {
		w.round()
	}
	w.same("machines", theirs, w.Running())
}

func TestANodeGoesWithItsMachineButNotForAFailedListing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cloudtest.StartAzure(t).ScaleSet(&cloudtest.Pool{}))
	id := w.byHand(1)[0]
	w.ready(1)
	w.silence(&w.nodes()[0])

	const action = "Microsoft.Compute/virtualMachineScaleSets/virtualMachines/read"
	w.Faults.Set(action, cloudtest.Fault{Status: 401, Code: "ExpiredAuthenticationToken", Message: "expired"})
	w.expectError("ExpiredAuthenticationToken")
	w.round()
	w.same("nodes", 1, len(w.nodes()))
	w.same("reason", "CredentialsRefused", w.condition("Ready").Reason)
	w.same("message", action+" failed because Podtide's credentials are missing, expired or wrong: ExpiredAuthenticationToken: expired", w.condition("Ready").Message)

	w.Faults.Reset()
	_, err := w.Provider().Terminate(w.Context(), w.Group, id)
	w.must(err)
	w.ready(0)
	w.same("nodes", 0, len(w.nodes()))
}

func TestADryRunChangesNoMachineOrNode(t *testing.T) {
	inEveryCloud(t, func(w *world) {
		w.options.DryRun = true
		machines, nodes := w.byHand(1), w.nodes()
		w.ready(1)
		w.same("removals planned", 1, len(w.plan().Remove))
		w.must(w.Delete(w.Context(), &w.requests()[0]))
		w.request()
		for range 3 {
			w.round()
		}
		w.same("machines", machines, w.Running())
		w.same("nodes", nodes, w.nodes())
		w.same("reason", "DryRun", w.condition("Ready").Reason)
	})
}

func TestSurgeNodesStayUntilTheUpgradeEnds(t *testing.T) {
	t.Parallel()
	azure := cloudtest.StartAzure(t)
	for _, kind := range []func(*cloudtest.Pool) cloudtest.Fixture{azure.AgentPool, azure.ScaleSet} {
		pool := &cloudtest.Pool{State: "Upgrading"}
		w := newWorld(t, kind(pool))
		w.byHand(2)
		w.ready(2)
		w.same("removals", 0, len(w.plan().Remove))
		w.same("reason", "upgrading", w.plan().Keep[0].Code)
		pool.State = ""
		w.round()
		w.same("removals afterwards", 2, len(w.plan().Remove))
	}
}

func TestASystemPoolKeepsItsLastNode(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{System: true}))
	w.byHand(2)
	w.ready(2)
	w.same("removals", 1, len(w.plan().Remove))
}

func TestAnotherAutoscalerIsWarnedOf(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cloudtest.StartAzure(t).ScaleSet(&cloudtest.Pool{}))
	w.must(w.Create(w.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "cluster-autoscaler-status", Annotations: map[string]string{autoscalerUpdated: w.now.UTC().String()}},
		Data:       map[string]string{"status": "nodeGroups:\n- name: " + cloudName(w.Group) + "\n"},
	}))
	w.round()
	w.same("reason", "AnotherAutoscaler", w.condition("Contested").Reason)
	w.now = w.now.Add(time.Hour)
	w.round()
	w.same("once it has stopped", metav1.Condition{}, w.condition("Contested"))
}

func TestTwoNodeGroupsDoNotShareAMachine(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cloudtest.StartAzure(t).ScaleSet(&cloudtest.Pool{}))
	w.byHand(1)
	w.ready(1)
	w.Group = &v1alpha1.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: "twin"}, Spec: w.Group.Spec}
	w.must(w.Create(w.Context(), w.Group))
	w.round()
	if slices.ContainsFunc(w.requests(), func(r v1alpha1.NodeRequest) bool { return r.Spec.Group == "twin" }) || w.condition("Contested").Status != "True" {
		t.Errorf("the twin has the conditions %v, and the requests are %v", w.group().Status.Conditions, w.requests())
	}
}
