package nodes

import (
	"path"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
	"github.com/podtide/podtide/test/scene"
)

func on(node string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) { spec.NodeName = node }
}

func (w *world) countPods() int {
	var pods corev1.PodList
	w.must(w.List(w.Context(), &pods))
	return len(pods.Items)
}

func TestAMachineThatRegistersAgainKeepsRunningAndLosesItsOldNode(t *testing.T) {
	t.Parallel()
	// The names sort both before and after the old one.
	for _, name := range []string{"again", "renamed"} {
		w := newLiveWorld(t, cloudtest.StartAzure(t).ScaleSet(&cloudtest.Pool{}))
		machines := w.byHand(1)
		w.ready(1)
		w.silence(&w.nodes()[0])
		w.register(name, machines[0])
		w.pod("web", "cpu", "1", on(name))
		w.now = w.now.Add(11 * time.Minute)
		w.decide()
		w.run(8)

		nodes := w.nodes()
		w.same("machines", machines, w.Running())
		w.same("nodes, pods and cordons", []any{1, 1, false}, []any{len(nodes), w.countPods(), nodes[0].Spec.Unschedulable})
		w.same("the node, and the request's", []string{name, name}, []string{nodes[0].Name, w.requests()[0].Status.NodeName})
	}
}

func TestAnEditOfTheProviderDrainsNoNodeThatCannotBeTerminated(t *testing.T) {
	t.Parallel()
	azure := cloudtest.StartAzure(t)
	before, after := azure.ScaleSet(&cloudtest.Pool{}), azure.ScaleSet(&cloudtest.Pool{})
	w := newLiveWorld(t, before)
	machines := w.byHand(2)
	w.ready(2)
	w.pod("web", "cpu", "1", on("node-"+path.Base(machines[0])))

	group := w.group()
	group.Spec.Provider, group.Generation = after.Group.Spec.Provider, group.Generation+1
	w.must(w.Update(w.Context(), group))
	untouched := func(when string) {
		w.run(5)
		w.same("pods "+when, 1, w.countPods())
		w.same("machines "+when, machines, w.Running())
		for _, node := range w.nodes() {
			w.same("the cordon of "+node.Name+" "+when, false, node.Spec.Unschedulable)
		}
	}
	untouched("after the edit")
	w.same("requests", 2, len(w.requests()))
	w.same("reasons", []string{"NotInGroup", "unlisted"}, []string{w.condition(conditionUnlisted).Reason, w.plan().Keep[1].Code})

	w.now = w.now.Add(time.Hour)
	w.silence(&w.nodes()[0])
	untouched("while a kubelet restarts")
	node := w.nodes()[0]
	w.same("nodes", 2, len(w.nodes()))
	node.Status.Conditions[0].Status = corev1.ConditionTrue
	w.must(w.Status().Update(w.Context(), &node))

	for _, request := range w.requests() {
		w.must(w.Delete(w.Context(), &request))
	}
	untouched("once the requests are deleted")
	w.same("requests at the end", 0, len(w.requests()))
}

func TestTheWaitForADeletedNodeCountsFromItsDeletion(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cloudtest.StartAzure(t).ScaleSet(&cloudtest.Pool{}))
	w.byHand(1)
	w.ready(1)
	w.silence(&w.nodes()[0])
	w.round()
	w.now = w.now.Add(time.Hour)
	w.must(w.Delete(w.Context(), &w.nodes()[0]))
	for range 4 {
		w.round()
		w.now = w.now.Add(4 * time.Minute)
	}
	w.same("machines 12 minutes after the deletion", 1, len(w.Running()))
	w.ready(0)
	w.same("machines after the bootTimeout", 0, len(w.Running()))
}

func TestAClaimIsNotLeftTiedToARemovedNode(t *testing.T) {
	t.Parallel()
	w := newLiveWorld(t, cloudtest.StartAzure(t).ScaleSet(&cloudtest.Pool{}))
	w.byHand(1)
	claim := func(name, node, volume string) *corev1.PersistentVolumeClaim {
		claim := scene.NewClaim("default", name, "slow")
		claim.Annotations, claim.Spec.VolumeName = map[string]string{volumehelper.AnnSelectedNode: node}, volume
		w.must(w.Create(w.Context(), claim))
		return claim
	}
	ours := w.nodes()[0].Name
	claims := map[*corev1.PersistentVolumeClaim]string{claim("waiting", ours, ""): "", claim("bound", ours, "disk"): ours, claim("elsewhere", "other", ""): "other"}
	w.runUntil("the node go", func() bool { return len(w.nodes()) == 0 })
	for claim, want := range claims {
		w.must(w.Get(w.Context(), client.ObjectKeyFromObject(claim), claim))
		w.same("the node of claim "+claim.Name, want, claim.Annotations[volumehelper.AnnSelectedNode])
	}
}

func TestMachinesThatVanishWhileBootingAreNotLaunchedWithoutEnd(t *testing.T) {
	t.Parallel()
	w := newLiveWorld(t, cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{}))
	w.booting = true
	w.pendingPod("web", nil)
	for failures := int32(1); failures <= 3; failures++ {
		w.runUntil("a launch", func() bool { return len(w.requests()) == 1 && w.requests()[0].Status.Phase == v1alpha1.PhaseLaunched })
		_, err := w.Provider().Terminate(w.Context(), w.Group, w.Running()[0])
		w.must(err)
		w.now = w.now.Add(listingLag)
		w.run(3)
		w.same("failures", failures, w.group().Status.Backoffs[0].Failures)
		w.now = w.now.Add(setAsideAfterRefusal)
		w.restart()
	}
	w.run(3)
	w.same("requests", 0, len(w.requests()))
	w.same("reason", "MachinesUnused", w.condition(conditionBackingOff).Reason)
}
