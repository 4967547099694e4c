package soak

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
)

// nodeName is the name of the Node that the machine in a record has or will have.
func nodeName(record *corev1.ConfigMap) string { return strings.TrimPrefix(record.Name, "machine-") }

func throttle(d dice, s *scenario) step {
	s.throttled = pick[int32](d, 30, 50)
	return step{detail: fmt.Sprintf("%d%% of calls", s.throttled)}
}

func loseReplies(d dice, s *scenario) step {
	s.lostReplies = pick[int32](d, 30, 50)
	return step{detail: fmt.Sprintf("to %d%% of calls", s.lostReplies)}
}

// runOutOfCapacity leaves each group an offering, so every pod can still run.
func runOutOfCapacity(d dice, _ *scenario) step {
	gone := pick(d, `"small"`, `"a"`, `"small", "a"`, `"small", "b"`)
	return step{detail: "in " + gone, do: func(ctx context.Context, r *run) {
		for _, group := range []*v1alpha1.NodeGroup{r.sharedGroup(), r.soloGroup()} {
			r.patch(ctx, group, `{"spec": {"provider": {"simulated": {"noCapacity": [`+gone+`]}}}}`)
		}
	}}
}

// loseMachines takes machines that have started. One that is lost while it boots is given minutes to appear.
func loseMachines(d dice, _ *scenario) step {
	choices := []int{d.Int(), d.Int()}[:pick(d, 1, 1, 1, 2)]
	return step{detail: fmt.Sprintf("(%d)", len(choices)), do: func(ctx context.Context, r *run) {
		for _, choice := range choices {
			if record := r.awaitStarted(ctx, "", choice); record != nil {
				r.lose(ctx, record)
			}
		}
	}}
}

func (r *run) lose(ctx context.Context, record *corev1.ConfigMap) {
	r.lost.Store(nodeName(record), true)
	r.insist(ctx, func() error { return client.IgnoreNotFound(r.Delete(ctx, record)) })
}

func (r *run) isLost(name string) bool {
	_, lost := r.lost.Load(name)
	return lost
}

// hurryControlPlane does at once what the controller manager does after about a minute: it finds that a lost machine's
// node is silent, and deletes the pods of a node that no longer exists. Whatever fails is tried again by the next call.
func (r *run) hurryControlPlane(ctx context.Context) {
	now := r.history.now()
	for name, node := range now.nodes {
		if r.isLost(name) && now.machines[name] == nil && isReady(node) {
			node = node.DeepCopy()
			node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: metav1.Now()}}
			_ = r.Status().Update(ctx, node)
		}
	}
	for _, pod := range now.pods {
		if now.removed[pod.Spec.NodeName] && now.machines[pod.Spec.NodeName] == nil {
			_ = r.Delete(ctx, pod.DeepCopy(), client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
		}
	}
}
