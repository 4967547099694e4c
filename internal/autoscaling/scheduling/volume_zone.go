package scheduling

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// volumeTopologyLabels are the PersistentVolume labels that the scheduler compares with a node's.
var volumeTopologyLabels = []struct{ name, renamedTo string }{
	{name: corev1.LabelTopologyZone},
	{name: corev1.LabelTopologyRegion},
	{name: corev1.LabelFailureDomainBetaZone, renamedTo: corev1.LabelTopologyZone},
	{name: corev1.LabelFailureDomainBetaRegion, renamedTo: corev1.LabelTopologyRegion},
}

// addZoneLabels follows the scheduler's VolumeZone filter. A node must match each of the volume's topology labels,
// unless it has none of them at all, as in a cluster of one zone.
func (c *volumeConstraints) addZoneLabels(claim string, labels map[string]string) {
	for _, label := range volumeTopologyLabels {
		if labels[label.name] == "" {
			continue
		}
		values := strings.Split(labels[label.name], "__")
		if slices.Contains(values, "") {
			continue
		}
		var unlabelled []corev1.NodeSelectorRequirement
		for _, other := range volumeTopologyLabels {
			unlabelled = append(unlabelled, lacks(other.name))
		}
		summary := allOf(oneOf(label.name, values))
		selector := &corev1.NodeSelector{NodeSelectorTerms: slices.Concat(summary.NodeSelectorTerms, allOf(unlabelled...).NodeSelectorTerms)}
		if label.renamedTo != "" {
			selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, allOf(lacks(label.name), oneOf(label.renamedTo, values)).NodeSelectorTerms...)
		}
		c.volumeAffinities = append(c.volumeAffinities, volumeAffinity{claim: claim, selector: selector, summary: summary})
	}
}

// zoneOfEBS reads the zone from a volume ID of the form aws://zone/vol-…. The scheduler ignores it, but the volume cannot
// attach in any other zone.
func zoneOfEBS(disk *corev1.AWSElasticBlockStoreVolumeSource) *corev1.NodeSelector {
	if disk == nil {
		return nil
	}
	rest, isURL := strings.CutPrefix(disk.VolumeID, "aws://")
	zone, _, hasZone := strings.Cut(rest, "/")
	if !isURL || !hasZone || zone == "" {
		return nil
	}
	return allOf(oneOf(corev1.LabelTopologyZone, []string{zone}))
}

func allOf(requirements ...corev1.NodeSelectorRequirement) *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: requirements}}}
}

func oneOf(label string, values []string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: label, Operator: corev1.NodeSelectorOpIn, Values: values}
}

func lacks(label string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: label, Operator: corev1.NodeSelectorOpDoesNotExist}
}
