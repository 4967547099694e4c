package nodes

import (
	"context"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
	"github.com/podtide/podtide/test/scene"
)

// runUntil keeps one process running all its controllers, a second at a time.
func (e *env) runUntil(what string, done func() bool) {
	e.Helper()
	for range 200 {
		e.reconcileAll()
		if e.planAndApply(); done() {
			return
		}
	}
	e.Fatalf("never saw %s; the group is %+v and its requests %+v", what, e.group().Status, e.requests())
}

func (e *env) run(seconds int) {
	e.Helper()
	e.runUntil("the time pass", func() bool { seconds--; return seconds == 0 })
}

// newScalingEnv's nodes fit one pod of one CPU, and are removed as soon as they are empty.
func newScalingEnv(t *testing.T, fixture cloudtest.Fixture) *env {
	fixture.Group.Spec.ScaleDown.EmptyAfter = scene.Duration("0")
	fixture.Group.Spec.Labels = map[string]v1alpha1.LabelValue{"pool": "ours"}
	e := newEnv(t, fixture)
	e.allocatable = scene.Resources("cpu=1500m memory=4Gi pods=10")
	e.restart()
	return e
}

func inOurPool(spec *corev1.PodSpec) { spec.NodeSelector = map[string]string{"pool": "ours"} }

func TestLaggingCachesNeitherLeakNorDuplicateAMachine(t *testing.T) {
	t.Parallel()
	for name, fixture := range cloudtest.Kinds {
		for seed := range uint64(3) {
			t.Run(fmt.Sprint(name, " seed ", seed), func(t *testing.T) {
				t.Parallel()
				e := newScalingEnv(t, fixture(t))
				e.lagAtRandom(seed)
				e.pendingPod("web", inOurPool)
				e.runUntil("a ready machine", func() bool { return len(e.requests()) > 0 && e.requests()[0].Status.Phase == v1alpha1.PhaseReady })
				e.run(8)
				e.must(e.DeleteAllOf(e.Context(), &corev1.Pod{}, client.InNamespace("default")))
				e.runUntil("its removal", func() bool { return len(e.requests())+len(e.nodes())+len(e.Running()) == 0 })
				e.same("machines that ever ran", 1, len(e.everRan))
				e.same("backoffs", []v1alpha1.LaunchBackoff{}, e.group().Status.Backoffs)
			})
		}
	}
}

func TestAMachineWhoseNodeTheCacheLacksIsNeitherReplacedNorTerminated(t *testing.T) {
	t.Parallel()
	e := newScalingEnv(t, cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{}))
	behind := newLaggingCache(e.Client)
	e.must(behind.catchUp(e.Context(), &corev1.Node{}))
	e.pendingPod("web", inOurPool)
	e.run(10)

	// A new leader's cache may be behind the last one's.
	e.freeze(&corev1.Node{})
	e.cache.lists["Node"] = behind.lists["Node"]
	e.run(3)
	e.same("requests", 1, len(e.requests()))
	e.must(e.Delete(e.Context(), &e.requests()[0]))
	for range 5 {
		e.reconcileAll()
	}
	e.same("machines, which no drain has emptied", 1, len(e.Running()))
}

func TestTwoLeadersWithTheSamePlanLaunchOneMachine(t *testing.T) {
	inEveryCloud(t, func(e *env) {
		e.restartAndReconcile()
		e.pendingPod("web", nil)
		// The first leader has checked that it saw every request, and freezes just before its write.
		first, frozen := e.deps, false
		e.restartAndReconcile()
		first.client = interceptor.NewClient(first.client.(client.WithWatch), interceptor.Funcs{
			Create: func(ctx context.Context, c client.WithWatch, object client.Object, _ ...client.CreateOption) error {
				frozen = true
				e.planAndApply()
				return c.Create(ctx, object)
			},
		})
		e.reconcile(newControllers(e.options, first).provisioner, "")
		e.waitForReady(1)
		e.same("the first leader tried to launch", true, frozen)
		e.same("machines that ever ran", 1, len(e.everRan))
	})
}

func TestAStaleCacheDoesNotOverwriteProtectedMachines(t *testing.T) {
	t.Parallel()
	aws := cloudtest.StartAWS(t)
	aws.Shortage = &cloudtest.Shortage{}
	e := newEnv(t, aws.ScalingGroup(cloudtest.ScalingGroup{LaunchConfiguration: true}))
	machines := e.addManually(1)
	e.waitForReady(1)

	e.freeze(&v1alpha1.NodeGroup{})
	group := e.group()
	group.Status.ProtectedMachines = []string{"aws:///us-east-1a/i-earlier"}
	e.must(e.Status().Update(e.Context(), group))
	e.createRequest()
	for range 12 {
		e.reconcileAll()
	}
	e.same("protected", append(machines, "aws:///us-east-1a/i-earlier"), e.group().Status.ProtectedMachines)
}
