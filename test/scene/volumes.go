package scene

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NewClaim returns an unbound ReadWriteOnce claim.
func NewClaim(namespace, name, class string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: &class,
			Resources: corev1.VolumeResourceRequirements{Requests: Resources("storage=1Gi")},
		},
	}
}

// NewEBS returns an EBS volume in a zone, and a claim that names it.
func NewEBS(namespace, name, zone string) (*corev1.PersistentVolumeClaim, *corev1.PersistentVolume) {
	claim := NewClaim(namespace, name, "")
	claim.Spec.VolumeName = namespace + "-" + name
	return claim, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes: claim.Spec.AccessModes, Capacity: Resources("storage=1Gi"),
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "ebs.csi.aws.com", VolumeHandle: claim.Spec.VolumeName}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{Term("topology.ebs.csi.aws.com/zone", corev1.NodeSelectorOpIn, zone)},
			}},
		},
	}
}

// EBS adds a claim that is bound to a volume in a zone.
func (s *Scene) EBS(name, zone string) (*corev1.PersistentVolumeClaim, *corev1.PersistentVolume) {
	claim, volume := NewEBS(metav1.NamespaceDefault, name, zone)
	s.Claims, s.Volumes = append(s.Claims, *claim), append(s.Volumes, *volume)
	return &s.Claims[len(s.Claims)-1], &s.Volumes[len(s.Volumes)-1]
}

// NewClass returns a WaitForFirstConsumer StorageClass, limited to the zones if any are given.
func NewClass(name string, zones ...string) *storagev1.StorageClass {
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: "ebs.csi.aws.com", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer)}
	if len(zones) > 0 {
		class.AllowedTopologies = []corev1.TopologySelectorTerm{{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: Zone, Values: zones}}}}
	}
	return class
}
