package scheduling

import (
	"cmp"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// attachment identifies a volume that counts against its CSI driver's limit on a node.
type attachment struct {
	// namespace is set for a volume that is not provisioned yet. volume is then the name of its claim.
	driver, namespace, volume string
}

const ebsDriver = "ebs.csi.aws.com"

func attachmentOf(volume *corev1.PersistentVolume) attachment {
	switch source := volume.Spec.PersistentVolumeSource; {
	case source.CSI != nil:
		return attachment{driver: source.CSI.Driver, volume: cmp.Or(source.CSI.VolumeHandle, volume.Name)}
	case source.AWSElasticBlockStore != nil:
		return ebsAttachment(source.AWSElasticBlockStore)
	case source.AzureDisk != nil:
		return attachment{driver: migratedDriver("kubernetes.io/azure-disk"), volume: source.AzureDisk.DataDiskURI}
	}
	return attachment{}
}

func ebsAttachment(disk *corev1.AWSElasticBlockStoreVolumeSource) attachment {
	return attachment{driver: ebsDriver, volume: path.Base(disk.VolumeID)}
}

// migratedDriver names the CSI driver that serves an in-tree provisioner's volumes.
func migratedDriver(provisioner string) string {
	switch provisioner {
	case "kubernetes.io/aws-ebs":
		return ebsDriver
	case "kubernetes.io/azure-disk":
		return "disk.csi.azure.com"
	}
	return provisioner
}

func (c *volumeConstraints) attach(a attachment) {
	if a.driver != "" && !slices.Contains(c.attachments, a) {
		c.attachments = append(c.attachments, a)
	}
}

// sharedVolume is a volume that several pods use. The scheduler counts it once per node, so it is in no pod's Requests.
type sharedVolume struct {
	id int
	// limit is the index in Resources of the driver's attach limit.
	limit int
}

// volumeConstraintsOf returns the constraints of the pods that have volumes, by index, and records which volumes are shared.
func (c *Cluster) volumeConstraintsOf(pods []*corev1.Pod) map[int]volumeConstraints {
	all, used := map[int]volumeConstraints{}, map[attachment]bool{}
	assigner := newVolumeAssigner()
	for i, pod := range pods {
		constraints := c.storage.constraintsOf(pod)
		assigner.assign(&constraints)
		if constraints.blocked != nil || len(constraints.volumeAffinities)+len(constraints.attachments)+len(constraints.exclusive) > 0 {
			all[i] = constraints
		}
		for _, a := range constraints.attachments {
			if _, known := c.shared[a]; used[a] && !known {
				c.dimensions.include(corev1.ResourceList{AttachLimit(a.driver): {}})
				c.shared[a] = sharedVolume{id: len(c.shared), limit: slices.Index(c.dimensions.names, AttachLimit(a.driver))}
			}
			used[a] = true
		}
	}
	return all
}

func attachedBy(pods []*Pod, volume sharedVolume) bool {
	return slices.ContainsFunc(pods, func(pod *Pod) bool { return slices.Contains(pod.Resources.shared, volume) })
}

// RequestsWith returns the pod's requests on a node that already runs the other pods, whose shared volumes are already
// attached. The caller must not modify the result.
func (r *PodResources) RequestsWith(others []*Pod) Resources {
	if len(r.shared) == 0 {
		return r.Requests
	}
	requests := slices.Clone(r.Requests)
	for _, volume := range r.shared {
		if !attachedBy(others, volume) {
			requests[volume.limit]++
		}
	}
	return requests
}
