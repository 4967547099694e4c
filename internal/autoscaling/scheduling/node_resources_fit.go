package scheduling

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// Resources holds one amount for each resource that any pod of the cluster asks for: millicores for CPU, units for the rest.
type Resources []int64

const (
	cpu = iota
	memory
	podCount
)

// plenty stands for "no limit", and caps absurd requests so that sums cannot overflow.
const plenty = 1 << 52

// Holds reports whether there is room for the request. As in the scheduler, asking for none of a resource always fits.
func (r Resources) Holds(request Resources) bool {
	for i, amount := range request {
		if amount > r[i] && amount > 0 {
			return false
		}
	}
	return true
}

// Add adds other to r that many times.
func (r Resources) Add(other Resources, times int64) {
	for i, amount := range other {
		r[i] += amount * times
	}
}

// Footprint is what a pod takes from a node.
type Footprint struct {
	// Requests leaves out the volumes that the pod shares with others. Beside adds them.
	Requests Resources
	// Accelerators counts the GPUs and similar devices among them.
	Accelerators int64

	shared []sharedVolume
}

const attachLimitPrefix = corev1.ResourceAttachableVolumesPrefix + "csi-"

// AttachLimit names the resource that stands for a CSI driver's limit on attached volumes.
func AttachLimit(driver string) corev1.ResourceName {
	return corev1.ResourceName(attachLimitPrefix + driver)
}

// AttachDriver is the inverse of AttachLimit.
func AttachDriver(name corev1.ResourceName) (string, bool) {
	return strings.CutPrefix(string(name), attachLimitPrefix)
}

// sharesRequests is true of replicas that a cache gave one copy of their containers. Adding those up is a third of a large plan.
func sharesRequests(a, b *corev1.Pod) bool {
	same := func(a, b []corev1.Container) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }
	plain := func(pod *corev1.Pod) bool {
		return pod.Spec.Resources == nil && pod.Spec.Overhead == nil && !podutil.IsResizing(&pod.Status)
	}
	return same(a.Spec.Containers, b.Spec.Containers) && same(a.Spec.InitContainers, b.Spec.InitContainers) && plain(a) && plain(b)
}

func (c *Cluster) footprintOf(pod *corev1.Pod, attachments []attachment, key *keyBuffer) *Footprint {
	list := podutil.Requests(pod)
	var shared []sharedVolume
	for _, a := range attachments {
		if volume, isShared := c.shared[a]; isShared {
			shared = append(shared, volume)
			continue
		}
		count := list[AttachLimit(a.driver)]
		list[AttachLimit(a.driver)] = *resource.NewQuantity(count.Value()+1, resource.DecimalSI)
	}
	c.dimensions.include(list)
	requests := make(Resources, len(c.dimensions.names))
	requests[podCount] = 1
	key.reset()
	key.number(len(shared))
	for _, volume := range shared {
		key.number(volume.id)
	}
	for i, name := range c.dimensions.names {
		if quantity, asked := list[name]; asked && i != podCount {
			requests[i] = amountOf(name, quantity)
		}
		if requests[i] != 0 {
			key.number(i)
			key.number(int(requests[i]))
		}
	}
	footprint := c.footprints[string(*key)]
	if footprint == nil {
		footprint = &Footprint{Requests: requests, Accelerators: Accelerators(list), shared: shared}
		c.footprints[string(*key)] = footprint
	}
	return footprint
}

func amountOf(name corev1.ResourceName, quantity resource.Quantity) int64 {
	scale, limit := resource.Scale(0), float64(plenty)
	if name == corev1.ResourceCPU {
		scale, limit = resource.Milli, plenty/1000
	}
	if quantity.AsApproximateFloat64() >= limit {
		return plenty
	}
	return max(quantity.ScaledValue(scale), 0)
}

// dimensions gives each resource its place in Resources.
type dimensions struct {
	names []corev1.ResourceName
	known map[corev1.ResourceName]bool
}

func newDimensions() dimensions {
	return dimensions{
		names: []corev1.ResourceName{cpu: corev1.ResourceCPU, memory: corev1.ResourceMemory, podCount: corev1.ResourcePods},
		known: map[corev1.ResourceName]bool{corev1.ResourceCPU: true, corev1.ResourceMemory: true, corev1.ResourcePods: true},
	}
}

func (d *dimensions) include(list corev1.ResourceList) {
	for name := range list {
		if d.known[name] {
			continue
		}
		// Sorted, so that the same input always gives the same plan.
		for _, name := range slices.Sorted(maps.Keys(list)) {
			if !d.known[name] {
				d.known[name] = true
				d.names = append(d.names, name)
			}
		}
		return
	}
}

func (d *dimensions) widen(r Resources) Resources {
	return append(r, make(Resources, len(d.names)-len(r))...)
}

func (d *dimensions) allocatable(list corev1.ResourceList) Resources {
	r := make(Resources, len(d.names))
	for i, name := range d.names {
		if quantity, listed := list[name]; listed {
			r[i] = amountOf(name, quantity)
		} else if _, isLimit := AttachDriver(name); isLimit {
			r[i] = plenty
		}
	}
	return r
}

// ResourceName names the resource at a place in Resources.
func (c *Cluster) ResourceName(place int) corev1.ResourceName { return c.dimensions.names[place] }

// Quantity spells an amount of the resource at a place in Resources, such as 500m or 2Gi.
func Quantity(place int, amount int64) string {
	switch amount = max(amount, 0); {
	case place == cpu:
		return resource.NewMilliQuantity(amount, resource.DecimalSI).String()
	case amount%1024 == 0:
		return resource.NewQuantity(amount, resource.BinarySI).String()
	}
	return resource.NewQuantity(amount, resource.DecimalSI).String()
}

func (c *Cluster) shortage(pod *Pod, node *Node) *Reason {
	for i, amount := range pod.Footprint.Beside(node.Pods) {
		if amount > 0 && amount > node.Free[i] {
			return &Reason{Code: CodeResources, Message: fmt.Sprintf("needs %s %s and %s is free", Quantity(i, amount), c.ResourceName(i), Quantity(i, node.Free[i]))}
		}
	}
	return nil
}

// CodeResources is the code of a refusal for lack of room.
const CodeResources = "insufficient-resources"
