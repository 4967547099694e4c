package offering

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/podtide/podtide/api/v1alpha1"
)

// MachineID spells a provider id so that two ids of one machine are equal. Azure's come in any letter case.
func MachineID(providerID string) string {
	if strings.HasPrefix(providerID, "azure://") {
		return strings.ToLower(providerID)
	}
	return providerID
}

// Adjust narrows a cloud's offerings to the group's zones, and lets the group's machines override what the cloud reports.
func Adjust(group *v1alpha1.NodeGroup, offered []Offering) []Offering {
	declared := map[string][]v1alpha1.MachineType{}
	for _, machine := range group.Spec.Machines {
		declared[string(machine.Type)] = append(declared[string(machine.Type)], machine)
	}
	var adjusted []Offering
	for _, o := range offered {
		if len(group.Spec.Zones) > 0 && !slices.Contains(group.Spec.Zones, v1alpha1.LabelValue(o.Zone)) {
			continue
		}
		if machines := declared[o.Machine]; len(machines) > 0 {
			// A machine has one shape however it is bought, but not one price.
			machine := machines[0]
			for _, m := range machines {
				if cmp.Or(m.CapacityType, v1alpha1.CapacityOnDemand) == o.CapacityType {
					machine, o.PricePerHour, o.PriceEstimated = m, m.PricePerHour.Amount(), false
				}
			}
			o.Arch, o.Allocatable = cmp.Or(machine.Arch, o.Arch), maps.Clone(o.Allocatable)
			maps.Copy(o.Allocatable, machine.Allocatable)
		}
		adjusted = append(adjusted, o)
	}
	return adjusted
}

// mostPublished keeps a group's status to about 100 KiB.
const mostPublished = 150

// Publish puts offerings in the form that a group's status holds. Of too many it keeps the types
// in use, then the cheapest of each shape, then the second cheapest, and so on.
func Publish(offerings []Offering, inUse func(machine string) bool) (offered []v1alpha1.OfferedMachine, omitted int32) {
	offerings = slices.SortedStableFunc(slices.Values(offerings), func(a, b Offering) int { return cmp.Compare(a.PricePerHour, b.PricePerHour) })
	at, rank, ofShape := map[Key]int{}, map[Key]int{}, map[string]int{}
	for _, o := range offerings {
		key := Key{Machine: o.Machine, CapacityType: o.CapacityType}
		if _, seen := at[key]; !seen {
			at[key] = len(offered)
			offered = append(offered, v1alpha1.OfferedMachine{
				Type: o.Machine, CapacityType: o.CapacityType, Region: o.Region, Arch: o.Arch,
				Allocatable: o.Allocatable, Labels: o.Labels, Taints: o.Taints, Prices: map[string]string{},
			})
			if !inUse(o.Machine) {
				shape := fmt.Sprint(o.Arch, o.CapacityType, len(o.Allocatable), o.Allocatable.Cpu().Value(), o.Allocatable.Memory().Value()>>32)
				ofShape[shape]++
				rank[key] = ofShape[shape]
			}
		}
		machine := &offered[at[key]]
		machine.Prices[o.Zone] = string(v1alpha1.NewPrice(o.PricePerHour))
		if o.PriceEstimated {
			machine.EstimatedIn = append(machine.EstimatedIn, o.Zone)
		}
	}
	slices.SortStableFunc(offered, func(a, b v1alpha1.OfferedMachine) int {
		return cmp.Compare(rank[Key{Machine: a.Type, CapacityType: a.CapacityType}], rank[Key{Machine: b.Type, CapacityType: b.CapacityType}])
	})
	kept := min(len(offered), mostPublished)
	return offered[:kept], int32(len(offered) - kept)
}

// Known returns a group's offerings as far as the object itself tells: from its status if a cloud has been asked, else from its spec.
func Known(group *v1alpha1.NodeGroup) []Offering {
	if group.Status.Cloud == nil {
		return Listed(group)
	}
	var offerings []Offering
	for _, m := range group.Status.Cloud.Offered {
		for _, zone := range slices.Sorted(maps.Keys(m.Prices)) {
			offerings = append(offerings, Offering{
				Key:    Key{Machine: m.Type, Zone: zone, CapacityType: m.CapacityType},
				Region: m.Region, Arch: m.Arch, PricePerHour: v1alpha1.Price(m.Prices[zone]).Amount(), PriceEstimated: slices.Contains(m.EstimatedIn, zone),
				Allocatable: m.Allocatable, Labels: m.Labels, Taints: m.Taints,
			})
		}
	}
	return offerings
}
