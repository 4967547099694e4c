package planner_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	. "github.com/podtide/podtide/test/scene"
)

func TestAVolumesTopologyLabelsFilterAsInTheScheduler(t *testing.T) {
	const region, oldZone, oldRegion = corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion
	labelled := func(s *Scene, labels string) {
		_, volume := s.EBS("data", "")
		volume.Spec.NodeAffinity, volume.Labels = nil, Selector(labels).MatchLabels
		s.App("db", 1, "cpu=1", Claims("data"))
	}
	onNode := func(volume, node string) func(*Scene) {
		return func(s *Scene) {
			labelled(s, volume)
			s.Nodes = []corev1.Node{{
				ObjectMeta: metav1.ObjectMeta{Name: "n1", Labels: Selector(node).MatchLabels},
				Status:     corev1.NodeStatus{Allocatable: Resources("cpu=4 pods=110")},
			}}
		}
	}
	inGroup := func(volume string, zone v1alpha1.LabelValue) func(*Scene) {
		return func(s *Scene) { labelled(s, volume); s.Group("g", small, Zones(zone)) }
	}
	fits, unschedulable := outcome{}, leavesPending("db-0: no-groups")
	runCases(t, []testCase{
		{"a node with no topology label takes any volume", onNode(Zone+"=a "+region+"=r", ""), fits},
		{"a node with only a region takes no volume of a zone", onNode(Zone+"=a", region+"=r"), unschedulable},
		{"the region must match", onNode(region+"=r", region+"=other"), unschedulable},
		{"under its old name too", onNode(oldRegion+"=r", region+"=other"), unschedulable},
		{"a volume's old label matches a node's old one", onNode(oldZone+"=a", oldZone+"=a"), fits},
		{"or the current one, if the node has only that", onNode(oldZone+"=a__b", Zone+"=b"), fits},
		{"but not if its old one differs", onNode(oldZone+"=a", oldZone+"=b "+Zone+"=a"), unschedulable},
		{"a volume's current label matches no old one", onNode(Zone+"=a", oldZone+"=a"), unschedulable},
		{"every label must match", onNode(Zone+"=a "+oldZone+"=b", Zone+"=a"), unschedulable},
		{"a label that cannot be read is ignored", onNode(Zone+"=a____b", Zone+"=c"), fits},
		{"no machine is launched in another region", inGroup(region+"=us-east-1", "eu-west-1a"), leavesPending("db-0: volume-topology")},
		{"a Local Zone is in its parent region", inGroup(region+"=us-east-1", "us-east-1-bos-1a"), launches("g small us-east-1-bos-1a: 1")},
		{"for a volume's node affinity too", func(s *Scene) {
			inGroup("", "us-east-1-bos-1a")(s)
			s.Volumes[0].Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{Term(region, corev1.NodeSelectorOpIn, "us-east-1")},
			}}
		}, launches("g small us-east-1-bos-1a: 1")},
		{"so is a Wavelength Zone", inGroup(region+"=us-east-1", "us-east-1-wl1-bos-wlz-1"), launches("g small us-east-1-wl1-bos-wlz-1: 1")},
	}, provision)
}

func TestAVolumeTakesOneAttachmentHoweverManyPodsUseIt(t *testing.T) {
	limit := func(s *Scene, node string, count int32) {
		s.CSINodes = append(s.CSINodes, storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: node}, Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
			{Name: "ebs.csi.aws.com", Allocatable: &storagev1.VolumeNodeResources{Count: &count}},
		}}})
	}
	oneAttachment := func(pods func(*Scene)) func(*Scene) {
		return func(s *Scene) {
			s.Group("g", small, Zones("a"))
			limit(s, s.Node("n1", "g", "small", "a").Name, 1)
			s.EBS("x", "a")
			s.EBS("y", "a")
			pods(s)
		}
	}
	runCases(t, []testCase{
		{"pending pods share it", oneAttachment(func(s *Scene) { s.App("x", 3, "cpu=1", Claims("x")) }), outcome{}},
		{"a pod joins its user on a node that is at its limit", oneAttachment(func(s *Scene) {
			s.App("x", 1, "cpu=1", Claims("x"), On("n1"))
			s.App("x", 1, "cpu=1", Claims("x"))
		}), outcome{}},
		{"two claims for one disk share it", oneAttachment(func(s *Scene) {
			s.Volumes[1].Spec.CSI.VolumeHandle = s.Volumes[0].Spec.CSI.VolumeHandle
			s.App("both", 1, "cpu=1", Claims("x"), Claims("y"))
		}), outcome{}},
		{"it does take one", oneAttachment(func(s *Scene) {
			s.App("x", 2, "cpu=1", Claims("x"), On("n1"))
			s.App("y", 1, "cpu=1", Claims("y"))
		}), launches("g small a: 1")},
		{"new machines count it once, and count each", oneAttachment(func(s *Scene) {
			scaleToZero(s)
			s.App("x", 2, "cpu=1", Claims("x"))
			s.App("y", 2, "cpu=1", Claims("y"))
		}), launches("g small a: 2", "g small a: 2")},
		{"a pod with more than any machine attaches is told so", oneAttachment(func(s *Scene) { s.App("both", 2, "cpu=1", Claims("x"), Claims("y")) }),
			leavesPending("both-0: insufficient-resources", "both-1: insufficient-resources")},
	}, provision)
}
