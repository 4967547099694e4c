package simulation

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

// Daemon is a DaemonSet, with a placeholder for the pods that it has yet to create.
type Daemon struct {
	owner Owner
	set   *appsv1.DaemonSet
	Pod   *scheduling.Pod
}

func (s *Simulation) daemonPlaceholders(live []*corev1.Pod) []*corev1.Pod {
	// A running pod of the current template shows what admission adds, such as a LimitRange's default requests.
	type revision struct {
		owner      Owner
		generation string
	}
	examples := map[revision]*corev1.Pod{}
	for _, pod := range live {
		if generation, labelled := pod.Labels["pod-template-generation"]; labelled {
			examples[revision{OwnerOf(pod), generation}] = pod
		}
	}
	for i := range s.Snapshot.DaemonSets {
		if set := &s.Snapshot.DaemonSets[i]; set.DeletionTimestamp == nil {
			s.Daemons = append(s.Daemons, &Daemon{set: set, owner: Owner{Kind: "DaemonSet", Namespace: set.Namespace, Name: set.Name}})
		}
	}
	slices.SortFunc(s.Daemons, func(a, b *Daemon) int {
		return cmp.Or(cmp.Compare(a.set.Namespace, b.set.Namespace), cmp.Compare(a.set.Name, b.set.Name))
	})
	pods := make([]*corev1.Pod, len(s.Daemons))
	for i, d := range s.Daemons {
		pod := podutil.DaemonPod(d.set)
		if example := examples[revision{d.owner, d.set.Annotations[appsv1.DeprecatedTemplateGeneration]}]; example != nil {
			pod.Spec.InitContainers, pod.Spec.Containers, pod.Spec.Overhead = example.Spec.InitContainers, example.Spec.Containers, example.Spec.Overhead
		}
		pods[i] = pod
	}
	return pods
}

// DaemonTarget returns the node that the DaemonSet controller made a pending pod for.
func DaemonTarget(pod *corev1.Pod) string {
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
func (s *Simulation) reserveMissingDaemons(n *Node) {
	var lateLabels map[string]string
	if n.Stage == Starting {
		lateLabels = n.Group.observedType(n.Offering.Machine).Labels
		s.reserveNodePods(n.Node, n.Group.nodePodsOf(n.Offering.Machine), n.nodePods.Requests)
	}
	s.reserveDaemons(n.Node, lateLabels)
}

// reserveDaemons binds a placeholder for each DaemonSet that has no pod on the node and selects it, now or once it has gained
// lateLabels.
func (s *Simulation) reserveDaemons(n *scheduling.Node, lateLabels map[string]string) {
	if len(s.Daemons) == 0 {
		return
	}
	later := n
	if len(lateLabels) > 0 {
		simulated := *n.Node
		simulated.Labels = maps.Clone(lateLabels)
		maps.Copy(simulated.Labels, n.Labels)
		later = s.Cluster.NewNode(&simulated)
	}
	var present []Owner
	for _, pod := range n.Pods {
		if podutil.IsOwnedByDaemonSet(pod.Pod) {
			present = append(present, OwnerOf(pod.Pod))
		}
	}
	for _, d := range s.Daemons {
		pinnedElsewhere := d.Pod.Spec.NodeName != "" && d.Pod.Spec.NodeName != n.Name
		if !pinnedElsewhere && !slices.Contains(present, d.owner) && (d.Pod.NodeConstraints.DaemonRunsOn(n) || d.Pod.NodeConstraints.DaemonRunsOn(later)) {
			s.Cluster.Bind(d.Pod, n)
		}
	}
}

// selectedLabels returns the node labels that any DaemonSet reads.
func (s *Simulation) selectedLabels() map[string]bool {
	names := map[string]bool{}
	for _, d := range s.Daemons {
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
