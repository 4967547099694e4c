package planner

import (
	corev1 "k8s.io/api/core/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"

	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	"github.com/podtide/podtide/internal/text"
)

// SelectedNode returns the node that the scheduler has chosen for a claim that has no volume yet, or "".
// The claim's pods can be scheduled on no other.
func SelectedNode(claim *corev1.PersistentVolumeClaim) string {
	if claim == nil || claim.Spec.VolumeName != "" {
		return ""
	}
	return claim.Annotations[volumehelper.AnnSelectedNode]
}

// unprovisionedClaim returns one of the pod's claims that waits for a volume on a chosen node, or nil.
func (s *simulation) unprovisionedClaim(pod *scheduling.Pod) *corev1.PersistentVolumeClaim {
	for i := range pod.Spec.Volumes {
		if claim := s.cluster.Claim(pod, &pod.Spec.Volumes[i]); SelectedNode(claim) != "" {
			return claim
		}
	}
	return nil
}

// whySelectedNodeGone returns a reason if one of the pod's claims waits for a volume on a node that no longer exists.
func (s *simulation) whySelectedNodeGone(pod *scheduling.Pod) *plan.Reason {
	claim := s.unprovisionedClaim(pod)
	if claim == nil || s.byName[SelectedNode(claim)] != nil {
		return nil
	}
	return new(because("volume-topology", "its claim %s waits for a volume on node %s, which no longer exists; check that its provisioner is running, then run: kubectl annotate pvc -n %s %[1]s %[4]s-",
		claim.Name, SelectedNode(claim), claim.Namespace, volumehelper.AnnSelectedNode))
}

// whyStalled returns a reason if the scheduler chose a node for the pod and then failed to bind it.
func (s *simulation) whyStalled(pod *scheduling.Pod) *plan.Reason {
	const maxMessageLength = 300
	for _, c := range pod.Status.Conditions {
		if c.Type != corev1.PodScheduled || c.Reason != corev1.PodReasonSchedulerError {
			continue
		}
		if claim := s.unprovisionedClaim(pod); claim != nil {
			return new(because("claim-unbound", "no volume has been provisioned for its claim %s; check that the provisioner of storage class %s is running",
				claim.Name, volumehelper.GetPersistentVolumeClaimClass(claim)))
		}
		return new(because("scheduler-error", "its scheduler failed to bind it: %s", text.Truncate(c.Message, maxMessageLength)))
	}
	return nil
}
