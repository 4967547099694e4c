package planner

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// blockers finds the reasons why a node may not be removed or drained, or a pod evicted.
type blockers struct {
	*simulation
	pdbs        pdbIndex
	deployments map[types.NamespacedName]*appsv1.Deployment
	// pendingWithAffinity has one pod for each set of inter-pod constraints among the pending pods whose planned node depends
	// on where other pods run.
	pendingWithAffinity []*scheduling.Pod
	podsPerClaim        map[types.NamespacedName]int
	controllerNodes     map[*node]*scheduling.Pod
}

func newBlockers(s *simulation) *blockers {
	b := &blockers{simulation: s, pdbs: indexPDBs(s.snapshot.PDBs), deployments: map[types.NamespacedName]*appsv1.Deployment{}, controllerNodes: s.findControllerNodes()}
	for i := range s.snapshot.Deployments {
		deployment := &s.snapshot.Deployments[i]
		b.deployments[types.NamespacedName{Namespace: deployment.Namespace, Name: deployment.Name}] = deployment
	}
	seen := map[*scheduling.InterPodConstraints]bool{}
	for _, pod := range s.pending {
		if pod.PlacedOn() != nil && pod.InterPod.DependsOnOtherPods() && !seen[pod.InterPod] {
			b.pendingWithAffinity, seen[pod.InterPod] = append(b.pendingWithAffinity, pod), true
		}
	}
	return b
}

func (b *blockers) claimUsers(namespace, claim string) int {
	if b.podsPerClaim == nil {
		b.podsPerClaim = map[types.NamespacedName]int{}
		for _, pod := range b.snapshot.Pods {
			if pod.Spec.NodeName == "" || pod.DeletionTimestamp != nil || podutil.IsFinished(pod) {
				continue
			}
			counted := map[string]bool{}
			for _, volume := range pod.Spec.Volumes {
				if source := volume.PersistentVolumeClaim; source != nil && !counted[source.ClaimName] {
					counted[source.ClaimName] = true
					b.podsPerClaim[types.NamespacedName{Namespace: pod.Namespace, Name: source.ClaimName}]++
				}
			}
		}
	}
	return b.podsPerClaim[types.NamespacedName{Namespace: namespace, Name: claim}]
}

// forRemoval says why the node may not be removed, even if it is empty or not Ready.
func (b *blockers) forRemoval(n *node) *plan.Reason {
	if reason := n.group.blockedByCloud(); reason != nil {
		return reason
	}
	if reason := cmp.Or(n.blockedByMachineIdentity(), b.keptForZoneRetry(n)); reason != nil {
		return reason
	}
	if annotation := NodeProtection(n.object); annotation != "" {
		return new(because(codeDoNotDisrupt, "has the annotation %s", annotation))
	}
	for _, pod := range n.Pods {
		if reason := b.forAnnotation(pod); reason != nil && n.runs(pod) && pod.DeletionTimestamp == nil {
			return reason
		}
	}
	if pod := b.controllerNodes[n]; pod != nil {
		return new(because("runs-podtide", "runs %s, and Podtide keeps one node for itself", pod.Key()))
	}
	return nil
}

// forDrain says why the node's pods may not be evicted.
func (b *blockers) forDrain(n *node) *plan.Reason {
	pods := n.reschedulablePods()
	if len(pods) > 0 && n.cordonedByOthers() {
		return new(because("cordoned", "was cordoned by someone else"))
	}
	for _, pod := range pods {
		if reason := b.forEviction(pod, n, true); reason != nil {
			return reason
		}
	}
	return nil
}

func (b *blockers) forEviction(pod *scheduling.Pod, n *node, checkPDBs bool) *plan.Reason {
	if reason := b.forAnnotation(pod); reason != nil {
		return reason
	}
	if checkPDBs && b.startsFirst(pod, n.group) == nil {
		if reason := b.pdbs.whyEvictionRefused(pod.Pod); reason != nil {
			return reason
		}
	}
	if pod.Annotations[annotationSafeToEvict] != "true" {
		if reason := b.wouldLoseWork(pod, n.group.Spec.ScaleDown.Move); reason != nil && !b.pastDeadline(n) {
			return reason
		}
	}
	if claim := b.singleNodeClaim(pod); claim != "" && b.claimUsers(pod.Namespace, claim) > 1 {
		return new(because("shared-volume", "pod %s shares the ReadWriteOnce claim %s, and the scheduler would not keep its users on one node", pod.Key(), claim))
	}
	if at := slices.IndexFunc(b.pendingWithAffinity, func(pending *scheduling.Pod) bool { return pending.InterPod.HasAffinityTo(pod.InterPod) }); at >= 0 {
		return new(because("awaits-pods", "the pending pod %s has a required pod affinity to pod %s", b.pendingWithAffinity[at].Key(), pod.Key()))
	}
	if pod.Blocked != nil {
		return new(because(pod.Blocked.Code, "pod %s could not be rescheduled: %s", pod.Key(), pod.Blocked.Message))
	}
	return nil
}

