package provisioner

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// launch creates the plan's NodeRequests. It skips paused groups, and groups whose status could not be written.
func (c *Controller) launch(ctx context.Context, cluster *plan.Snapshot, launches []plan.Launch, statusErrs map[string]error) error {
	due := slices.DeleteFunc(slices.Clone(launches), func(launch plan.Launch) bool { return launch.Paused || statusErrs[launch.Group] != nil })
	if len(due) == 0 {
		return nil
	}
	if err := c.checkRequestsAreCurrent(ctx, cluster); err != nil {
		return err
	}
	pods := map[string]*corev1.Pod{}
	for _, pod := range cluster.Pods {
		if pod.Spec.NodeName == "" {
			pods[pod.Namespace+"/"+pod.Name] = pod
		}
	}
	return objects.ForEach(due, func(launch plan.Launch) error {
		request := objects.NewRequest(launch)
		if at := slices.IndexFunc(cluster.Groups, func(g plan.Group) bool { return g.Name == launch.Group }); at >= 0 {
			offered, _ := offering.Find(cluster.Groups[at].Offerings, offering.KeyOf(request))
			request.Spec.Labels, request.Spec.Taints = maps.Clone(offered.Labels), slices.Clone(offered.Taints)
		}
		switch err := c.Client.Create(ctx, request); {
		case apierrors.IsAlreadyExists(err):
			// Another leader made the same launch. Its request triggers a new plan.
			return nil
		case err != nil:
			return fmt.Errorf("request a machine of group %s: %w", launch.Group, err)
		}
		c.reportLaunch(ctx, request, launch, pods)
		return nil
	})
}

// checkRequestsAreCurrent fails if the API server has a NodeRequest that the snapshot lacks.
// A plan from such a snapshot would launch the same machines again.
func (c *Controller) checkRequestsAreCurrent(ctx context.Context, cluster *plan.Snapshot) error {
	known := sets.New[types.UID]()
	for i := range cluster.Requests {
		known.Insert(cluster.Requests[i].UID)
	}
	var stored metav1.PartialObjectMetadataList
	stored.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("NodeRequestList"))
	if err := c.Live.List(ctx, &stored); err != nil {
		return fmt.Errorf("list NodeRequests: %w", err)
	}
	for i := range stored.Items {
		if !known.Has(stored.Items[i].UID) {
			return objects.ErrStaleCache
		}
	}
	return nil
}
