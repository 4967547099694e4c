package soak

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/test/scene"
)

// awaitReadyMachine returns the ConfigMap of a machine whose node is ready and whose name has the prefix, or nil.
func (r *run) awaitReadyMachine(ctx context.Context, prefix string, choice int) (record *corev1.ConfigMap) {
	r.retry(ctx, func() error {
		now := r.history.now()
		started := slices.DeleteFunc(slices.Sorted(maps.Keys(now.machines)), func(name string) bool {
			return now.requests[name] == nil || now.requests[name].Status.Phase != v1alpha1.PhaseReady || r.isLost(name) || !strings.HasPrefix(name, prefix)
		})
		if len(started) == 0 {
			return errors.New("no machine is ready")
		}
		record = now.machines[started[choice%len(started)]].DeepCopy()
		return nil
	})
	return record
}

func registerAgain(rng generator, _ *scenario) step {
	choice := rng.Int()
	return pick(rng,
		step{detail: "under the same name", do: func(ctx context.Context, r *run) {
			if record := r.awaitReadyMachine(ctx, "", choice); record != nil {
				r.registerAgain(ctx, record)
			}
		}},
		step{detail: "and leave a dead Node", do: func(ctx context.Context, r *run) {
			if record := r.awaitReadyMachine(ctx, solo, choice); record != nil {
				r.leaveDeadNode(ctx, nodeName(record))
			}
		}},
	)
}

// registerAgain deletes a machine's Node and restarts its kubelet, which registers without the group's labels and taints.
func (r *run) registerAgain(ctx context.Context, record *corev1.ConfigMap) {
	r.retry(ctx, func() error {
		return client.IgnoreNotFound(r.Delete(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName(record)}}))
	})
	// The simulated kubelet sees this when its group's machines are next listed.
	r.retry(ctx, func() error {
		if err := r.Get(ctx, client.ObjectKeyFromObject(record), record); err != nil {
			return client.IgnoreNotFound(err)
		}
		record.Data["machine.json"] = strings.Replace(record.Data["machine.json"], `"registered":true`, `"registered":false`, 1)
		return r.Update(ctx, record)
	})
	// Editing the NodeGroup triggers that listing at once.
	r.patch(ctx, scene.NewGroup(record.Labels[v1alpha1.LabelSimulatedGroup]), `{"spec": {"maxSize": 21}}`)
}

const deadSuffix = "-before"

// leaveDeadNode adds the Node that a machine leaves behind when it registers under another name.
func (r *run) leaveDeadNode(ctx context.Context, name string) {
	live := r.history.now().nodes[name]
	if live == nil {
		return
	}
	dead := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name + deadSuffix, Labels: live.Labels}, Spec: corev1.NodeSpec{ProviderID: live.Spec.ProviderID}}
	dead.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: metav1.NewTime(time.Now())}}
	r.retry(ctx, func() error { return client.IgnoreAlreadyExists(r.Create(ctx, dead)) })
	if r.isLost(name) {
		// Podtide may have forgotten the machine already.
		r.retry(ctx, func() error { return client.IgnoreNotFound(r.Delete(ctx, dead)) })
	}
}

// rejected is an app with one pod and its own group, whose nodes all get a taint that the pod does not tolerate.
var rejected = app{name: "rejected", requests: "cpu=1"}

// maxRejectedLaunches is how many machines may be launched, in its first 10 minutes, for a pod that can never run.
const maxRejectedLaunches = 5

func (r *run) rejectingGroup() *v1alpha1.NodeGroup {
	return r.group(rejected.name, scene.Machine("small", "cpu=2 memory=8Gi", 1), scene.Machine("large", "cpu=2 memory=16Gi", 1.05))
}

func rejectPods(_ generator, s *scenario) step {
	s.replicas[rejected.name] = 1
	return step{detail: "by a NoExecute taint", do: func(ctx context.Context, r *run) { r.create(ctx, r.rejectingGroup(), r.workload(rejected)) }}
}

// taintRejectingNodes acts as a node agent that taints each ready node of rejectingGroup. The next call retries whatever fails.
func (r *run) taintRejectingNodes(ctx context.Context) {
	taint, now := corev1.Taint{Key: "agent", Effect: corev1.TaintEffectNoExecute}, r.history.now()
	for name, node := range now.nodes {
		request := now.requests[name]
		if request != nil && request.Spec.Group == r.rejectingGroup().Name && request.Status.Phase == v1alpha1.PhaseReady && !slices.Contains(node.Spec.Taints, taint) {
			node = node.DeepCopy()
			node.Spec.Taints = append(node.Spec.Taints, taint)
			_ = r.Update(ctx, node)
		}
	}
}
