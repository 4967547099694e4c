package nodes

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/planner"
)

// +kubebuilder:rbac:groups="",resources=nodes,verbs=get
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=patch

// nodesOf returns the machine's node, or nil, and the Nodes that it has left behind by registering again.
func (e *edges) nodesOf(ctx context.Context, providerID string) (live *corev1.Node, stale []*corev1.Node, err error) {
	var list corev1.NodeList
	if err := e.client.List(ctx, &list, client.MatchingFields{indexProviderID: offering.MachineID(providerID)}); err != nil {
		return nil, nil, err
	}
	nodes := make([]*corev1.Node, len(list.Items))
	for i := range list.Items {
		nodes[i] = &list.Items[i]
	}
	live, stale = planner.NodeOfMachine(nodes)
	return live, stale, nil
}

// nodeOf returns the request's node, or nil. A machine with no node is terminated without a drain,
// so the API server must confirm that one which the request has seen is gone.
func (e *edges) nodeOf(ctx context.Context, request *v1alpha1.NodeRequest) (*corev1.Node, error) {
	node, _, err := e.nodesOf(ctx, planner.ProviderID(request))
	if err != nil || node != nil || request.Status.NodeName == "" {
		return node, err
	}
	var stored corev1.Node
	err = e.live.Get(ctx, client.ObjectKey{Name: request.Status.NodeName}, &stored)
	if err == nil && offering.MachineID(stored.Spec.ProviderID) == planner.ProviderID(request) {
		return nil, errStaleCache
	}
	return nil, client.IgnoreNotFound(err)
}

// deleteNodes deletes every Node of a machine that has stopped running.
func (e *edges) deleteNodes(ctx context.Context, request *v1alpha1.NodeRequest) error {
	live, stale, err := e.nodesOf(ctx, planner.ProviderID(request))
	if err != nil || live == nil {
		return errors.Join(err, e.releaseClaims(ctx, request.Status.NodeName))
	}
	for _, node := range append(stale, live) {
		if err := e.deleteNode(ctx, node); err != nil {
			return err
		}
	}
	return nil
}

func (e *edges) deleteNode(ctx context.Context, node *corev1.Node) error {
	// First, since nothing would come back to the claims once the Node is gone.
	if err := e.releaseClaims(ctx, node.Name); err != nil {
		return err
	}
	return client.IgnoreNotFound(e.client.Delete(ctx, node, client.Preconditions{UID: &node.UID}))
}

// releaseClaims lets the scheduler choose again for the claims that wait for a volume on the node.
// A provisioner would do so itself, but the usual cause of the wait is that there is none.
func (e *edges) releaseClaims(ctx context.Context, node string) error {
	var claims corev1.PersistentVolumeClaimList
	if err := e.client.List(ctx, &claims, client.MatchingFields{indexSelectedNode: node}); err != nil {
		return err
	}
	for i := range claims.Items {
		claim, err := edit(ctx, e.client, &claims.Items[i], func(claim *corev1.PersistentVolumeClaim) { delete(claim.Annotations, volumehelper.AnnSelectedNode) })
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("release claim %s/%s from node %s: %w", claim.Namespace, claim.Name, node, err)
		}
		e.event(claim, corev1.EventTypeWarning, "NodeRemoved", "Release", fmt.Sprintf("node %s was removed before a volume was made there, so the scheduler will choose again; check that the claim's provisioner runs", node))
	}
	return nil
}
