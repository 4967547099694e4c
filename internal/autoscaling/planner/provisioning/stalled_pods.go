package provisioning

import (
	corev1 "k8s.io/api/core/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"

	"github.com/podtide/podtide/internal/autoscaling/nodestate"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	"github.com/podtide/podtide/internal/text"
)

// unprovisionedClaim returns one of the pod's claims that waits for a volume on a chosen node, or nil.
func (p *Provisioner) unprovisionedClaim(pod *scheduling.Pod) *corev1.PersistentVolumeClaim {
	for i := range pod.Spec.Volumes {
		if claim := p.Cluster.Claim(pod, &pod.Spec.Volumes[i]); nodestate.SelectedNode(claim) != "" {
			return claim
		}
	}
	return nil
}

// whySelectedNodeGone returns a reason if one of the pod's claims waits for a volume on a node that no longer exists.
func (p *Provisioner) whySelectedNodeGone(pod *scheduling.Pod) *plan.Reason {
	claim := p.unprovisionedClaim(pod)
	if claim == nil || p.ByName[nodestate.SelectedNode(claim)] != nil {
		return nil
	}
	return new(plan.Because("volume-topology", "its claim %s waits for a volume on node %s, which no longer exists; check that its provisioner is running, then run: kubectl annotate pvc -n %s %[1]s %[4]s-",
		claim.Name, nodestate.SelectedNode(claim), claim.Namespace, volumehelper.AnnSelectedNode))
}

// whyStalled returns a reason if the scheduler chose a node for the pod and then failed to bind it.
func (p *Provisioner) whyStalled(pod *scheduling.Pod) *plan.Reason {
	const maxMessageLength = 300
	for _, c := range pod.Status.Conditions {
		if c.Type != corev1.PodScheduled || c.Reason != corev1.PodReasonSchedulerError {
			continue
		}
		if claim := p.unprovisionedClaim(pod); claim != nil {
			return new(plan.Because("claim-unbound", "no volume has been provisioned for its claim %s; check that the provisioner of storage class %s is running",
				claim.Name, volumehelper.GetPersistentVolumeClaimClass(claim)))
		}
		return new(plan.Because("scheduler-error", "its scheduler failed to bind it: %s", text.Truncate(c.Message, maxMessageLength)))
	}
	return nil
}
