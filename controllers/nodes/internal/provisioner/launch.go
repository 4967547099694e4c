package provisioner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// requestNames returns the names of the NodeRequests that the launches would create.
func requestNames(launches []plan.Launch) sets.Set[string] {
	names := sets.New[string]()
	for _, launch := range launches {
		if !launch.Paused {
			names.Insert(launch.Name)
		}
	}
	return names
}

// provision stores changed backoffs and rollouts before it launches, so that a crash in between cannot lose a failed launch.
// It returns the groups whose status it has not written. reserveErr says that the plan is stale, or that storing its reservations failed.
func (c *Controller) provision(ctx context.Context, cluster *plan.Snapshot, planned *plan.Plan, requests sets.Set[string], statusErrs map[string]error) (unwritten []plan.GroupSummary, reserveErr, err error) {
	changed, unwritten := splitByUrgency(planned.Groups)
	err = c.writeGroupStatuses(ctx, planned, changed, statusErrs)
	if requests.Len() > 0 {
		// A plan that lacks a NodeRequest would launch the same machine again, and might reserve the first for other pods.
		if staleErr := checkCurrent(ctx, c.Live, "NodeRequestList", cluster.Requests, sameObject); staleErr != nil {
			return unwritten, staleErr, err
		}
	}
	reserveErr = c.Reservations.write(ctx, planned.Reservations, c.Now())
	return unwritten, reserveErr, cmp.Or(err, c.launch(ctx, cluster, planned.Launch, statusErrs))
}

// launch creates the plan's NodeRequests. It skips paused groups, and groups whose status could not be written.
func (c *Controller) launch(ctx context.Context, cluster *plan.Snapshot, launches []plan.Launch, statusErrs map[string]error) error {
	due := slices.DeleteFunc(slices.Clone(launches), func(launch plan.Launch) bool { return launch.Paused || statusErrs[launch.Group] != nil })
	if len(due) == 0 {
		return nil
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
			request.Spec.Taints = slices.Clone(offered.Taints)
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
