package objects

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
	"github.com/podtide/podtide/internal/autoscaling/offering"
)

// +kubebuilder:rbac:groups="",resources=nodes,verbs=get
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=patch

// NodesOfMachine returns the machine's current Node, or nil, and any stale Nodes from before it registered under a new name.
func NodesOfMachine(ctx context.Context, c client.Reader, providerID string) (current *corev1.Node, stale []*corev1.Node, err error) {
	var list corev1.NodeList
	if err := c.List(ctx, &list, client.MatchingFields{IndexProviderID: offering.NormalizeProviderID(providerID)}); err != nil {
		return nil, nil, err
	}
	nodes := make([]*corev1.Node, len(list.Items))
	for i := range list.Items {
		nodes[i] = &list.Items[i]
	}
	current, stale = nodestate.LiveNode(nodes)
	return current, stale, nil
}

// NodeOfRequest returns the request's Node, or nil. A machine with no Node is terminated without a drain. So if the request
// names a Node that the cache lacks, the API server must confirm that it is gone.
func NodeOfRequest(ctx context.Context, cached, live client.Reader, request *v1alpha1.NodeRequest) (*corev1.Node, error) {
	node, _, err := NodesOfMachine(ctx, cached, nodestate.ProviderID(request))
	if err != nil || node != nil || request.Status.NodeName == "" {
		return node, err
	}
	var stored corev1.Node
	err = live.Get(ctx, client.ObjectKey{Name: request.Status.NodeName}, &stored)
	if err == nil && offering.NormalizeProviderID(stored.Spec.ProviderID) == nodestate.ProviderID(request) {
		return nil, ErrStaleCache
	}
	return nil, client.IgnoreNotFound(err)
}

// DeleteNodes deletes every Node of the request's machine, which must have stopped running.
func DeleteNodes(ctx context.Context, c client.Client, recorder Recorder, request *v1alpha1.NodeRequest) error {
	current, stale, err := NodesOfMachine(ctx, c, nodestate.ProviderID(request))
	if err != nil || current == nil {
		return errors.Join(err, releaseClaims(ctx, c, recorder, request.Status.NodeName))
	}
	for _, node := range append(stale, current) {
		if err := DeleteNode(ctx, c, recorder, node); err != nil {
			return err
		}
	}
	return nil
}

// DeleteNode deletes a Node, and releases the PersistentVolumeClaims that wait for a volume on it.
func DeleteNode(ctx context.Context, c client.Client, recorder Recorder, node *corev1.Node) error {
	// Release the claims first: once the Node is gone, nothing would retry a failure here.
	if err := releaseClaims(ctx, c, recorder, node.Name); err != nil {
		return err
	}
	return client.IgnoreNotFound(c.Delete(ctx, node, client.Preconditions{UID: &node.UID}))
}

// releaseClaims removes the selected-node annotation from unbound claims, so that the scheduler picks another node.
// A volume provisioner would do this itself, but such a claim is usually stuck because its provisioner is not running.
func releaseClaims(ctx context.Context, c client.Client, recorder Recorder, node string) error {
	var claims corev1.PersistentVolumeClaimList
	if err := c.List(ctx, &claims, client.MatchingFields{indexSelectedNode: node}); err != nil {
		return err
	}
	for i := range claims.Items {
		claim, err := Patch(ctx, c, &claims.Items[i], func(claim *corev1.PersistentVolumeClaim) { delete(claim.Annotations, volumehelper.AnnSelectedNode) })
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("release claim %s/%s from node %s: %w", claim.Namespace, claim.Name, node, err)
		}
		recorder.Event(claim, corev1.EventTypeWarning, "NodeRemoved", "Release",
			fmt.Sprintf("node %s was removed before a volume was provisioned there, so the scheduler will choose again; check that the claim's provisioner runs", node))
	}
	return nil
}
