package nodegroup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
)

// MinProtectionTime is how long scale-in protection stays on after a decrease.
// It is shorter than inventory.RefreshInterval, so that the next regular reconcile can remove the protection.
const MinProtectionTime = 20 * time.Second

// fixTargetSize lowers the target size after a failed scale-up, or the cloud would later launch machines that no request wants.
//
// If a machine starts just as the target size is lowered, the cloud terminates a machine of its own choice. So the existing
// machines get scale-in protection until the target size covers them all again. status.protectedMachines records
// which ones Podtide protected, so that it never removes protection that someone else set.
func (c *Controller) fixTargetSize(ctx context.Context, s *groupState) error {
	decreaser, ok := s.provider.(cloud.SizeDecreaser)
	if !ok {
		return nil
	}
	var err error
	switch target := s.TargetSize; {
	case target != nil && target.Failure != nil && target.Desired > max(len(s.Machines), int(s.MinSize)) && s.Upgrading == "" && c.otherAutoscaler(ctx, s) == "":
		err = c.decreaseTargetSize(ctx, s, decreaser)
	case len(s.group.Status.ProtectedMachines) > 0 && (target == nil || target.Desired >= len(s.Machines)) && !c.recentlyDecreased(s.group):
		err = c.removeProtection(ctx, s, decreaser)
	}
	if errors.Is(err, cloud.ErrConflict) {
		return nil
	}
	return err
}

// recentlyDecreased is true while a machine that started during the decrease may still be missing from the listing.
func (c *Controller) recentlyDecreased(group *v1alpha1.NodeGroup) bool {
	// A new leader cannot know when the previous one decreased the size, so it counts from now.
	stored, _ := c.decreasedAt.LoadOrStore(group.Name, c.Now())
	at, _ := stored.(time.Time)
	return c.Now().Sub(at) < MinProtectionTime
}

func (c *Controller) decreaseTargetSize(ctx context.Context, s *groupState, decreaser cloud.SizeDecreaser) error {
	var unprotected []string
	for _, machine := range s.Machines {
		if !machine.Protected {
			unprotected = append(unprotected, machine.ProviderID)
		}
	}
	// The cached status may still list machines that the stored one does not. The write below would then be skipped.
	if err := c.reloadGroup(ctx, s.group); err != nil {
		return err
	}
	if err := c.updateStatus(ctx, s.group, func(group *v1alpha1.NodeGroup) {
		group.Status.ProtectedMachines = slices.Compact(slices.Sorted(slices.Values(slices.Concat(group.Status.ProtectedMachines, unprotected))))
	}); err != nil {
		return err
	}
	err := decreaser.SetScaleInProtection(ctx, s.group, unprotected, true)
	if err == nil {
		err = decreaser.DecreaseTargetSize(ctx, s.group, *s.TargetSize)
		// Record the time even after an error, because the call may still have taken effect.
		c.decreasedAt.Store(s.group.Name, c.Now())
	}
	c.Inventory.RecordWrite(s.group, err, c.Now())
	if err == nil {
		c.Recorder.Event(s.group, corev1.EventTypeNormal, "Withdrawn", "Lower count",
			fmt.Sprintf("decreased the target size, because the cloud failed to start machines: %v", s.TargetSize.Failure))
	}
	return err
}

func (c *Controller) removeProtection(ctx context.Context, s *groupState, decreaser cloud.SizeDecreaser) error {
	if err := c.reloadGroup(ctx, s.group); err != nil {
		return err
	}
	var ours []string
	for _, machine := range s.Machines {
		if _, recorded := slices.BinarySearch(s.group.Status.ProtectedMachines, machine.ProviderID); recorded && machine.Protected {
			ours = append(ours, machine.ProviderID)
		}
	}
	if len(ours) > 0 {
		// The status is cleared only once a later inventory shows that the protection is off.
		err := decreaser.SetScaleInProtection(ctx, s.group, ours, false)
		c.Inventory.RecordWrite(s.group, err, c.Now())
		return err
	}
	_, err := objects.PatchGroupStatus(ctx, c.Client, s.group, func(group *v1alpha1.NodeGroup) { group.Status.ProtectedMachines = nil })
	return err
}
