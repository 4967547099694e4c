package scheduling

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"
)

// scarceClaim is an unbound claim whose class makes no volumes, with the free ones that match it.
type scarceClaim struct {
	claim    *corev1.PersistentVolumeClaim
	matching []*corev1.PersistentVolume
}

func (s *storage) freeVolumesFor(claim *corev1.PersistentVolumeClaim, class string) (matching []*corev1.PersistentVolume) {
	for _, volume := range s.unclaimed[class] {
		match, err := volumehelper.FindMatchingVolume(claim, []*corev1.PersistentVolume{volume}, nil, nil, false, true)
		if err == nil && match != nil && volumehelper.CheckAccessModes(claim, volume) {
			matching = append(matching, volume)
		}
	}
	return matching
}

func placesOf(volumes []*corev1.PersistentVolume) (terms []corev1.NodeSelectorTerm, anywhere bool) {
	for _, volume := range volumes {
		if volume.Spec.NodeAffinity == nil || volume.Spec.NodeAffinity.Required == nil {
			return nil, true
		}
		terms = append(terms, volume.Spec.NodeAffinity.Required.NodeSelectorTerms...)
	}
	return terms, false
}

// dealer keeps a plan from counting on more free volumes than there are. Each claim is dealt one, and the pods
// whose claims were dealt the same exclude each other. It ties no pod to that volume's place: the scheduler chooses.
type dealer struct {
	served map[*corev1.PersistentVolumeClaim]bool
	takers map[*corev1.PersistentVolume]int
}

func newDealer() dealer {
	return dealer{served: map[*corev1.PersistentVolumeClaim]bool{}, takers: map[*corev1.PersistentVolume]int{}}
}

// deal charges only the first pod of a claim, since the others share its volume.
func (d dealer) deal(needs *volumeNeeds) {
	var own []*corev1.PersistentVolume
	for _, scarce := range needs.scarce {
		if d.served[scarce.claim] {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(scarce.matching), func(volume *corev1.PersistentVolume) bool { return slices.Contains(own, volume) })
		if len(others) == 0 {
			needs.block("claim-unbound", "the volumes that match its claim %s are needed for its other claims", scarce.claim.Name)
			return
		}
		// The smallest, as the scheduler would take it.
		volume := slices.MinFunc(others, func(a, b *corev1.PersistentVolume) int {
			return cmp.Or(cmp.Compare(d.takers[a], d.takers[b]), a.Spec.Capacity.Storage().Cmp(*b.Spec.Capacity.Storage()), cmp.Compare(a.Name, b.Name))
		})
		own, d.served[scarce.claim] = append(own, volume), true
		d.takers[volume]++
		needs.exclusive = append(needs.exclusive, exclusiveUse{what: "the available PersistentVolume " + volume.Name, clusterWide: true})
	}
}
