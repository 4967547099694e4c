package scheduling

import (
	"cmp"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// attachment identifies a volume that counts against its CSI driver's limit on a node.
type attachment struct {
	// namespace is set if the volume has yet to be made, and so goes by its claim's name.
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

func (n *volumeNeeds) attach(a attachment) {
	if a.driver != "" && !slices.Contains(n.attachments, a) {
		n.attachments = append(n.attachments, a)
	}
}

// sharedVolume is a volume that several pods use. The scheduler counts it once on a node, so it is in no pod's Requests.
type sharedVolume struct {
	id int
	// limit is the place in Resources of its driver's attach limit.
	limit int
}

// volumeNeedsOf returns the needs of the pods that have volumes, by their index, and finds the volumes that they share.
func (c *Cluster) volumeNeedsOf(pods []*corev1.Pod) map[int]volumeNeeds {
	all, used := map[int]volumeNeeds{}, map[attachment]bool{}
	freeVolumes := newDealer()
	for i, pod := range pods {
		needs := c.storage.needsOf(pod)
		freeVolumes.deal(&needs)
		if needs.blocked != nil || len(needs.places)+len(needs.attachments)+len(needs.exclusive) > 0 {
			all[i] = needs
		}
		for _, a := range needs.attachments {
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
	return slices.ContainsFunc(pods, func(pod *Pod) bool { return slices.Contains(pod.Footprint.shared, volume) })
}

// Beside returns what the pod takes from a node that runs those other pods. The result must not be changed.
func (f *Footprint) Beside(others []*Pod) Resources {
	if len(f.shared) == 0 {
		return f.Requests
	}
	requests := slices.Clone(f.Requests)
	for _, volume := range f.shared {
		if !attachedBy(others, volume) {
			requests[volume.limit]++
		}
	}
	return requests
}
