package nodegroup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
)

func awaitsMachine(request *v1alpha1.NodeRequest) bool {
	launched := meta.FindStatusCondition(request.Status.Conditions, objects.ConditionLaunched)
	return launched != nil && launched.Reason == objects.ReasonAwaitingMachine &&
		nodestate.ProviderID(request) == "" && request.Status.Failure == nil && request.DeletionTimestamp == nil
}

// waitingRequests returns the requests that wait for the target size to bring them a machine, oldest first.
func (s *groupState) waitingRequests() (waiting []*v1alpha1.NodeRequest) {
	for i := range s.requests {
		if awaitsMachine(&s.requests[i]) {
			waiting = append(waiting, &s.requests[i])
		}
	}
	slices.SortStableFunc(waiting, func(a, b *v1alpha1.NodeRequest) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return waiting
}

// increaseSize gets machines for the waiting requests of a group that has no idempotent launch call. It keeps no state.
// If the target size is 5, the cloud lists 3 machines and 3 requests wait, then 2 machines are on their way and it asks
// for 1 more. So a crash or a retry never adds a machine twice.
func (c *Controller) increaseSize(ctx context.Context, s *groupState, waiting []*v1alpha1.NodeRequest) error {
	target := s.TargetSize
	increaser, ok := s.provider.(cloud.SizeIncreaser)
	if target == nil || !ok {
		return nil
	}
	waiting, err := c.bindNewMachines(ctx, s, waiting)
	if err != nil || len(waiting) == 0 {
		return err
	}
	if target.Failure != nil && !target.FailedAt.Before(waiting[0].CreationTimestamp.Time) {
		affected := slices.DeleteFunc(waiting, func(r *v1alpha1.NodeRequest) bool { return r.CreationTimestamp.After(target.FailedAt) })
		return c.failRequests(ctx, s.group, affected, target.Failure)
	}
	upcoming := max(target.Desired-len(s.Machines), 0)
	uncovered := waiting[min(len(waiting), upcoming):]
	switch {
	case len(uncovered) == 0:
		return nil
	case target.Busy && s.Upgrading != "":
		return c.failRequests(ctx, s.group, uncovered, fmt.Errorf("%w until the upgrade ends: %s", cloud.ErrNoCapacity, s.Upgrading))
	case target.Busy:
		return nil
	}
	zone := uncovered[0].Spec.Zone
	batch := slices.DeleteFunc(uncovered, func(r *v1alpha1.NodeRequest) bool { return r.Spec.Zone != zone && len(s.PicksZoneFrom) == 0 })
	err = increaser.IncreaseSize(ctx, s.group, *target, len(batch), zone)
	c.Inventory.RecordWrite(s.group, err, c.Now())
	switch {
	case errors.Is(err, cloud.ErrConflict):
		return nil
	case cloud.IsRefusal(err):
		return c.failRequests(ctx, s.group, batch, err)
	}
	return err
}

// bindNewMachines binds unbound machines to waiting requests, and returns the requests that still wait.
func (c *Controller) bindNewMachines(ctx context.Context, s *groupState, waiting []*v1alpha1.NodeRequest) ([]*v1alpha1.NodeRequest, error) {
	matches, left := s.matchMachines(waiting)
	// Record zone misses before binding, so that a crash in between cannot lose one.
	if err := c.recordZoneMisses(ctx, s, matches, waiting); err != nil {
		return nil, err
	}
	for _, m := range matches {
		if _, err := objects.BindMachine(ctx, c.Client, m.request, m.machine); err != nil {
			return nil, err
		}
	}
	return left, nil
}
