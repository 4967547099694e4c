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

// guard knows which nodes and pods must be left alone.
type guard struct {
	*state
	disruptionBudgets disruptionBudgets
	deployments       map[types.NamespacedName]*appsv1.Deployment
	// followers has one of each kind of pending pod whose planned place depends on where other pods are.
	followers []*scheduling.Pod
	users     map[types.NamespacedName]int
	homes     map[*node]*scheduling.Pod
}

func newGuard(s *state) *guard {
	g := &guard{state: s, disruptionBudgets: indexBudgets(s.snapshot.Budgets), deployments: map[types.NamespacedName]*appsv1.Deployment{}, homes: s.findHomes()}
	for i := range s.snapshot.Deployments {
		deployment := &s.snapshot.Deployments[i]
		g.deployments[types.NamespacedName{Namespace: deployment.Namespace, Name: deployment.Name}] = deployment
	}
	seen := map[*scheduling.Ties]bool{}
	for _, pod := range s.pending {
		if pod.PlacedOn() != nil && pod.Ties.Waits() && !seen[pod.Ties] {
			g.followers, seen[pod.Ties] = append(g.followers, pod), true
		}
	}
	return g
}

func (g *guard) claimUsers(namespace, claim string) int {
	if g.users == nil {
		g.users = map[types.NamespacedName]int{}
		for _, pod := range g.snapshot.Pods {
			if pod.Spec.NodeName == "" || pod.DeletionTimestamp != nil || podutil.IsFinished(pod) {
				continue
			}
			counted := map[string]bool{}
			for _, volume := range pod.Spec.Volumes {
				if source := volume.PersistentVolumeClaim; source != nil && !counted[source.ClaimName] {
					counted[source.ClaimName] = true
					g.users[types.NamespacedName{Namespace: pod.Namespace, Name: source.ClaimName}]++
				}
			}
		}
	}
	return g.users[types.NamespacedName{Namespace: namespace, Name: claim}]
}

// pins says why the node may not be removed even if it is empty or broken.
func (g *guard) pins(n *node) *plan.Reason {
	if reason := n.group.heldByCloud(); reason != nil {
		return reason
	}
	if reason := cmp.Or(n.keptByOwnership(), g.holdsAMiss(n)); reason != nil {
		return reason
	}
	if annotation := NodeProtection(n.object); annotation != "" {
		return new(because(codeDoNotDisrupt, "has the annotation %s", annotation))
	}
	for _, pod := range n.Pods {
		if reason := g.protects(pod); reason != nil && n.runs(pod) && pod.DeletionTimestamp == nil {
			return reason
		}
	}
	if pod := g.homes[n]; pod != nil {
		return new(because("runs-podtide", "runs %s, and Podtide keeps one node for itself", pod.Key()))
	}
	return nil
}

// blocks says why the node's pods may not be moved.
func (g *guard) blocks(n *node) *plan.Reason {
	pods := n.residents()
	if len(pods) > 0 && n.cordonedByOthers() {
		return new(because("cordoned", "was cordoned by someone else"))
	}
	for _, pod := range pods {
		if reason := g.blocksPod(pod, n, true); reason != nil {
			return reason
		}
	}
	return nil
}

func (g *guard) blocksPod(pod *scheduling.Pod, n *node, askBudgets bool) *plan.Reason {
	if reason := g.protects(pod); reason != nil {
		return reason
	}
	if askBudgets && g.startsFirst(pod, n.group) == nil {
		if reason := g.disruptionBudgets.forbid(pod.Pod); reason != nil {
			return reason
		}
	}
	if pod.Annotations[annotationSafeToEvict] != "true" {
		if reason := g.wouldLoseWork(pod, n.group.Spec.ScaleDown.Move); reason != nil && !g.pastDeadline(n) {
			return reason
		}
	}
	if claim := g.singleNodeClaim(pod); claim != "" && g.claimUsers(pod.Namespace, claim) > 1 {
		return new(because("shared-volume", "pod %s shares the ReadWriteOnce claim %s, and the scheduler would not keep its users on one node", pod.Key(), claim))
	}
	if at := slices.IndexFunc(g.followers, func(follower *scheduling.Pod) bool { return follower.Ties.Seeks(pod.Ties) }); at >= 0 {
		return new(because("awaits-pods", "the pending pod %s has a required pod affinity to pod %s", g.followers[at].Key(), pod.Key()))
	}
	if pod.Blocked != nil {
		return new(because(pod.Blocked.Code, "pod %s could not be rescheduled: %s", pod.Key(), pod.Blocked.Message))
	}
	return nil
}

