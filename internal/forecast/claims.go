package forecast

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	volumehelper "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// claims simulates the controllers that create and bind PersistentVolumeClaims.
type claims struct {
	cluster *plan.Snapshot
	exists  map[types.NamespacedName]bool
}

func newClaims(cluster *plan.Snapshot) *claims {
	c := &claims{cluster: cluster, exists: map[types.NamespacedName]bool{}}
	for i := range cluster.Claims {
		c.exists[types.NamespacedName{Namespace: cluster.Claims[i].Namespace, Name: cluster.Claims[i].Name}] = true
	}
	return c
}

func (c *claims) ensure(namespace, name string, spec corev1.PersistentVolumeClaimSpec) {
	if key := (types.NamespacedName{Namespace: namespace, Name: name}); !c.exists[key] {
		c.exists[key] = true
		claim := corev1.PersistentVolumeClaim{Spec: spec}
		claim.Namespace, claim.Name = namespace, name
		c.cluster.Claims = append(c.cluster.Claims, claim)
	}
}

// addStatefulSetClaims creates a pod's claims from volumeClaimTemplates.
func (c *claims) addStatefulSetClaims(set *appsv1.StatefulSet, pod string) {
	for _, template := range set.Spec.VolumeClaimTemplates {
		c.ensure(set.Namespace, template.Name+"-"+pod, template.Spec)
	}
}

func (c *claims) addEphemeralClaims(pod *corev1.Pod) {
	for i := range pod.Spec.Volumes {
		if volume := &pod.Spec.Volumes[i]; volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
			c.ensure(pod.Namespace, scheduling.ClaimName(pod, volume), volume.Ephemeral.VolumeClaimTemplate.Spec)
		}
	}
}

// bindReservedVolumes handles PersistentVolumes that have no status yet: one with a claimRef is bound, and the rest become Available.
func (c *claims) bindReservedVolumes() {
	reserved := map[types.NamespacedName]string{}
	for i := range c.cluster.Volumes {
		switch volume := &c.cluster.Volumes[i]; {
		case volume.Status.Phase != "":
		case volume.Spec.ClaimRef != nil:
			reserved[types.NamespacedName{Namespace: volume.Spec.ClaimRef.Namespace, Name: volume.Spec.ClaimRef.Name}] = volume.Name
		default:
			volume.Status.Phase = corev1.VolumeAvailable
		}
	}
	for i := range c.cluster.Claims {
		if claim := &c.cluster.Claims[i]; claim.Spec.VolumeName == "" {
			claim.Spec.VolumeName = reserved[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}]
		}
	}
}

// defaultStorageClasses gives the default class to each claim that names none. A class that is missing from the input
// is assumed to provision a volume wherever the pod is scheduled, as the clouds' default classes do.
func (c *claims) defaultStorageClasses() {
	known, defaultClass := map[string]bool{}, "(default)"
	for _, class := range c.cluster.StorageClasses {
		known[class.Name] = true
		if class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" {
			defaultClass = class.Name
		}
	}
	for i := range c.cluster.Claims {
		claim := &c.cluster.Claims[i]
		if !volumehelper.PersistentVolumeClaimHasClass(claim) {
			claim.Spec.StorageClassName = &defaultClass
		}
		if name := volumehelper.GetPersistentVolumeClaimClass(claim); name != "" && !known[name] {
			known[name] = true
			class := storagev1.StorageClass{Provisioner: "assumed", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer)}
			class.Name = name
			c.cluster.StorageClasses = append(c.cluster.StorageClasses, class)
		}
	}
}

// bindImmediateClaims handles new claims that do not wait for a pod. The PersistentVolume controller would bind each to a
// matching volume at once, or else have one provisioned. A claim that is already unbound in a cluster is left as it is.
func (c *claims) bindImmediateClaims() {
	classes := map[string]storagev1.StorageClass{}
	for _, class := range c.cluster.StorageClasses {
		classes[class.Name] = class
	}
	available := c.availableVolumes()
	for i := range c.cluster.Claims {
		claim := &c.cluster.Claims[i]
		class, hasClass := classes[volumehelper.GetPersistentVolumeClaimClass(claim)]
		if claim.UID != "" || claim.Status.Phase != "" || claim.Spec.VolumeName != "" ||
			ptr.Deref(class.VolumeBindingMode, storagev1.VolumeBindingImmediate) != storagev1.VolumeBindingImmediate {
			continue
		}
		candidates := slices.DeleteFunc(slices.Clone(available), func(volume *corev1.PersistentVolume) bool { return !volumehelper.CheckAccessModes(claim, volume) })
		// The only error is an invalid selector, which matches no volume.
		if volume, _ := volumehelper.FindMatchingVolume(claim, candidates, nil, nil, false, true); volume != nil {
			claim.Spec.VolumeName = volume.Name
			available = slices.DeleteFunc(available, func(other *corev1.PersistentVolume) bool { return other == volume })
			continue
		}
		if !hasClass || class.Provisioner == volumehelper.NotSupportedProvisioner {
			continue
		}
		// The provisioner picks a zone that the class allows. Nobody can know which, so the plan may choose,
		// exactly as for a class that waits for its first consumer.
		class.Name, class.VolumeBindingMode = class.Name+" (immediate)", new(storagev1.VolumeBindingWaitForFirstConsumer)
		if _, added := classes[class.Name]; !added {
			classes[class.Name] = class
			c.cluster.StorageClasses = append(c.cluster.StorageClasses, class)
		}
		// An old annotation can name the class too, and would override the field.
		claim.Spec.StorageClassName, claim.Annotations = &class.Name, nil
	}
}

// availableVolumes returns the volumes that are neither bound nor named by a claim.
func (c *claims) availableVolumes() (available []*corev1.PersistentVolume) {
	named := map[string]bool{}
	for i := range c.cluster.Claims {
		named[c.cluster.Claims[i].Spec.VolumeName] = true
	}
	for i := range c.cluster.Volumes {
		if volume := &c.cluster.Volumes[i]; volume.Status.Phase == corev1.VolumeAvailable && !named[volume.Name] {
			available = append(available, volume)
		}
	}
	return available
}
