package scheduling

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"
)

// staticClaim is an unbound claim whose storage class has no provisioner, with the available volumes that match it.
type staticClaim struct {
	claim    *corev1.PersistentVolumeClaim
	matching []*corev1.PersistentVolume
}

func (s *storage) availableVolumesFor(claim *corev1.PersistentVolumeClaim, class string) (matching []*corev1.PersistentVolume) {
	for _, volume := range s.available[class] {
		match, err := volumehelper.FindMatchingVolume(claim, []*corev1.PersistentVolume{volume}, nil, nil, false, true)
		if err == nil && match != nil && volumehelper.CheckAccessModes(claim, volume) {
			matching = append(matching, volume)
		}
	}
	return matching
}

func nodeAffinityOf(volumes []*corev1.PersistentVolume) (terms []corev1.NodeSelectorTerm, anywhere bool) {
	for _, volume := range volumes {
		if volume.Spec.NodeAffinity == nil || volume.Spec.NodeAffinity.Required == nil {
			return nil, true
		}
		terms = append(terms, volume.Spec.NodeAffinity.Required.NodeSelectorTerms...)
	}
	return terms, false
}

// volumeAssigner keeps a plan from using more available PersistentVolumes than exist. It assigns one to each claim, and pods
// whose claims got the same volume exclude each other. It doesn't restrict a pod to that volume's nodes, since the scheduler
// makes the real choice.
type volumeAssigner struct {
	assigned        map[*corev1.PersistentVolumeClaim]bool
	claimsPerVolume map[*corev1.PersistentVolume]int
}

func newVolumeAssigner() volumeAssigner {
	return volumeAssigner{assigned: map[*corev1.PersistentVolumeClaim]bool{}, claimsPerVolume: map[*corev1.PersistentVolume]int{}}
}

// assign gives each of the pod's static claims a volume. Later pods that use the same claim share it and need none.
func (v volumeAssigner) assign(constraints *volumeConstraints) {
	var own []*corev1.PersistentVolume
	for _, static := range constraints.staticClaims {
		if v.assigned[static.claim] {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(static.matching), func(volume *corev1.PersistentVolume) bool { return slices.Contains(own, volume) })
		if len(others) == 0 {
			constraints.block("claim-unbound", "the volumes that match its claim %s are needed for its other claims", static.claim.Name)
			return
		}
		// Take the least contended volume, and among those the smallest, as the scheduler would.
		volume := slices.MinFunc(others, func(a, b *corev1.PersistentVolume) int {
			return cmp.Or(cmp.Compare(v.claimsPerVolume[a], v.claimsPerVolume[b]), a.Spec.Capacity.Storage().Cmp(*b.Spec.Capacity.Storage()), cmp.Compare(a.Name, b.Name))
		})
		own, v.assigned[static.claim] = append(own, volume), true
		v.claimsPerVolume[volume]++
		constraints.exclusive = append(constraints.exclusive, exclusiveUse{what: "the available PersistentVolume " + volume.Name, clusterWide: true})
	}
}
