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
func (w *world) runUntil(what string, done func() bool) {
	w.Helper()
	for range 200 {
		w.look()
		if w.decide(); done() {
			return
		}
	}
	w.Fatalf("never saw %s; the group is %+v and its requests %+v", what, w.group().Status, w.requests())
}

func (w *world) run(seconds int) {
	w.Helper()
	w.runUntil("the time pass", func() bool { seconds--; return seconds == 0 })
}

// newLiveWorld has nodes with room for one pod of one CPU, which go as soon as they are empty.
func newLiveWorld(t *testing.T, fixture cloudtest.Fixture) *world {
	fixture.Group.Spec.ScaleDown.EmptyAfter = scene.Duration("0")
	fixture.Group.Spec.Labels = map[string]v1alpha1.LabelValue{"pool": "ours"}
	w := newWorld(t, fixture)
	w.allocatable = scene.Resources("cpu=1500m memory=4Gi pods=10")
	w.restart()
	return w
}

func inOurPool(spec *corev1.PodSpec) { spec.NodeSelector = map[string]string{"pool": "ours"} }

func TestLaggingCachesNeitherLeakNorDoubleAMachine(t *testing.T) {
	t.Parallel()
	for name, fixture := range cloudtest.Kinds {
		for seed := range uint64(3) {
			t.Run(fmt.Sprint(name, " seed ", seed), func(t *testing.T) {
				t.Parallel()
				w := newLiveWorld(t, fixture(t))
				w.lagAtRandom(seed)
				w.pendingPod("web", inOurPool)
				w.runUntil("a ready machine", func() bool { return len(w.requests()) > 0 && w.requests()[0].Status.Phase == v1alpha1.PhaseReady })
				w.run(8)
				w.must(w.DeleteAllOf(w.Context(), &corev1.Pod{}, client.InNamespace("default")))
				w.runUntil("it go", func() bool { return len(w.requests())+len(w.nodes())+len(w.Running()) == 0 })
				w.same("machines that ever ran", 1, len(w.everRan))
				w.same("launches held against the pod", []v1alpha1.LaunchBackoff{}, w.group().Status.Backoffs)
			})
		}
	}
}

func TestAMachineWhoseNodeTheCacheLacksIsNeitherReplacedNorTerminated(t *testing.T) {
	t.Parallel()
	w := newLiveWorld(t, cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{}))
	behind := newLaggingCache(w.Client)
	w.must(behind.catchUp(w.Context(), &corev1.Node{}))
	w.pendingPod("web", inOurPool)
	w.run(10)

	// A new leader's cache may be behind the last one's.
	w.freeze(&corev1.Node{})
	w.cache.lists["Node"] = behind.lists["Node"]
	w.run(3)
	w.same("requests", 1, len(w.requests()))
	w.must(w.Delete(w.Context(), &w.requests()[0]))
	for range 5 {
		w.look()
	}
	w.same("machines, which no drain has emptied", 1, len(w.Running()))
}

func TestTwoLeadersThatDecideAlikeLaunchOneMachine(t *testing.T) {
	inEveryCloud(t, func(w *world) {
		w.round()
		w.pendingPod("web", nil)
		// The first leader has checked that it saw every request, and freezes just before its write.
		first, frozen := w.process, false
		w.round()
		first.client = interceptor.NewClient(first.client.(client.WithWatch), interceptor.Funcs{
			Create: func(ctx context.Context, c client.WithWatch, object client.Object, _ ...client.CreateOption) error {
				frozen = true
				w.decide()
				return c.Create(ctx, object)
			},
		})
		w.reconcile(newPlanning(first), "")
		w.ready(1)
		w.same("the first leader tried to launch", true, frozen)
		w.same("machines that ever ran", 1, len(w.everRan))
	})
}

func TestAStaleStatusOverwritesNoRecordOfProtection(t *testing.T) {
	t.Parallel()
	aws := cloudtest.StartAWS(t)
	aws.Shortage = &cloudtest.Shortage{}
	w := newWorld(t, aws.ScalingGroup(cloudtest.ScalingGroup{LaunchConfiguration: true}))
	machines := w.byHand(1)
	w.ready(1)

	w.freeze(&v1alpha1.NodeGroup{})
	group := w.group()
	group.Status.ProtectedMachines = []string{"aws:///us-east-1a/i-earlier"}
	w.must(w.Status().Update(w.Context(), group))
	w.request()
	for range 12 {
		w.look()
	}
	w.same("protected", append(machines, "aws:///us-east-1a/i-earlier"), w.group().Status.ProtectedMachines)
}
