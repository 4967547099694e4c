package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// snapshot is the cluster at one moment.
type snapshot struct {
	// machines are keyed by name, which a simulated machine shares with its node.
	machines map[string]fleet
	// pods are the team's running pods.
	pods map[types.UID]binding
	// unbound names a pod that is not running yet, and moving a machine that is starting or being removed. Each is empty if there is none.
	unbound, moving string
}

type binding struct {
	node  string
	bound time.Time
}

func (v snapshot) state() string {
	return fmt.Sprint(slices.Sorted(maps.Keys(v.machines)), slices.Sorted(maps.Keys(v.pods)))
}

// until returns the first snapshot in which there is nothing to wait for.
func (r *run) until(ctx context.Context, p phase, waitingFor func(snapshot) string) (v snapshot, err error) {
	err = r.Await(ctx, func() (_ string, err error) {
		if v, err = r.takeSnapshot(ctx, p); err != nil {
			return "", err
		}
		maps.Copy(r.seen, v.machines)
		return waitingFor(v), nil
	})
	return v, err
}

func (r *run) takeSnapshot(ctx context.Context, p phase) (snapshot, error) {
	var (
		pods     corev1.PodList
		nodes    corev1.NodeList
		requests v1alpha1.NodeRequestList
	)
	if err := errors.Join(r.Cache.List(ctx, &pods), r.Cache.List(ctx, &nodes), r.Cache.List(ctx, &requests)); err != nil {
		return snapshot{}, err
	}
	v := snapshot{machines: map[string]fleet{}, pods: map[types.UID]binding{}}
	r.addPods(&v, p, pods.Items)
	for _, request := range requests.Items {
		machine := fleet{nodes: 1, cost: request.Spec.PricePerHour.Amount()}
		if request.Spec.Group == gpuGroup {
			machine.gpuCost = machine.cost
		}
		if v.machines[request.Name] = machine; request.Status.Phase != v1alpha1.PhaseReady || request.DeletionTimestamp != nil {
			v.moving = "machine " + request.Name
		}
	}
	for i := range nodes.Items {
		if marks := plan.MarksOf(&nodes.Items[i]); marks.Draining() || !marks.UnneededSince.IsZero() {
			v.moving = "node " + nodes.Items[i].Name
		}
	}
	if r.consolidates {
		return v, nil
	}
	return v, r.keepBusyNodes(ctx, nodes.Items, pods.Items)
}

func (r *run) addPods(v *snapshot, p phase, pods []corev1.Pod) {
	count := map[string]int32{}
	for i := range pods {
		pod := &pods[i]
		if pod.Namespace == metav1.NamespaceSystem || pod.DeletionTimestamp != nil || podutil.IsFinished(pod) {
			continue
		}
		count[pod.Labels["app"]]++
		scheduled := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled })
		if scheduled < 0 || pod.Status.Phase != corev1.PodRunning {
			v.unbound = "pod " + pod.Name
		} else {
			v.pods[pod.UID] = binding{pod.Spec.NodeName, pod.Status.Conditions[scheduled].LastTransitionTime.Time}
		}
	}
	for _, w := range r.team {
		want := w.replicas[p.name]
		if r.sleeps && !p.open && w.namespace != production {
			want = 0
		}
		if count[w.name] != want {
			v.unbound = fmt.Sprintf("%d pods of %s", want, w.name)
		}
	}
}

// keepBusyNodes limits Podtide's consolidation to Cluster Autoscaler's default rule: a node may be removed only if
// its pods request less than half of its CPU and less than half of its memory.
func (r *run) keepBusyNodes(ctx context.Context, nodes []corev1.Node, pods []corev1.Pod) error {
	cpu, memory := map[string]int64{}, map[string]int64{}
	for i := range pods {
		if pod := &pods[i]; pod.DeletionTimestamp == nil && !podutil.IsFinished(pod) {
			requests := podutil.Requests(pod)
			cpu[pod.Spec.NodeName] += requests.Cpu().MilliValue()
			memory[pod.Spec.NodeName] += requests.Memory().Value()
		}
	}
	var errs []error
	for i := range nodes {
		node := &nodes[i]
		allocatable := node.Status.Allocatable
		busy := 2*cpu[node.Name] >= allocatable.Cpu().MilliValue() || 2*memory[node.Name] >= allocatable.Memory().Value()
		if busy != (nodestate.NodeProtection(node) != "") {
			named := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}
			errs = append(errs, client.IgnoreNotFound(r.patch(ctx, named, `{"metadata": {"annotations": {%q: "%t"}}}`, v1alpha1.AnnotationDoNotDisrupt, busy)))
		}
	}
	return errors.Join(errs...)
}
