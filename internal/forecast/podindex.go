package forecast

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podtide/podtide/internal/hours"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// podIndex finds the input's pods by label and by owner, and keeps track of those added and dropped.
type podIndex struct {
	input   []*corev1.Pod
	added   []*corev1.Pod
	dropped map[*corev1.Pod]bool
	names   map[types.NamespacedName]bool
	// byLabel holds runs of pods that have the same labels, as neighbouring replicas do.
	byLabel map[podKey][][]*corev1.Pod
	byOwner map[podKey][]*corev1.Pod
}

// podKey is a label's key and value, or an owner's kind and name. If both are empty, it matches the whole namespace.
type podKey struct{ namespace, first, second string }

func indexPods(pods []*corev1.Pod) *podIndex {
	x := &podIndex{
		input: pods, dropped: map[*corev1.Pod]bool{}, names: make(map[types.NamespacedName]bool, len(pods)),
		byLabel: map[podKey][][]*corev1.Pod{}, byOwner: map[podKey][]*corev1.Pod{},
	}
	active, runStart := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !podutil.IsActive(pod) }), 0
	for i, pod := range active {
		x.names[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] = true
		if next := i + 1; next == len(active) || active[next].Namespace != pod.Namespace || !maps.Equal(active[next].Labels, pod.Labels) {
			x.indexLabels(active[runStart:next])
			runStart = next
		}
		// A bare pod is its own workload.
		key := podKey{pod.Namespace, hours.BarePods.Kind, pod.Name}
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
			key = podKey{pod.Namespace, owner.Kind, owner.Name}
		}
		x.byOwner[key] = append(x.byOwner[key], pod)
	}
	return x
}

func (x *podIndex) indexLabels(run []*corev1.Pod) {
	whole := podKey{namespace: run[0].Namespace}
	x.byLabel[whole] = append(x.byLabel[whole], run)
	for name, value := range run[0].Labels {
		key := podKey{whole.namespace, name, value}
		x.byLabel[key] = append(x.byLabel[key], run)
	}
}

func (x *podIndex) matching(namespace string, selector *metav1.LabelSelector) []*corev1.Pod {
	candidates := x.byLabel[podKey{namespace: namespace}]
	if len(candidates) == 0 || selector == nil {
		return nil
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil
	}
	for name, value := range selector.MatchLabels {
		if fewer := x.byLabel[podKey{namespace, name, value}]; len(fewer) < len(candidates) {
			candidates = fewer
		}
	}
	return slices.Concat(slices.DeleteFunc(slices.Clone(candidates), func(run []*corev1.Pod) bool { return !parsed.Matches(labels.Set(run[0].Labels)) })...)
}

// ownedBy returns a controller's pods in the input. Those that it would delete first when it scales down come last.
func (x *podIndex) ownedBy(c podController) []*corev1.Pod {
	namespace := c.object.GetNamespace()
	pods := slices.Clone(x.byOwner[podKey{namespace, c.kind, c.object.GetName()}])
	for _, pod := range x.matching(namespace, c.selector) {
		if c.selectsAsReplica(pod) {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(min(len(b.Spec.NodeName), 1), min(len(a.Spec.NodeName), 1)), cmp.Compare(a.Name, b.Name))
	})
	return pods
}

// of returns a workload's pods in the input.
func (x *podIndex) of(w hours.Workload) []*corev1.Pod {
	if w.Template != nil {
		return x.ownedBy(podControllerOf(w))
	}
	return x.byOwner[podKey{w.Object.GetNamespace(), w.Kind.Kind, w.Object.GetName()}]
}

func (x *podIndex) has(namespace, name string) bool {
	return x.names[types.NamespacedName{Namespace: namespace, Name: name}]
}

func (x *podIndex) count() int { return len(x.names) }

func (x *podIndex) add(pod *corev1.Pod) {
	x.added = append(x.added, pod)
	x.names[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] = true
}

func (x *podIndex) drop(pods []*corev1.Pod) {
	for _, pod := range pods {
		x.dropped[pod] = true
	}
}

func (x *podIndex) result() []*corev1.Pod {
	return slices.DeleteFunc(slices.Concat(x.input, x.added), func(pod *corev1.Pod) bool { return x.dropped[pod] })
}
