package scheduling

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/ephemeral"
	volumehelper "k8s.io/component-helpers/storage/volume"
)

type storage struct {
	claims  map[types.NamespacedName]*corev1.PersistentVolumeClaim
	volumes map[string]*corev1.PersistentVolume
	// available holds the volumes that a claim could still bind, by storage class.
	available map[string][]*corev1.PersistentVolume
	classes   map[string]*storagev1.StorageClass
	// tracksCapacity holds the CSI drivers whose CSIStorageCapacity the scheduler checks.
	tracksCapacity map[string]bool
}

// volumeConstraints are what a pod's volumes require of its node.
type volumeConstraints struct {
	volumeAffinities []volumeAffinity
	attachments      []attachment
	exclusive        []exclusiveUse
	blocked          *Reason
	// staticClaims are the pod's claims that can only bind an existing PersistentVolume.
	staticClaims []staticClaim
}

// volumeAffinity selects the nodes that can mount a claim's volume.
type volumeAffinity struct {
	claim    string
	selector *corev1.NodeSelector
	// summary, if set, is the part of the selector that a message shows.
	summary *corev1.NodeSelector
}

// exclusiveUse is something that only one pod may hold, on a node or in the whole cluster.
type exclusiveUse struct {
	what        string
	clusterWide bool
}

func newStorage(objects Objects) storage {
	s := storage{
		claims:         make(map[types.NamespacedName]*corev1.PersistentVolumeClaim, len(objects.Claims)),
		volumes:        make(map[string]*corev1.PersistentVolume, len(objects.Volumes)),
		available:      map[string][]*corev1.PersistentVolume{},
		classes:        map[string]*storagev1.StorageClass{},
		tracksCapacity: map[string]bool{},
	}
	for i := range objects.Claims {
		claim := &objects.Claims[i]
		s.claims[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}] = claim
	}
	for i := range objects.Volumes {
		volume := &objects.Volumes[i]
		s.volumes[volume.Name] = volume
		if volume.Status.Phase == corev1.VolumeAvailable {
			class := volumehelper.GetPersistentVolumeClass(volume)
			s.available[class] = append(s.available[class], volume)
		}
	}
	for i := range objects.StorageClasses {
		s.classes[objects.StorageClasses[i].Name] = &objects.StorageClasses[i]
	}
	for _, driver := range objects.CSIDrivers {
		s.tracksCapacity[driver.Name] = driver.Spec.StorageCapacity != nil && *driver.Spec.StorageCapacity
	}
	return s
}

// ClaimName returns the name of the claim behind one of a pod's volumes, or "" if it has none.
func ClaimName(pod *corev1.Pod, volume *corev1.Volume) string {
	switch {
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName
	case volume.Ephemeral != nil:
		return ephemeral.VolumeClaimName(pod, volume)
	}
	return ""
}

// Claim returns the claim behind one of a pod's volumes, or nil.
func (c *Cluster) Claim(pod *Pod, volume *corev1.Volume) *corev1.PersistentVolumeClaim {
	return c.storage.claims[types.NamespacedName{Namespace: pod.Namespace, Name: ClaimName(pod.Pod, volume)}]
}

func (s *storage) constraintsOf(pod *corev1.Pod) volumeConstraints {
	var constraints volumeConstraints
	var seen []string
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		if name := ClaimName(pod, volume); name != "" && !slices.Contains(seen, name) {
			seen = append(seen, name)
			s.addClaim(&constraints, pod.Namespace, name)
		}
		if disk := volume.AWSElasticBlockStore; disk != nil {
			constraints.attach(ebsAttachment(disk))
			constraints.exclusive = append(constraints.exclusive, exclusiveUse{what: "EBS volume " + disk.VolumeID})
			constraints.addAffinity(volume.Name, zoneOfEBS(disk))
		}
	}
	return constraints
}

