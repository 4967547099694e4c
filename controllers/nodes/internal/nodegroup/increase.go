package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/planner"
)

// reasonAwaitingMachine marks a request whose group grows by count, so that the group's census serves it.
const reasonAwaitingMachine = "AwaitingMachine"

func awaitsMachine(request *v1alpha1.NodeRequest) bool {
	launched := meta.FindStatusCondition(request.Status.Conditions, conditionLaunched)
	return launched != nil && launched.Reason == reasonAwaitingMachine &&
		planner.ProviderID(request) == "" && request.Status.Failure == nil && request.DeletionTimestamp == nil
}

// fill serves the requests of a group that has no idempotent launch. It remembers nothing: whatever part of the cloud's
// count no request stands for is on its way, and only the rest is asked for. So no crash or retry can add a machine twice.
func (g *groups) fill(ctx context.Context, c *census) error {
	var waiting []*v1alpha1.NodeRequest
	for i := range c.requests {
		if awaitsMachine(&c.requests[i]) {
			waiting = append(waiting, &c.requests[i])
		}
	}
	grower, grows := c.provider.(cloud.SizeIncreaser)
	if len(waiting) == 0 || c.TargetSize == nil || !grows {
		return nil
	}
	slices.SortStableFunc(waiting, func(a, b *v1alpha1.NodeRequest) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	waiting, err := g.claim(ctx, c, waiting)
	if err != nil || len(waiting) == 0 {
		return err
	}
	count := c.TargetSize
	if count.Failure != nil && !count.FailedAt.Before(waiting[0].CreationTimestamp.Time) {
		affected := slices.DeleteFunc(waiting, func(r *v1alpha1.NodeRequest) bool { return r.CreationTimestamp.After(count.FailedAt) })
		return g.giveUp(ctx, c.group, affected, count.Failure)
	}
	uncovered := waiting[min(len(waiting), max(count.Desired-len(c.Machines), 0)):]
	switch {
	case len(uncovered) == 0:
		return nil
	case count.Busy && c.Upgrading != "":
		return g.giveUp(ctx, c.group, uncovered, fmt.Errorf("%w until the upgrade ends: %s", cloud.ErrNoCapacity, c.Upgrading))
	case count.Busy:
		return nil
	}
	zone := uncovered[0].Spec.Zone
	batch := slices.DeleteFunc(uncovered, func(r *v1alpha1.NodeRequest) bool { return r.Spec.Zone != zone && len(c.PicksZoneFrom) == 0 })
	err = g.noteWrite(c.group, grower.IncreaseSize(ctx, c.group, *count, len(batch), zone))
	switch {
	case errors.Is(err, cloud.ErrConflict):
		return nil
	case cloud.IsRefusal(err):
		return g.giveUp(ctx, c.group, batch, err)
	}
	return err
}

// claim gives new machines to waiting requests, and returns the requests that still wait.
func (g *groups) claim(ctx context.Context, c *census, waiting []*v1alpha1.NodeRequest) ([]*v1alpha1.NodeRequest, error) {
	matches, left := c.matches(waiting)
	// First, so that no crash lets a miss go uncounted.
	if err := g.recordZones(ctx, c, matches, waiting); err != nil {
		return nil, err
	}
	for _, m := range matches {
		if _, err := g.bind(ctx, m.request, m.machine); err != nil {
			return nil, err
		}
	}
	return left, nil
}

// bind records a request's machine in its metadata, which a backup keeps even if it drops the status.
func (e *edges) bind(ctx context.Context, request *v1alpha1.NodeRequest, machine cloud.Machine) (*v1alpha1.NodeRequest, error) {
	return edit(ctx, e.client, request, func(r *v1alpha1.NodeRequest) {
		metav1.SetMetaDataAnnotation(&r.ObjectMeta, v1alpha1.AnnotationProviderID, machine.ProviderID)
		if machine.Zone != "" && machine.Zone != r.Spec.Zone {
			metav1.SetMetaDataAnnotation(&r.ObjectMeta, v1alpha1.AnnotationLaunchedIn, machine.Zone)
		}
	})
}

func (e *edges) giveUp(ctx context.Context, group *v1alpha1.NodeGroup, requests []*v1alpha1.NodeRequest, cause error) error {
	return each(requests, func(request *v1alpha1.NodeRequest) error {
		return e.failRequest(ctx, group, request, failureReason(cause), cause.Error(), setAsideAfterRefusal)
	})
}

// failRequest fails a request from outside its own controller, which then ends whatever machine it has.
func (e *edges) failRequest(ctx context.Context, group *v1alpha1.NodeGroup, request *v1alpha1.NodeRequest, reason, message string, setAside time.Duration) error {
	l := &life{edges: e, request: request.DeepCopy(), group: group}
	l.fail(reason, message, setAside)
	return client.IgnoreNotFound(l.storeStatus(ctx, &request.Status))
}

func failureReason(err error) string {
	switch {
	case errors.Is(err, cloud.ErrNoCapacity):
		return v1alpha1.FailureNoCapacity
	case errors.Is(err, cloud.ErrQuota):
		return v1alpha1.FailureQuota
	}
	return v1alpha1.FailureLaunch
}
