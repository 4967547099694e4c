package cloud

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Shape is a machine type's hardware.
type Shape struct {
	Arch                           string
	CPUs, MemoryMiB, DiskGiB, Pods int64
	GPUs                           int64
	GPUResource                    corev1.ResourceName
}

// Allocatable estimates what a node leaves for pods, by the reservations of the clouds' own node images.
// The group's first node of that type corrects it.
func (s Shape) Allocatable() corev1.ResourceList {
	reservedCPU := 60 + 10*min(s.CPUs-1, 1) + 5*min(max(s.CPUs-2, 0), 2) + 5*max(s.CPUs-4, 0)/2
	// The hypervisor and the kernel keep some memory before the kubelet keeps its own and its eviction margin.
	memory := s.MemoryMiB*925/1000 - min(255+11*s.Pods, s.MemoryMiB/4) - 100
	allocatable := corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewMilliQuantity(1000*s.CPUs-reservedCPU, resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(max(memory, 0)<<20, resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(max(s.DiskGiB*9/10-1, 0)<<30, resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(s.Pods, resource.DecimalSI),
	}
	if s.GPUs > 0 {
		allocatable[s.GPUResource] = *resource.NewQuantity(s.GPUs, resource.DecimalSI)
	}
	return allocatable
}

// EstimatedPrice stands in for a price that the cloud does not give. It is good for ranking machines, not for a bill.
func (s Shape) EstimatedPrice(spot bool) float64 {
	price := 0.03*float64(s.CPUs) + 0.0045*float64(s.MemoryMiB)/1024 + 0.7*float64(s.GPUs)
	if spot {
		return 0.35 * price
	}
	return price
}

// Template is what a group's tags say of its future nodes.
type Template struct {
	Labels    map[string]string
	Taints    []corev1.Taint
	Resources corev1.ResourceList
	// Warnings name the tags that could not be read.
	Warnings []string
}

// ReadTemplate reads Cluster Autoscaler's node-template tags.
func ReadTemplate(tags map[string]string) Template {
	t := Template{Labels: map[string]string{}, Resources: corev1.ResourceList{}}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		rest, isTemplate := strings.CutPrefix(key, "k8s.io/cluster-autoscaler/node-template/")
		if !isTemplate {
			continue
		}
		kind, name, _ := strings.Cut(rest, "/")
		if problem := t.read(kind, name, strings.TrimSpace(tags[key])); problem != "" {
			t.Warnings = append(t.Warnings, fmt.Sprintf("the tag %s=%q is ignored: %s", key, tags[key], problem))
		}
	}
	return t
}

func (t *Template) read(kind, name, value string) (problem string) {
	switch kind {
	case "label":
		if len(validation.IsQualifiedName(name))+len(validation.IsValidLabelValue(value)) > 0 {
			return "it is not a valid label"
		}
		t.Labels[name] = value
	case "taint":
		taint, valid := ParseTaint(name + "=" + value)
		if !valid {
			return "write a taint as value:effect, such as gpu:NoSchedule"
		}
		t.Taints = append(t.Taints, taint)
	case "resources":
		amount, err := resource.ParseQuantity(value)
		if err != nil {
			return "write a quantity, such as 100Gi"
		}
		t.Resources[corev1.ResourceName(name)] = amount
	}
	return ""
}

// ParseTaint reads key=value:effect or key:effect.
func ParseTaint(text string) (corev1.Taint, bool) {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	taint := corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	return taint, slices.Contains(effects, taint.Effect) && len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) == 0
}

// HasTags reports whether tags include all that are wanted. An empty wanted value matches any.
func HasTags(tags, wanted map[string]string) bool {
	for key, want := range wanted {
		if value, present := tags[key]; !present || (want != "" && value != want) {
			return false
		}
	}
	return true
}
