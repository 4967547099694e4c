package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/offering"
)

// ScaleSets scales virtual machine scale sets.
type ScaleSets struct{ *Cloud }

// ScaleSets returns the provider of azureScaleSet groups.
func (c *Cloud) ScaleSets() ScaleSets { return ScaleSets{c} }

type scaleSet struct {
	*subscription
	*operations
	resourceGroup, name string
}

func (p ScaleSets) find(group *v1alpha1.NodeGroup) (*scaleSet, error) {
	named := group.Spec.Provider.AzureScaleSet
	s, resourceGroup, err := p.open(named.Azure)
	if err != nil {
		return nil, err
	}
	return &scaleSet{s, p.operationsOn(s.id, resourceGroup, named.Name), resourceGroup, named.Name}, nil
}

func (s *scaleSet) read(ctx context.Context) (set armcompute.VirtualMachineScaleSet, err error) {
	reply, err := s.sets.Get(ctx, s.resourceGroup, s.name, nil)
	switch set = reply.VirtualMachineScaleSet; {
	case err != nil:
		return set, explain(readSet, err)
	case set.Properties == nil || set.SKU == nil || set.SKU.Capacity == nil || value(set.Properties.OrchestrationMode) == armcompute.OrchestrationModeFlexible:
		return set, fmt.Errorf("scale set %s does not have uniform orchestration, which is all that Podtide can scale", s.name)
	}
	return set, nil
}

func (s *scaleSet) eachVM(ctx context.Context, read func(vm *armcompute.VirtualMachineScaleSetVM, state string)) error {
	return each(ctx, readVMs, s.vms.NewListPager(s.resourceGroup, s.name, nil), func(page armcompute.VirtualMachineScaleSetVMsClientListResponse) {
		for _, vm := range page.Value {
			read(vm, strings.ToLower(value(value(vm.Properties).ProvisioningState)))
		}
	})
}

// Discover implements cloud.Discoverer. The tags min and max give a set's sizes, as they do for Cluster Autoscaler.
func (p ScaleSets) Discover(ctx context.Context, pattern *v1alpha1.NodeGroup) (found []cloud.Found, err error) {
	search := pattern.Spec.Provider.AzureScaleSet
	s, resourceGroup, err := p.open(search.Azure)
	if err != nil {
		return nil, err
	}
	err = each(ctx, readSet, s.sets.NewListPager(resourceGroup, nil), func(page armcompute.VirtualMachineScaleSetsClientListResponse) {
		for _, set := range page.Value {
			if tags := plain(set.Tags); cloud.HasTags(tags, search.Tags) {
				found = append(found, cloud.Found{Name: value(set.Name), MinSize: sizeTag(tags["min"]), MaxSize: sizeTag(tags["max"])})
			}
		}
	})
	return found, err
}

func sizeTag(text string) int32 {
	size, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil {
		return -1
	}
	return int32(size)
}

// Survey implements cloud.Provider.
func (p ScaleSets) Survey(ctx context.Context, group *v1alpha1.NodeGroup) (*cloud.Survey, error) {
	s, err := p.find(group)
	if err != nil {
		return nil, err
	}
	survey := &cloud.Survey{Name: s.name, Count: s.count(ctx)}
	set, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	count, profile := survey.Count, value(set.Properties.VirtualMachineProfile)
	count.Desired, count.Version, count.Busy = int(*set.SKU.Capacity), value(set.Etag), count.Busy || isBusy(set.Properties.ProvisioningState)
	if value(set.Properties.Overprovision) {
		return nil, fmt.Errorf("scale set %s overprovisions, so Azure would delete nodes with no drain; run az vmss update --set overprovision=false", s.name)
	}
	m := &model{
		location: value(set.Location), size: value(set.SKU.Name), zones: set.Zones, Template: templateOf(set.Tags),
		spot:    value(profile.Priority) == armcompute.VirtualMachinePriorityTypesSpot,
		diskGiB: value(value(value(profile.StorageProfile).OSDisk).DiskSizeGB),
	}
	if pool := cmp.Or(value(set.Tags["aks-managed-poolName"]), value(set.Tags["poolName"])); pool != "" {
		m.joinPool(pool)
		m.Warnings = append(m.Warnings, fmt.Sprintf("%s belongs to the AKS pool %s, whose upgrades do not show on the scale set; use azureAgentPool", s.name, pool))
	}
	if err := s.offer(ctx, group, m, survey); err != nil {
		return nil, err
	}
	if count.Desired > 0 {
		m.leaveZoneToAzure(survey)
	}
	if err := s.eachVM(ctx, func(vm *armcompute.VirtualMachineScaleSetVM, state string) {
		if state == "deleting" {
			count.Busy = true
			return
		}
		survey.Machines = append(survey.Machines, cloud.Machine{Key: m.key(vm.Zones), ProviderID: providerID(vm.ID), Broken: state == "failed"})
	}); err != nil {
		return nil, err
	}
	survey.Upgrading, err = s.upgrading(ctx, value(set.Properties.UpgradePolicy))
	return survey, err
}

