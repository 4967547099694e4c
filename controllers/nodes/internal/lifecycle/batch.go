package nodes

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// terminate terminates a drained machine. A cloud that works in batches may take the group's other drained machines with it.
//
//chaos:guard a Node is deleted only after its machine
func (l *life) terminate(ctx context.Context, providerID string) (ended bool, err error) {
	if batcher, batches := l.provider.(cloud.BatchTerminator); batches {
		return batcher.TerminateBatch(ctx, l.group, providerID, func() ([]string, error) { return l.drainedMachines(ctx) })
	}
	return l.provider.Terminate(ctx, l.group, providerID)
}

func (l *life) drainedMachines(ctx context.Context) (providerIDs []string, err error) {
	var requests v1alpha1.NodeRequestList
	if err := l.client.List(ctx, &requests, client.MatchingFields{indexGroup: l.group.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for i := range requests.Items {
		request := &requests.Items[i]
		node, err := l.nodeOf(ctx, request)
		if err != nil {
			return nil, err
		}
		if drained, err := l.isStillDrained(ctx, request, node); err != nil {
			return nil, err
		} else if drained {
			providerIDs = append(providerIDs, planner.ProviderID(request))
		}
	}
	return providerIDs, nil
}

// isStillDrained reports whether a machine only waits for its cloud to terminate it. During that wait its node,
// which is nil if it has none, may register, be uncordoned, or take a pod that tolerates the cordon.
func (l *life) isStillDrained(ctx context.Context, request *v1alpha1.NodeRequest, node *corev1.Node) (bool, error) {
	if request.Status.Phase != v1alpha1.PhaseTerminating || !controllerutil.ContainsFinalizer(request, v1alpha1.Finalizer) {
		return false, nil
	}
	if node == nil {
		return true, nil
	}
	var pods corev1.PodList
	if err := l.client.List(ctx, &pods, client.MatchingFields{indexNodeName: node.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return false, err
	}
	return node.Spec.Unschedulable && plan.MarksOf(node).Removing() && !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		return !podutil.IsFinished(&pod) && !podutil.IsOwnedByNode(&pod)
	}), nil
}
