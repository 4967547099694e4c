package plan

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podtide/podtide/api/v1alpha1"
)

// Marks are a node's disruption state, stored as annotations on the Node. They change in the same write as its cordon, so a
// crash never leaves a node cordoned with no record of why.
type Marks struct {
	UnneededSince time.Time
	DrainingSince time.Time
	// For is the reason code for which the node is unneeded or draining.
	For string
	// MovingPods is a comma-separated list of pod UIDs. If set, only those pods are evicted and the node stays.
	MovingPods string
	// KeptUntil blocks another drain for a while after one has timed out.
	KeptUntil time.Time
	// HeldFor names the gang for which a new node is cordoned.
	HeldFor string
}

// MarksOf reads a node's marks. A timestamp that cannot be parsed counts as absent.
func MarksOf(node *corev1.Node) Marks {
	timeOf := func(key string) time.Time {
		t, _ := time.Parse(time.RFC3339Nano, node.Annotations[key])
		return t
	}
	return Marks{
		UnneededSince: timeOf(v1alpha1.AnnotationUnneededSince),
		DrainingSince: timeOf(v1alpha1.AnnotationDrainingSince),
		For:           node.Annotations[v1alpha1.AnnotationMarkedFor],
		MovingPods:    node.Annotations[v1alpha1.AnnotationMovingPods],
		KeptUntil:     timeOf(v1alpha1.AnnotationKeptUntil),
		HeldFor:       node.Annotations[v1alpha1.AnnotationHeldFor],
	}
}

// AsOf clamps timestamps that lie in the future, as they do after the clock is set back. Otherwise the node would stay cordoned
// until the clock caught up.
func (m Marks) AsOf(now time.Time, drainTimeout time.Duration) Marks {
	m.UnneededSince, m.DrainingSince = NotAfter(m.UnneededSince, now), NotAfter(m.DrainingSince, now)
	m.KeptUntil = NotAfter(m.KeptUntil, now.Add(drainTimeout))
	return m
}

// NotAfter returns the earlier of two times.
func NotAfter(t, limit time.Time) time.Time {
	//chaos:guard a timestamp from the future is reset
	if t.After(limit) {
		return limit
	}
	return t
}

// Draining reports whether the node is cordoned for its pods to be moved.
func (m Marks) Draining() bool { return !m.DrainingSince.IsZero() }

func (m Marks) cordons() bool { return m.Draining() || m.HeldFor != "" }

// Removing reports whether the node is being drained in order to remove it.
func (m Marks) Removing() bool { return m.Draining() && m.MovingPods == "" }

// Moves reports whether the pod is listed in MovingPods.
func (m Marks) Moves(pod types.UID) bool {
	return slices.Contains(strings.Split(m.MovingPods, ","), string(pod))
}

// WriteTo sets these marks on the node, with the cordon, taint and load balancer exclusion label that go with them. It removes
// a cordon or that label only if Podtide set it.
func (m Marks) WriteTo(node *corev1.Node) {
	annotate := func(key, value string) {
		if value == "" {
			delete(node.Annotations, key)
			return
		}
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value)
	}
	annotate(v1alpha1.AnnotationUnneededSince, formatMark(m.UnneededSince))
	annotate(v1alpha1.AnnotationDrainingSince, formatMark(m.DrainingSince))
	annotate(v1alpha1.AnnotationMarkedFor, m.For)
	annotate(v1alpha1.AnnotationMovingPods, m.MovingPods)
	annotate(v1alpha1.AnnotationKeptUntil, formatMark(m.KeptUntil))
	annotate(v1alpha1.AnnotationHeldFor, m.HeldFor)

	switch ours := node.Annotations[v1alpha1.AnnotationCordoned] != ""; {
	case m.cordons() && !node.Spec.Unschedulable:
		node.Spec.Unschedulable = true
		annotate(v1alpha1.AnnotationCordoned, "true")
	case !m.cordons() && ours:
		//chaos:guard a drain that stops uncordons its node
		node.Spec.Unschedulable = false
		annotate(v1alpha1.AnnotationCordoned, "")
	}

	switch value, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]; {
	case m.Removing() && !excluded:
		metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelNodeExcludeBalancers, v1alpha1.FieldManager)
	case !m.Removing() && value == v1alpha1.FieldManager:
		delete(node.Labels, corev1.LabelNodeExcludeBalancers)
	}

	isUnneeded := func(taint corev1.Taint) bool { return taint.Key == v1alpha1.TaintUnneeded }
	if m.UnneededSince.IsZero() {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isUnneeded)
	} else if !slices.ContainsFunc(node.Spec.Taints, isUnneeded) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: v1alpha1.TaintUnneeded, Effect: corev1.TaintEffectPreferNoSchedule})
	}
}

// AreOn reports whether WriteTo would change nothing.
func (m Marks) AreOn(node *corev1.Node) bool {
	on := MarksOf(node)
	cordoned := node.Annotations[v1alpha1.AnnotationCordoned] != ""
	return m.UnneededSince.Equal(on.UnneededSince) && m.DrainingSince.Equal(on.DrainingSince) && m.KeptUntil.Equal(on.KeptUntil) &&
		m.For == on.For && m.MovingPods == on.MovingPods && m.HeldFor == on.HeldFor &&
		(m.cordons() && node.Spec.Unschedulable || !m.cordons() && !cordoned)
}

func formatMark(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Truncate(time.Millisecond).Format(time.RFC3339Nano)
}
