package facts

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// RuntimeClass is the one that a pod names. It is zero if there is none.
type RuntimeClass struct {
	Name, Handler string
	NodeSelector  map[string]string
}

// TrimNode drops, in place, the fields that no fact uses.
func TrimNode(node *corev1.Node) {
	node.ManagedFields, node.Annotations, node.Spec = nil, nil, corev1.NodeSpec{Taints: node.Spec.Taints}
	node.Status = corev1.NodeStatus{Allocatable: node.Status.Allocatable}
	maps.DeleteFunc(node.Labels, func(key, _ string) bool { return key != corev1.LabelTopologyZone })
}

func (s *Source) limitRanges(ctx context.Context, namespace string) ([]corev1.LimitRangeItem, error) {
	scope := namespace
	if s.apiReader == nil {
		scope = metav1.NamespaceAll // One request then serves every namespace.
	}
	var ranges corev1.LimitRangeList
	if err := s.lists.List(ctx, &ranges, client.InNamespace(scope), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list LimitRanges: %w", err)
	}
	var own []*corev1.LimitRange
	for i := range ranges.Items {
		if ranges.Items[i].Namespace == namespace {
			own = append(own, &ranges.Items[i])
		}
	}
	slices.SortFunc(own, func(a, b *corev1.LimitRange) int { return strings.Compare(a.Name, b.Name) })
	var items []corev1.LimitRangeItem
	for _, limitRange := range own {
		items = append(items, limitRange.Spec.Limits...)
	}
	return items, nil
}

// runtimeClass uses List, since the node controllers' role doesn't allow Get.
func (s *Source) runtimeClass(ctx context.Context, name string) (RuntimeClass, error) {
	if name == "" {
		return RuntimeClass{}, nil
	}
	var classes nodev1.RuntimeClassList
	if err := s.lists.List(ctx, &classes, client.UnsafeDisableDeepCopy); err != nil {
		return RuntimeClass{}, fmt.Errorf("list RuntimeClasses: %w", err)
	}
	i := slices.IndexFunc(classes.Items, func(class nodev1.RuntimeClass) bool { return class.Name == name })
	if i < 0 {
		return RuntimeClass{}, nil
	}
	found := RuntimeClass{Name: name, Handler: classes.Items[i].Handler}
	if scheduling := classes.Items[i].Scheduling; scheduling != nil {
		found.NodeSelector = scheduling.NodeSelector
	}
	return found, nil
}

// nodeWithoutZone reports whether some node has no zone label. It lists nodes only for a pod with a zonal volume.
func (s *Source) nodeWithoutZone(ctx context.Context, volumes []Volume) (bool, error) {
	if !slices.ContainsFunc(volumes, func(volume Volume) bool { return len(volume.Zones) > 0 }) {
		return false, nil
	}
	absent, _ := labels.NewRequirement(corev1.LabelTopologyZone, selection.DoesNotExist, nil) // The key is valid.
	var nodes corev1.NodeList
	err := s.lists.List(ctx, &nodes, client.MatchingLabelsSelector{Selector: labels.NewSelector().Add(*absent)}, client.Limit(1), client.UnsafeDisableDeepCopy)
	if err != nil {
		return false, fmt.Errorf("list nodes without a zone: %w", err)
	}
	return len(nodes.Items) > 0, nil
}

// toleratedResources returns the allocatable resources of the nodes whose taints the pod tolerates.
// It lists nodes only for a pod with a spread constraint that honors taints.
func (s *Source) toleratedResources(ctx context.Context, query Query) ([]string, error) {
	if !query.SpreadHonorsTaints {
		return nil, nil
	}
	var nodes corev1.NodeList
	if err := s.lists.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list nodes: %w", err)
	}
	offered := sets.New[string]()
	for i := range nodes.Items {
		if slices.ContainsFunc(nodes.Items[i].Spec.Taints, func(taint corev1.Taint) bool {
			return taint.Effect != corev1.TaintEffectPreferNoSchedule && !corev1helpers.TolerationsTolerateTaint(logr.Discard(), query.Tolerations, &taint, true)
		}) {
			continue
		}
		for name, amount := range nodes.Items[i].Status.Allocatable {
			if !amount.IsZero() {
				offered.Insert(string(name))
			}
		}
	}
	return sets.List(offered), nil
}