// lostWorkCodes are those that wouldLoseWork gives.
var lostWorkCodes = []string{"bare-pod", "job", "gpu-pod", "single-replica-volume", "local-storage"}

func (g *guard) wouldLoseWork(pod *scheduling.Pod, move v1alpha1.Move) *plan.Reason {
	controller := ownerOf(pod.Pod)
	switch {
	case controller.kind == "":
		return new(because("bare-pod", "pod %s has no controller to recreate it; annotate it with cluster-autoscaler.kubernetes.io/safe-to-evict=true to allow its eviction", pod.Key()))
	case controller.kind == "Job", pod.Spec.RestartPolicy == corev1.RestartPolicyNever, pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure:
		return new(because("job", "pod %s of %s %s runs to completion, and would lose its work if evicted", pod.Key(), controller.kind, controller.name))
	case pod.Footprint.Accelerators > 0 && !move.GPUPods:
		return new(because("gpu-pod", "pod %s uses a GPU; set scaleDown.move.gpuPods to move such pods", pod.Key()))
	}
	if claim := g.singleNodeClaim(pod); claim != "" && g.replicas[controller] <= 1 && !move.SingleReplicasWithVolumes {
		return new(because("single-replica-volume", "pod %s is a single replica with the ReadWriteOnce claim %s; set scaleDown.move.singleReplicasWithVolumes to move such pods", pod.Key(), claim))
	}
	if volume := localData(pod.Pod); volume != "" && !move.LocalStorage {
		return new(because("local-storage", "pod %s would lose its volume %s; set scaleDown.move.localStorage to move such pods", pod.Key(), volume))
	}
	return nil
}

// singleNodeClaim returns one of the pod's claims that only one node at a time can mount, or "".
func (g *guard) singleNodeClaim(pod *scheduling.Pod) string {
	shared := func(mode corev1.PersistentVolumeAccessMode) bool {
		return mode == corev1.ReadWriteMany || mode == corev1.ReadOnlyMany
	}
	for i := range pod.Spec.Volumes {
		if volume := &pod.Spec.Volumes[i]; volume.PersistentVolumeClaim != nil {
			if claim := g.cluster.Claim(pod, volume); claim != nil && !slices.ContainsFunc(claim.Spec.AccessModes, shared) {
				return claim.Name
			}
		}
	}
	return ""
}

func (g *guard) deploymentOf(pod *scheduling.Pod) *appsv1.Deployment {
	return g.deployments[types.NamespacedName{Namespace: pod.Namespace, Name: deploymentName(pod.Pod)}]
}

// startsFirst returns the pod's Deployment if a rollout would bring up its one new pod before ending this one.
func (g *guard) startsFirst(pod *scheduling.Pod, group *group) *appsv1.Deployment {
	if !group.Spec.ScaleDown.Move.StartFirst {
		return nil
	}
	d := g.deploymentOf(pod)
	if d == nil || (d.Spec.Replicas != nil && *d.Spec.Replicas != 1) || d.Spec.Paused ||
		d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType || g.singleNodeClaim(pod) != "" {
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

// successorStarted reports whether the pod's successor exists already, and so needs no more room.
func (g *guard) successorStarted(pod *scheduling.Pod) bool {
	d := g.deploymentOf(pod)
	return d != nil && d.Spec.Template.Annotations[v1alpha1.AnnotationMovedFrom] == pod.Name
}
