package scheduling

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// Resources holds one amount for each resource that any pod of the cluster asks for: millicores for CPU, units for the rest.
type Resources []int64

const (
	cpu = iota
	memory
	podCount
)

// unlimited stands for "no limit". Larger requests are capped at it, so that sums cannot overflow.
const unlimited = 1 << 52

// Fits reports whether the request fits in r. As in the scheduler, a request of zero fits even where r is negative.
func (r Resources) Fits(request Resources) bool {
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

// PodResources is what a pod requests from a node.
type PodResources struct {
	// Requests omits attachments of volumes that are shared with other pods. RequestsWith adds them.
	Requests Resources
	// Accelerators is the number of GPUs and similar devices requested.
	Accelerators int64

	shared []sharedVolume
	claims *podClaims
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

// sameRequests lets the requests of replicas be summed only once, which saves a third of the time of a large plan.
// It may be false for equal quantities that are written differently.
func sameRequests(a, b *corev1.Pod) bool {
	same := func(a, b []corev1.Container) bool {
		// In the pod cache, most replicas point at the same containers.
		return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.EqualFunc(a, b, func(a, b corev1.Container) bool {
			return maps.Equal(a.Resources.Requests, b.Resources.Requests) && ptr.Equal(a.RestartPolicy, b.RestartPolicy)
		}))
	}
	return same(a.Spec.Containers, b.Spec.Containers) && same(a.Spec.InitContainers, b.Spec.InitContainers) &&
		podutil.OnlyContainersRequest(a) && podutil.OnlyContainersRequest(b)
}

func (c *Cluster) podResourcesOf(pod *corev1.Pod, attachments []attachment, claims podClaims, key *keyBuffer) *PodResources {
	list := podutil.Requests(pod)
	claims.addRequests(list, 1)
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
	claims.addToKey(key)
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
	resources := c.podResources[string(*key)]
	if resources == nil {
		resources = &PodResources{Requests: requests, Accelerators: Accelerators(list), shared: shared}
		c.devices.addClaims(resources, pod, claims)
		c.podResources[string(*key)] = resources
	}
	return resources
}

func amountOf(name corev1.ResourceName, quantity resource.Quantity) int64 {
	scale, limit := resource.Scale(0), float64(unlimited)
	if name == corev1.ResourceCPU {
		scale, limit = resource.Milli, unlimited/1000
	}
	if quantity.AsApproximateFloat64() >= limit {
		return unlimited
	}
	return max(quantity.ScaledValue(scale), 0)
}

// dimensions gives each resource its index in Resources.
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

func (d *dimensions) padded(r Resources) Resources {
	return append(r, make(Resources, len(d.names)-len(r))...)
}

func (d *dimensions) allocatable(list corev1.ResourceList) Resources {
	r := make(Resources, len(d.names))
	for i, name := range d.names {
		if quantity, listed := list[name]; listed {
			r[i] = amountOf(name, quantity)
		} else if _, isLimit := AttachDriver(name); isLimit {
			r[i] = unlimited
		}
	}
	return r
}

// ResourceName returns the name of the resource at an index in Resources.
func (c *Cluster) ResourceName(index int) corev1.ResourceName { return c.dimensions.names[index] }

// RequestsOf returns what the pod's containers request. For an evicted pod, that is what its replacement will request.
func (c *Cluster) RequestsOf(pod *Pod) corev1.ResourceList {
	list := corev1.ResourceList{}
	for i, amount := range pod.Resources.Requests {
		if _, isLimit := AttachDriver(c.ResourceName(i)); amount > 0 && i != podCount && !isLimit {
			list[c.ResourceName(i)] = *quantityOf(i, amount)
		}
	}
	if claims := pod.Resources.claims; claims != nil {
		claims.addRequests(list, -1)
	}
	return list
}

// Quantity formats an amount of the resource at an index in Resources, such as 500m or 2Gi.
func Quantity(index int, amount int64) string { return quantityOf(index, max(amount, 0)).String() }

func quantityOf(index int, amount int64) *resource.Quantity {
	switch {
	case index == cpu:
		return resource.NewMilliQuantity(amount, resource.DecimalSI)
	case amount%1024 == 0:
		return resource.NewQuantity(amount, resource.BinarySI)
	}
	return resource.NewQuantity(amount, resource.DecimalSI)
}

func (c *Cluster) insufficientResource(pod *Pod, node *Node) *Reason {
	for i, amount := range pod.Resources.RequestsWith(node.Pods) {
		if amount > 0 && amount > node.Free[i] {
			return &Reason{Code: CodeResources, Message: fmt.Sprintf("needs %s %s and %s is free", Quantity(i, amount), c.ResourceName(i), Quantity(i, node.Free[i]))}
		}
	}
	return nil
}

// CodeResources is the reason code for a pod whose requests exceed a node's free capacity.
const CodeResources = "insufficient-resources"
