package drain

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podtide/podtide/test/scene"
)

func TestWhatADrainDoesNext(t *testing.T) {
	pod := func(app string, options ...scene.PodOption) corev1.Pod { return scene.Pod(app, 0, "cpu=1", options...) }
	terminating := func(in time.Duration) scene.PodOption {
		return func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.NewTime(scene.Now.Add(in))) }
	}
	only := func(o *Options) { o.AllowedPods = map[types.UID]bool{"web-0": true} }
	attached := func(o *Options) { o.Node.Status.VolumesAttached = []corev1.AttachedVolume{{Name: "data"}} }
	unreachable := func(o *Options) {
		o.Node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
	}
	daemon, protected := scene.OwnedBy("DaemonSet"), scene.Annotated("podtide.io/do-not-disrupt=true")

	for _, test := range []struct {
		name    string
		pods    []corev1.Pod
		edits   []func(*Options)
		evict   []string
		waitFor string
	}{
		{name: "the largest pod goes first", pods: []corev1.Pod{pod("web"), scene.Pod("db", 0, "cpu=2")}, evict: []string{"db-0", "web-0"}, waitFor: "pod default/db-0 to terminate"},
		{name: "a DaemonSet's pod stays", pods: []corev1.Pod{pod("logs", daemon)}},
		{name: "a pod that the plan never saw stops every eviction", pods: []corev1.Pod{pod("web"), pod("late")}, edits: []func(*Options){only},
			waitFor: "a new plan, since pod default/late-0 has arrived"},
		{name: "unless only some pods are being moved", pods: []corev1.Pod{pod("web"), pod("other", protected)}, edits: []func(*Options){only, func(o *Options) { o.EmptyNode = false }},
			evict: []string{"web-0"}, waitFor: "pod default/web-0 to terminate"},
		{name: "a protected pod stops every eviction", pods: []corev1.Pod{pod("web"), pod("db", protected)},
			waitFor: "pod default/db-0, which has the annotation podtide.io/do-not-disrupt=true"},
		{name: "a grace period is waited out", pods: []corev1.Pod{pod("web", terminating(time.Hour))}, edits: []func(*Options){unreachable}, waitFor: "pod default/web-0 to terminate"},
		{name: "with a margin for a working kubelet", pods: []corev1.Pod{pod("web", terminating(-time.Second))}, waitFor: "pod default/web-0 to terminate"},
		{name: "and none for an unreachable one", pods: []corev1.Pod{pod("web", terminating(-time.Second))}, edits: []func(*Options){unreachable}},
		{name: "a pod that is stuck terminating is not waited for", pods: []corev1.Pod{pod("web", terminating(-time.Hour))}},
		{name: "volumes detach first", edits: []func(*Options){attached}, waitFor: "1 volumes to detach"},
		{name: "but not past the deadline", edits: []func(*Options){attached, func(o *Options) { o.DetachDeadline = scene.Now }}},
		{name: "nor a DaemonSet's own", pods: []corev1.Pod{pod("logs", daemon, scene.Claims("data"))}, edits: []func(*Options){attached}},
	} {
		t.Run(test.name, func(t *testing.T) {
			options := Options{Node: &corev1.Node{}, EmptyNode: true, DetachDeadline: scene.Now.Add(time.Minute)}
			for _, edit := range test.edits {
				edit(&options)
			}
			pods, waitFor := podsToEvict(options, test.pods, scene.Now)
			var evict []string
			for _, pod := range pods {
				evict = append(evict, pod.Name)
			}
			if !cmp.Equal(test.evict, evict) || waitFor != test.waitFor {
				t.Errorf("evicts %v and waits for %q; want %v and %q", evict, waitFor, test.evict, test.waitFor)
			}
		})
	}
}
