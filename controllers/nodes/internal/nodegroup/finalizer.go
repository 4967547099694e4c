package nodegroup

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/inventory"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/drain"
)

// terminatesOnDeletion reports whether the group needs a finalizer. The others have none, so they can be deleted while Podtide is down.
func terminatesOnDeletion(group *v1alpha1.NodeGroup) bool {
	return group.Spec.DeletionPolicy == v1alpha1.DeletionPolicyDelete && !group.Spec.Provider.IsAutoDiscovery()
}

func (c *Controller) setFinalizer(ctx context.Context, group *v1alpha1.NodeGroup, present bool) (*v1alpha1.NodeGroup, error) {
	return objects.Patch(ctx, c.Client, group, func(group *v1alpha1.NodeGroup) {
		if present {
			controllerutil.AddFinalizer(group, v1alpha1.Finalizer)
		} else {
			controllerutil.RemoveFinalizer(group, v1alpha1.Finalizer)
		}
	})
}

// finalize removes a deleted group's machines if its deletionPolicy is Delete, unless Podtide is being uninstalled.
func (c *Controller) finalize(ctx context.Context, group *v1alpha1.NodeGroup) (ctrl.Result, error) {
	uninstalling, err := objects.Uninstalling(ctx, c.Live)
	if err != nil {
		return ctrl.Result{}, err
	}
	if terminatesOnDeletion(group) && !uninstalling {
		if c.paused(group) {
			return ctrl.Result{RequeueAfter: inventory.RefreshInterval}, nil
		}
		if done, err := c.deleteRequests(ctx, group); err != nil || !done {
			return ctrl.Result{RequeueAfter: drain.PollInterval}, err
		}
	}
	_, err = c.setFinalizer(ctx, group, false)
	return ctrl.Result{}, client.IgnoreNotFound(err)
}

// deleteRequests is done once the group has neither requests nor machines.
func (c *Controller) deleteRequests(ctx context.Context, group *v1alpha1.NodeGroup) (done bool, err error) {
	s, err := c.readState(ctx, group)
	if err != nil {
		return false, err
	}
	// A machine is terminated only through its NodeRequest, so adopt the orphans first.
	if err := c.syncRequests(ctx, s); err != nil {
		return false, err
	}
	err = objects.ForEach(s.requests, func(request v1alpha1.NodeRequest) error {
		if request.DeletionTimestamp != nil {
			return nil
		}
		return c.Client.Delete(ctx, &request, client.Preconditions{UID: &request.UID})
	})
	return len(s.requests)+len(s.Machines) == 0, err
}