// lostWorkCodes are the codes that wouldLoseWork returns.
var lostWorkCodes = []string{"bare-pod", "job", "gpu-pod", "single-replica-volume", "local-storage"}

func (b *blockers) wouldLoseWork(pod *scheduling.Pod, move v1alpha1.Move) *plan.Reason {
	controller := ownerOf(pod.Pod)
	switch {
	case controller.kind == "":
		return new(because("bare-pod", "pod %s has no controller to recreate it; annotate it with cluster-autoscaler.kubernetes.io/safe-to-evict=true to allow its eviction", pod.Key()))
	case controller.kind == "Job", pod.Spec.RestartPolicy == corev1.RestartPolicyNever, pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure:
		return new(because("job", "pod %s of %s %s runs to completion, and would lose its work if evicted", pod.Key(), controller.kind, controller.name))
	case pod.Resources.Accelerators > 0 && !move.GPUPods:
		return new(because("gpu-pod", "pod %s uses a GPU; set scaleDown.move.gpuPods to move such pods", pod.Key()))
	}
	if claim := b.singleNodeClaim(pod); claim != "" && b.replicas[controller] <= 1 && !move.SingleReplicasWithVolumes {
		return new(because("single-replica-volume", "pod %s is a single replica with the ReadWriteOnce claim %s; set scaleDown.move.singleReplicasWithVolumes to move such pods", pod.Key(), claim))
	}
	if volume := localStorageVolume(pod.Pod); volume != "" && !move.LocalStorage {
		return new(because("local-storage", "pod %s would lose its volume %s; set scaleDown.move.localStorage to move such pods", pod.Key(), volume))
	}
	return nil
}

// singleNodeClaim returns one of the pod's claims that only one node at a time can mount, or "".
func (b *blockers) singleNodeClaim(pod *scheduling.Pod) string {
	shared := func(mode corev1.PersistentVolumeAccessMode) bool {
		return mode == corev1.ReadWriteMany || mode == corev1.ReadOnlyMany
	}
	for i := range pod.Spec.Volumes {
		if volume := &pod.Spec.Volumes[i]; volume.PersistentVolumeClaim != nil {
			if claim := b.cluster.Claim(pod, volume); claim != nil && !slices.ContainsFunc(claim.Spec.AccessModes, shared) {
				return claim.Name
			}
		}
	}
	return ""
}

func (b *blockers) deploymentOf(pod *scheduling.Pod) *appsv1.Deployment {
	return b.deployments[types.NamespacedName{Namespace: pod.Namespace, Name: deploymentName(pod.Pod)}]
}

// startsFirst returns the pod's Deployment if the group sets move.startFirst and a rollout would start the new pod before it
// stops this one.
func (b *blockers) startsFirst(pod *scheduling.Pod, group *group) *appsv1.Deployment {
	if !group.Spec.ScaleDown.Move.StartFirst {
		return nil
	}
	d := b.deploymentOf(pod)
	if d == nil || (d.Spec.Replicas != nil && *d.Spec.Replicas != 1) || d.Spec.Paused ||
		d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType || b.singleNodeClaim(pod) != "" {
		return nil
	}
	if rolling := d.Spec.Strategy.RollingUpdate; rolling != nil {
		quarter := intstr.FromString("25%")
		surge, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(rolling.MaxSurge, quarter), 1, true)
		unavailable, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(rolling.MaxUnavailable, quarter), 1, false)
		if surge == 0 || unavailable > 0 {
			return nil
		}
	}
	return d
}

// replacementPodStarted reports whether a startFirst rollout has already begun for the pod. Its replacement is then a pod of
// its own, and needs no further capacity reserved.
func (b *blockers) replacementPodStarted(pod *scheduling.Pod) bool {
	d := b.deploymentOf(pod)
	return d != nil && d.Spec.Template.Annotations[v1alpha1.AnnotationMovedFrom] == pod.Name
}
