package provisioner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
)

// provision stores changed backoffs and rollouts before it launches, so that a crash in between cannot lose a failed launch.
// It returns the groups whose status it has not written. reserveErr is nil only if the plan's reservations are stored, or are off.
func (c *Controller) provision(ctx context.Context, cluster *plan.Snapshot, planned *plan.Plan, statusErrs map[string]error) (unwritten []plan.GroupSummary, reserveErr, err error) {
	changed, unwritten := splitByUrgency(planned.Groups)
	err = c.writeGroupStatuses(ctx, planned, changed, statusErrs)
	if slices.ContainsFunc(planned.Launch, func(launch plan.Launch) bool { return !launch.Paused }) {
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