func (s *storage) addClaim(constraints *volumeConstraints, namespace, name string) {
	claim := s.claims[types.NamespacedName{Namespace: namespace, Name: name}]
	switch {
	case claim == nil:
		constraints.block("claim-missing", "its claim %s does not exist", name)
		return
	case claim.DeletionTimestamp != nil:
		constraints.block("claim-missing", "its claim %s is being deleted", name)
	}
	if slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) {
		constraints.exclusive = append(constraints.exclusive, exclusiveUse{what: "ReadWriteOncePod claim " + namespace + "/" + name, clusterWide: true})
	}
	if claim.Spec.VolumeName == "" {
		s.addUnboundClaim(constraints, claim)
		return
	}
	volume := s.volumes[claim.Spec.VolumeName]
	if volume == nil {
		constraints.block("volume-missing", "its claim %s is bound to volume %s, which does not exist", name, claim.Spec.VolumeName)
		return
	}
	constraints.attach(attachmentOf(volume))
	if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		constraints.addAffinity(name, affinity.Required)
	} else {
		constraints.addAffinity(name, zoneOfEBS(volume.Spec.AWSElasticBlockStore))
	}
	constraints.addZoneLabels(name, volume.Labels)
}

func (s *storage) addUnboundClaim(constraints *volumeConstraints, claim *corev1.PersistentVolumeClaim) {
	class := s.classes[volumehelper.GetPersistentVolumeClaimClass(claim)]
	if class == nil || class.VolumeBindingMode == nil || *class.VolumeBindingMode != storagev1.VolumeBindingWaitForFirstConsumer {
		constraints.block("claim-unbound", "its claim %s is not bound yet, and its storage class does not have volumeBindingMode: WaitForFirstConsumer", claim.Name)
		return
	}
	provisions := class.Provisioner != volumehelper.NotSupportedProvisioner
	if provisions {
		constraints.attach(attachment{driver: migratedDriver(class.Provisioner), namespace: claim.Namespace, volume: claim.Name})
	}
	if node, chosen := claim.Annotations[volumehelper.AnnSelectedNode]; chosen {
		constraints.addAffinity(claim.Name, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
		}}})
		return
	}
	if s.tracksCapacity[class.Provisioner] {
		constraints.block("not-modelled", "its claim %s depends on the free space that %s reports (CSIStorageCapacity), which Podtide does not model", claim.Name, class.Provisioner)
		return
	}
	if provisions && len(class.AllowedTopologies) == 0 {
		return
	}
	matching := s.availableVolumesFor(claim, class.Name)
	terms, anywhere := nodeAffinityOf(matching)
	if provisions {
		terms = append(terms, allowedTerms(class.AllowedTopologies)...)
	} else if len(matching) > 0 {
		constraints.staticClaims = append(constraints.staticClaims, staticClaim{claim, matching})
	}
	switch {
	case anywhere:
	case len(terms) == 0:
		constraints.block("claim-unbound", "no volume matches its claim %s, and storage class %s cannot provision one", claim.Name, class.Name)
	default:
		constraints.addAffinity(claim.Name, &corev1.NodeSelector{NodeSelectorTerms: terms})
	}
}

func allowedTerms(topologies []corev1.TopologySelectorTerm) []corev1.NodeSelectorTerm {
	terms := make([]corev1.NodeSelectorTerm, len(topologies))
	for i, topology := range topologies {
		for _, r := range topology.MatchLabelExpressions {
			terms[i].MatchExpressions = append(terms[i].MatchExpressions, corev1.NodeSelectorRequirement{Key: r.Key, Operator: corev1.NodeSelectorOpIn, Values: r.Values})
		}
	}
	return terms
}

func (c *volumeConstraints) addAffinity(claim string, selector *corev1.NodeSelector) {
	if selector != nil {
		c.volumeAffinities = append(c.volumeAffinities, volumeAffinity{claim: claim, selector: selector})
	}
}

func (c *volumeConstraints) block(code, format string, args ...any) {
	if c.blocked == nil {
		c.blocked = &Reason{Code: code, Message: fmt.Sprintf(format, args...)}
	}
}
