package lifecycle

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// terminate terminates a drained machine. A provider that works in batches may include the group's other drained machines.
//
//chaos:guard a Node is deleted only after its machine
func (l *lifecycle) terminate(ctx context.Context, providerID string) (terminated bool, err error) {
	if batcher, ok := l.provider.(cloud.BatchTerminator); ok {
		return batcher.TerminateBatch(ctx, l.group, providerID, func() ([]string, error) { return l.drainedMachines(ctx) })
	}
	return l.provider.Terminate(ctx, l.group, providerID)
}

func (l *lifecycle) drainedMachines(ctx context.Context) (providerIDs []string, err error) {
	var requests v1alpha1.NodeRequestList
	if err := l.Client.List(ctx, &requests, client.MatchingFields{objects.IndexGroup: l.group.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for i := range requests.Items {
		request := &requests.Items[i]
		node, err := objects.NodeOfRequest(ctx, l.Client, l.Live, request)
		if err != nil {
			return nil, err
		}
		if drained, err := l.isStillDrained(ctx, request, node); err != nil {
			return nil, err
		} else if drained {
			providerIDs = append(providerIDs, nodestate.ProviderID(request))
		}
	}
	return providerIDs, nil
}

// isStillDrained reports whether a request in phase Terminating is still safe to terminate. While it waits for the cloud,
// its Node may register, be uncordoned, or get a pod that tolerates the cordon. node is nil if the machine has none.
func (l *lifecycle) isStillDrained(ctx context.Context, request *v1alpha1.NodeRequest, node *corev1.Node) (bool, error) {
	if request.Status.Phase != v1alpha1.PhaseTerminating || !controllerutil.ContainsFinalizer(request, v1alpha1.Finalizer) {
		return false, nil
	}
	if node == nil {
		return true, nil
	}
	hasPods, err := l.hasWorkloadPods(ctx, node)
	if err != nil {
		return false, err
	}
	return node.Spec.Unschedulable && plan.MarksOf(node).Removing() && !hasPods, nil
}