func (s *scaleSet) upgrading(ctx context.Context, upgrades armcompute.UpgradePolicy) (string, error) {
	if value(upgrades.Mode) != armcompute.UpgradeModeRolling && !value(value(upgrades.AutomaticOSUpgradePolicy).EnableAutomaticOSUpgrade) {
		return "", nil
	}
	latest, err := s.upgrades.GetLatest(ctx, s.resourceGroup, s.name, nil)
	if err = explain(readUpgrade, err); err != nil && !errors.Is(err, errNotFound) {
		return "", err
	}
	if value(value(value(latest.Properties).RunningStatus).Code) == armcompute.RollingUpgradeStatusCodeRollingForward {
		return "a rolling upgrade is under way", nil
	}
	return "", nil
}

// Launch implements cloud.Provider.
func (ScaleSets) Launch(context.Context, *v1alpha1.NodeGroup, *v1alpha1.NodeRequest) (cloud.Machine, error) {
	return cloud.Machine{}, cloud.ErrByCount
}

// Grow implements cloud.Grower. A capacity written too low would delete VMs, so it is read again, and written only if still the same.
func (p ScaleSets) Grow(ctx context.Context, group *v1alpha1.NodeGroup, seen cloud.Count, by int, zone string) error {
	s, err := p.find(group)
	if err != nil {
		return err
	}
	set, err := s.read(ctx)
	if err != nil {
		return err
	}
	if int(*set.SKU.Capacity) != seen.Desired || value(set.Etag) != seen.Version || isBusy(set.Properties.ProvisioningState) {
		return cloud.ErrChanged
	}
	ctx, target := onlyOnce(ctx), new(int64(seen.Desired+by))
	if set.Etag != nil {
		ctx = policy.WithHTTPHeader(ctx, http.Header{"If-Match": {*set.Etag}})
	}
	// The reference leaves it open whether scaleOut's capacity is the new total or the number to add. Only in an empty set are they the same.
	if len(set.Zones) > 1 && zone != "" && seen.Desired == 0 {
		input := armcompute.VMScaleSetScaleOutInput{Capacity: target, Properties: &armcompute.VMScaleSetScaleOutInputProperties{Zone: new(zone[strings.LastIndex(zone, "-")+1:])}}
		return s.grow(scaleOutSet, func() (step, error) { return follow(s.sets.BeginScaleOut(ctx, s.resourceGroup, s.name, input, nil)) })
	}
	update := armcompute.VirtualMachineScaleSetUpdate{SKU: &armcompute.SKU{Name: set.SKU.Name, Tier: set.SKU.Tier, Capacity: target}}
	return s.grow(writeSet, func() (step, error) { return follow(s.sets.BeginUpdate(ctx, s.resourceGroup, s.name, update, nil)) })
}

// Terminate implements cloud.Provider.
func (p ScaleSets) Terminate(ctx context.Context, group *v1alpha1.NodeGroup, id string) (bool, error) {
	return p.TerminateBatch(ctx, group, id, noOthers)
}

// TerminateBatch implements cloud.BatchTerminator.
func (p ScaleSets) TerminateBatch(ctx context.Context, group *v1alpha1.NodeGroup, id string, drained cloud.Drained) (bool, error) {
	s, err := p.find(group)
	if err != nil {
		return false, err
	}
	id = offering.MachineID(id)
	prefix := fmt.Sprintf("/subscriptions/%s/resourceGroups/%s/providers/Microsoft.Compute/virtualMachineScaleSets/%s/virtualMachines/", s.id, s.resourceGroup, s.name)
	if !strings.HasPrefix(id, providerID(&prefix)) {
		return false, fmt.Errorf("%s is %w", id, cloud.ErrNotOurs)
	}
	list := func() (members, error) {
		current := members{byID: map[string]member{}}
		return current, s.eachVM(ctx, func(vm *armcompute.VirtualMachineScaleSetVM, state string) {
			current.byID[providerID(vm.ID)] = member{handle: value(vm.InstanceID), deleting: state == "deleting"}
		})
	}
	return s.terminate(ctx, id, drained, deleteVMs, list, func(handles []*string) (step, error) {
		return follow(s.sets.BeginDeleteInstances(onlyOnce(ctx), s.resourceGroup, s.name, armcompute.VirtualMachineScaleSetVMInstanceRequiredIDs{InstanceIDs: handles}, nil))
	})
}
