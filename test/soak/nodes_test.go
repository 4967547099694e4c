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

// awaitStarted returns the record of a machine whose node has started and whose name begins so, or nil.
func (r *run) awaitStarted(ctx context.Context, prefix string, choice int) (record *corev1.ConfigMap) {
	r.insist(ctx, func() error {
		now := r.history.now()
		started := slices.DeleteFunc(slices.Sorted(maps.Keys(now.machines)), func(name string) bool {
			return now.requests[name] == nil || now.requests[name].Status.Phase != v1alpha1.PhaseReady || r.isLost(name) || !strings.HasPrefix(name, prefix)
		})
		if len(started) == 0 {
			return errors.New("no machine has started")
		}
		record = now.machines[started[choice%len(started)]].DeepCopy()
		return nil
	})
	return record
}

func registerAgain(d dice, _ *scenario) step {
	choice := d.Int()
	return pick(d,
		step{detail: "under the same name", do: func(ctx context.Context, r *run) {
			if record := r.awaitStarted(ctx, "", choice); record != nil {
				r.registerAgain(ctx, record)
			}
		}},
		step{detail: "and leave a dead Node", do: func(ctx context.Context, r *run) {
			if record := r.awaitStarted(ctx, solo, choice); record != nil {
				r.leaveDeadNode(ctx, nodeName(record))
			}
		}},
	)
}

// registerAgain deletes a machine's Node and restarts its kubelet, which registers without the group's labels and taints.
func (r *run) registerAgain(ctx context.Context, record *corev1.ConfigMap) {
	r.insist(ctx, func() error {
		return client.IgnoreNotFound(r.Delete(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName(record)}}))
	})
	// The simulated kubelet sees this when its group's machines are next listed.
	r.insist(ctx, func() error {
		if err := r.Get(ctx, client.ObjectKeyFromObject(record), record); err != nil {
			return client.IgnoreNotFound(err)
		}
		record.Data["machine.json"] = strings.Replace(record.Data["machine.json"], `"registered":true`, `"registered":false`, 1)
		return r.Update(ctx, record)
	})
	// An edit brings that listing forward.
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
	r.insist(ctx, func() error { return client.IgnoreAlreadyExists(r.Create(ctx, dead)) })
	if r.isLost(name) {
		// Podtide may have forgotten the machine already.
		r.insist(ctx, func() error { return client.IgnoreNotFound(r.Delete(ctx, dead)) })
	}
}

// rejected has one pod and a group of its own, whose nodes all get a taint that the pod does not tolerate.
var rejected = app{name: "rejected", requests: "cpu=1"}

// mostRejected is what one pod that can never run may cost in its first 10 minutes.
const mostRejected = 5

func (r *run) rejectingGroup() *v1alpha1.NodeGroup {
	return r.group(rejected.name, scene.Machine("small", "cpu=2 memory=8Gi", 1), scene.Machine("large", "cpu=2 memory=16Gi", 1.05))
}

func rejectPods(_ dice, s *scenario) step {
	s.replicas[rejected.name] = 1
	return step{detail: "by a NoExecute taint", do: func(ctx context.Context, r *run) { r.create(ctx, r.rejectingGroup(), r.workload(rejected)) }}
}

// taintRejectingNodes is an agent that taints each of that group's nodes once it has started. Whatever fails is tried again by the next call.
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
