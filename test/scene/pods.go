package scene

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// Resources reads a list such as "cpu=1 memory=2Gi".
func Resources(list string) corev1.ResourceList {
	resources := corev1.ResourceList{}
	for name, amount := range pairs(list) {
		resources[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return resources
}

func pairs(list string) map[string]string {
	found := map[string]string{}
	for pair := range strings.FieldsSeq(list) {
		key, value, _ := strings.Cut(pair, "=")
		found[key] = value
	}
	return found
}

// PodOption changes a pod.
type PodOption = func(*corev1.Pod)

// Pod returns replica number i of an app, which the scheduler has found no node for.
func Pod(app string, i int, requests string, options ...PodOption) corev1.Pod {
	name := fmt.Sprint(app, "-", i)
	pod := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceDefault, Name: name, UID: types.UID(name), Labels: map[string]string{"app": app},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app, Controller: new(true)}},
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{Container("app", requests)}},
		Status: corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable},
		}},
	}
	for _, option := range options {
		option(&pod)
	}
	return pod
}

// Container returns a container with the requests, and with limits for the resources that the API server requires them for.
func Container(name, requests string) corev1.Container {
	container := corev1.Container{Name: name, Image: "app", Resources: corev1.ResourceRequirements{Requests: Resources(requests)}}
	for resourceName, amount := range container.Resources.Requests {
		if strings.Contains(string(resourceName), "/") || strings.HasPrefix(string(resourceName), corev1.ResourceHugePagesPrefix) {
			if container.Resources.Limits == nil {
				container.Resources.Limits = corev1.ResourceList{}
			}
			container.Resources.Limits[resourceName] = amount
		}
	}
	return container
}

// On makes the pod run on a node.
func On(node string) PodOption {
	return func(pod *corev1.Pod) {
		pod.Spec.NodeName = node
		pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	}
}

// In sets the pod's namespace.
func In(namespace string) PodOption { return func(pod *corev1.Pod) { pod.Namespace = namespace } }

// OwnedBy changes the kind of the pod's controller. With "" it has none.
func OwnedBy(kind string) PodOption {
	return func(pod *corev1.Pod) {
		if pod.OwnerReferences[0].Kind = kind; kind == "" {
			pod.OwnerReferences = nil
		}
	}
}

// Labelled adds labels, written "a=1 b=2".
func Labelled(list string) PodOption {
	return func(pod *corev1.Pod) { pod.Labels = labels.Merge(pod.Labels, pairs(list)) }
}

// Annotated adds annotations.
func Annotated(list string) PodOption {
	return func(pod *corev1.Pod) { pod.Annotations = labels.Merge(pod.Annotations, pairs(list)) }
}

// Selects adds to the node selector.
func Selects(list string) PodOption {
	return func(pod *corev1.Pod) { pod.Spec.NodeSelector = labels.Merge(pod.Spec.NodeSelector, pairs(list)) }
}

// Tolerates tolerates any taint with that key.
func Tolerates(key string) PodOption {
	return func(pod *corev1.Pod) {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
}

// Priority sets the pod's priority.
func Priority(priority int32) PodOption {
	return func(pod *corev1.Pod) { pod.Spec.Priority = &priority }
}

// HostPort adds a host port.
func HostPort(address string, port int32) PodOption {
	return func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Ports = append(pod.Spec.Containers[0].Ports, corev1.ContainerPort{ContainerPort: port, HostPort: port, HostIP: address})
	}
}

// Mounts adds a volume, mounted in the first container.
func Mounts(name string, source corev1.VolumeSource) PodOption {
	return func(pod *corev1.Pod) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		pod.Spec.Containers[0].VolumeMounts = append(pod.Spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: name, MountPath: "/" + name})
	}
}

// Claims mounts a PersistentVolumeClaim.
func Claims(claim string) PodOption {
	return Mounts(claim, corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}})
}

func affinityOf(pod *corev1.Pod) *corev1.Affinity {
	if pod.Spec.Affinity == nil {
		pod.Spec.Affinity = &corev1.Affinity{}
	}
	return pod.Spec.Affinity
}

// Term is a node selector term with one requirement.
func Term(key string, operator corev1.NodeSelectorOperator, values ...string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: operator, Values: values}}}
}

// Requires sets the required node affinity. Any one of the terms is enough.
func Requires(terms ...corev1.NodeSelectorTerm) PodOption {
	return func(pod *corev1.Pod) {
		affinityOf(pod).NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms}}
	}
}

// Prefers sets the preferred node affinity.
func Prefers(term corev1.NodeSelectorTerm) PodOption {
	return func(pod *corev1.Pod) {
		affinityOf(pod).NodeAffinity = &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 10, Preference: term}}}
	}
}

// Selector selects pods with the labels, written "a=1 b=2".
func Selector(list string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: pairs(list)}
}

// Seeks adds required affinity to the selected pods.
func Seeks(selector, topologyKey string, edits ...func(*corev1.PodAffinityTerm)) PodOption {
	return func(pod *corev1.Pod) {
		affinity := affinityOf(pod)
		if affinity.PodAffinity == nil {
			affinity.PodAffinity = &corev1.PodAffinity{}
		}
		addTerm(&affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, selector, topologyKey, edits)
	}
}

// Avoids adds required anti-affinity to the selected pods.
func Avoids(selector, topologyKey string, edits ...func(*corev1.PodAffinityTerm)) PodOption {
	return func(pod *corev1.Pod) {
		affinity := affinityOf(pod)
		if affinity.PodAntiAffinity == nil {
			affinity.PodAntiAffinity = &corev1.PodAntiAffinity{}
		}
		addTerm(&affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, selector, topologyKey, edits)
	}
}

func addTerm(terms *[]corev1.PodAffinityTerm, selector, topologyKey string, edits []func(*corev1.PodAffinityTerm)) {
	term := corev1.PodAffinityTerm{LabelSelector: Selector(selector), TopologyKey: topologyKey}
	for _, edit := range edits {
		edit(&term)
	}
	*terms = append(*terms, term)
}

// Spreads adds a DoNotSchedule spread constraint with a maxSkew of 1.
func Spreads(selector, topologyKey string, edits ...func(*corev1.TopologySpreadConstraint)) PodOption {
	return func(pod *corev1.Pod) {
		constraint := corev1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: topologyKey, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: Selector(selector)}
		for _, edit := range edits {
			edit(&constraint)
		}
		pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, constraint)
	}
}
