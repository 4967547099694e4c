package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
)

// protectionLasts is under censusPoll, so that the next regular census may lift the protection.
const protectionLasts = 20 * time.Second

// withdraw takes back the part of a group's count that the cloud failed to deliver and that no request waits for, or the cloud
// would deliver it later. If a machine arrives just as the count is lowered, the cloud ends one of its own choosing. So all the
// others are protected until the count and the machines agree again, and the status says whose protection is Podtide's to lift.
func (g *groups) withdraw(ctx context.Context, c *census) error {
	withdrawer, withdraws := c.provider.(cloud.SizeDecreaser)
	if !withdraws {
		return nil
	}
	var err error
	switch count := c.TargetSize; {
	case count != nil && count.Failure != nil && count.Desired > max(len(c.Machines), int(c.MinSize)) && c.Upgrading == "" && g.rival(ctx, c) == "":
		err = g.lowerCount(ctx, c, withdrawer)
	case len(c.group.Status.ProtectedMachines) > 0 && (count == nil || count.Desired >= len(c.Machines)) && !g.justLowered(c):
		err = g.liftProtection(ctx, c, withdrawer)
	}
	if errors.Is(err, cloud.ErrConflict) {
		return nil
	}
	return err
}

// justLowered holds while a machine that raced the write may be missing from the listing. A retry or a recheck comes that soon.
func (g *groups) justLowered(c *census) bool {
	// A new leader can't know when the last one wrote, so it waits the whole time.
	stored, _ := g.loweredAt.LoadOrStore(c.group.Name, g.now())
	at, _ := stored.(time.Time)
	return g.now().Sub(at) < protectionLasts
}

func (g *groups) lowerCount(ctx context.Context, c *census, withdrawer cloud.SizeDecreaser) error {
	var exposed []string
	for _, machine := range c.Machines {
		if !machine.Protected {
			exposed = append(exposed, machine.ProviderID)
		}
	}
	// A cached status may seem to hold a record that has since been removed.
	if err := g.refresh(ctx, c.group); err != nil {
		return err
	}
	if err := g.updateStatus(ctx, c.group, func(group *v1alpha1.NodeGroup) {
		group.Status.ProtectedMachines = slices.Compact(slices.Sorted(slices.Values(slices.Concat(group.Status.ProtectedMachines, exposed))))
	}); err != nil {
		return err
	}
	err := withdrawer.SetScaleInProtection(ctx, c.group, exposed, true)
	if err == nil {
		err = withdrawer.DecreaseTargetSize(ctx, c.group, *c.TargetSize)
		// A write that failed may have landed all the same.
		g.loweredAt.Store(c.group.Name, g.now())
	}
	if g.noteWrite(c.group, err) == nil {
		g.event(c.group, corev1.EventTypeNormal, "Withdrawn", "Lower count", fmt.Sprintf("no longer asks the cloud for the machines that it failed to start: %v", c.TargetSize.Failure))
	}
	return err
}

func (g *groups) liftProtection(ctx context.Context, c *census, withdrawer cloud.SizeDecreaser) error {
	if err := g.refresh(ctx, c.group); err != nil {
		return err
	}
	var ours []string
	for _, machine := range c.Machines {
		if _, recorded := slices.BinarySearch(c.group.Status.ProtectedMachines, machine.ProviderID); recorded && machine.Protected {
			ours = append(ours, machine.ProviderID)
		}
	}
	if len(ours) > 0 {
		// The record goes only once a census has seen the protection gone.
		return g.noteWrite(c.group, withdrawer.SetScaleInProtection(ctx, c.group, ours, false))
	}
	_, err := g.editStatus(ctx, c.group, func(group *v1alpha1.NodeGroup) { group.Status.ProtectedMachines = nil })
	return err
}
