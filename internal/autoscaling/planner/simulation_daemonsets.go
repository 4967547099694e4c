package planner

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// daemon is a DaemonSet, with a placeholder for the pods that it has yet to create.
type daemon struct {
	owner owner
	set   *appsv1.DaemonSet
	pod   *scheduling.Pod
}

func (s *simulation) daemonPlaceholders(live []*corev1.Pod) []*corev1.Pod {
	// A running pod of the current template shows what admission adds, such as a LimitRange's default requests.
	type revision struct {
		owner      owner
		generation string
	}
	examples := map[revision]*corev1.Pod{}
	for _, pod := range live {
		if generation, labelled := pod.Labels["pod-template-generation"]; labelled {
			examples[revision{ownerOf(pod), generation}] = pod
		}
	}
	for i := range s.snapshot.DaemonSets {
		if set := &s.snapshot.DaemonSets[i]; set.DeletionTimestamp == nil {
			s.daemons = append(s.daemons, &daemon{set: set, owner: owner{kind: "DaemonSet", namespace: set.Namespace, name: set.Name}})
		}
	}
	slices.SortFunc(s.daemons, func(a, b *daemon) int {
		return cmp.Or(cmp.Compare(a.set.Namespace, b.set.Namespace), cmp.Compare(a.set.Name, b.set.Name))
	})
	pods := make([]*corev1.Pod, len(s.daemons))
	for i, d := range s.daemons {
		pod := DaemonPod(d.set)
		if example := examples[revision{d.owner, d.set.Annotations[appsv1.DeprecatedTemplateGeneration]}]; example != nil {
			pod.Spec.InitContainers, pod.Spec.Containers, pod.Spec.Overhead = example.Spec.InitContainers, example.Spec.Containers, example.Spec.Overhead
		}
		pods[i] = pod
	}
	return pods
}

// DaemonPod returns a placeholder for any one of a DaemonSet's pods.
func DaemonPod(set *appsv1.DaemonSet) *corev1.Pod {
	pod := &corev1.Pod{Spec: *set.Spec.Template.Spec.DeepCopy()}
	pod.Namespace, pod.Name, pod.Labels = set.Namespace, set.Name, set.Spec.Template.Labels
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Name: set.Name, Controller: new(true)}}
	podutil.ApplyDefaults(&pod.Spec)
	return pod
}

// daemonTarget returns the node that the DaemonSet controller made a pending pod for.
func daemonTarget(pod *corev1.Pod) string {
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return ""
	}
	for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Key == metav1.ObjectNameField && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}

// reserveMissingDaemons reserves capacity for the DaemonSet pods that the node should have but doesn't have yet.
func (s *simulation) reserveMissingDaemons(n *node) {
	var lateLabels map[string]string
	if n.stage == starting {
		lateLabels = n.group.observedType(n.offering.Machine).Labels
		s.reserveNodePods(n.Node, n.group.nodePodsOf(n.offering.Machine), n.nodePods.Requests)
	}
	s.reserveDaemons(n.Node, lateLabels)
}

// reserveDaemons binds a placeholder for each DaemonSet that has no pod on the node and selects it, now or once it has gained
// lateLabels.
func (s *simulation) reserveDaemons(n *scheduling.Node, lateLabels map[string]string) {
	if len(s.daemons) == 0 {
		return
	}
	later := n
	if len(lateLabels) > 0 {
		simulated := *n.Node
		simulated.Labels = maps.Clone(lateLabels)
		maps.Copy(simulated.Labels, n.Labels)
		later = s.cluster.NewNode(&simulated)
	}
	var present []owner
	for _, pod := range n.Pods {
		if podutil.IsOwnedByDaemonSet(pod.Pod) {
			present = append(present, ownerOf(pod.Pod))
		}
	}
	for _, d := range s.daemons {
		pinnedElsewhere := d.pod.Spec.NodeName != "" && d.pod.Spec.NodeName != n.Name
		if !pinnedElsewhere && !slices.Contains(present, d.owner) && (d.pod.NodeConstraints.DaemonRunsOn(n) || d.pod.NodeConstraints.DaemonRunsOn(later)) {
			s.cluster.Bind(d.pod, n)
		}
	}
}

// selectedLabels returns the node labels that any DaemonSet reads.
func (s *simulation) selectedLabels() map[string]bool {
	names := map[string]bool{}
	for _, d := range s.daemons {
		spec := &d.set.Spec.Template.Spec
		for name := range spec.NodeSelector {
			names[name] = true
		}
		if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil || spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
			continue
		}
		for _, term := range spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			for _, requirement := range term.MatchExpressions {
				names[requirement.Key] = true
			}
		}
	}
	return names
}
