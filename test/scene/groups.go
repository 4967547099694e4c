package scene

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
)

// GroupOption changes a group.
type GroupOption = func(*v1alpha1.NodeGroupSpec)

// Machine adds a machine type.
func Machine(name, allocatable string, price float64) GroupOption {
	return func(spec *v1alpha1.NodeGroupSpec) {
		spec.Machines = append(spec.Machines, v1alpha1.MachineType{Type: v1alpha1.LabelValue(name), Allocatable: Resources(allocatable), PricePerHour: v1alpha1.NewPrice(price)})
	}
}

// Zones sets the zones.
func Zones(zones ...v1alpha1.LabelValue) GroupOption {
	return func(spec *v1alpha1.NodeGroupSpec) { spec.Zones = zones }
}

// Size sets minSize and maxSize.
func Size(least, most int32) GroupOption {
	return func(spec *v1alpha1.NodeGroupSpec) { spec.MinSize, spec.MaxSize = least, most }
}

// NodeLabels adds labels, written "a=1 b=2".
func NodeLabels(list string) GroupOption {
	return func(spec *v1alpha1.NodeGroupSpec) {
		if spec.Labels == nil {
			spec.Labels = map[string]v1alpha1.LabelValue{}
		}
		for key, value := range pairs(list) {
			spec.Labels[key] = v1alpha1.LabelValue(value)
		}
	}
}

// Tainted adds a NoSchedule taint.
func Tainted(key v1alpha1.LabelName) GroupOption {
	return func(spec *v1alpha1.NodeGroupSpec) {
		spec.Taints = append(spec.Taints, v1alpha1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
}

// Duration returns a pointer to a duration, for a NodeGroup's spec.
func Duration(text v1alpha1.Duration) *v1alpha1.Duration { return &text }

// NewGroup returns a simulated group of up to 5,000 machines that boot at once.
func NewGroup(name string, options ...GroupOption) *v1alpha1.NodeGroup {
	group := &v1alpha1.NodeGroup{ObjectMeta: metav1.ObjectMeta{Name: name}}
	group.Spec.MaxSize, group.Spec.Provider.Simulated = 5000, &v1alpha1.SimulatedProvider{BootTime: Duration("0")}
	for _, option := range options {
		option(&group.Spec)
	}
	return group
}
