// Package placement makes the packing scheduler follow the plan. The planner reserves capacity on nodes for the pods that it
// places there, and Cluster.Filter narrows the scheduler's choice of nodes to match. It never reads a cluster or a clock.
package placement

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podtide/podtide/internal/kube/gang"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

const (
	// ConfigMap holds the Reservations, as JSON under DataKey. Podtide reserves nothing unless it exists.
	ConfigMap = "podtide-reservations"
	DataKey   = "reservations.json"

	// Lifetime is how long reservations last after the controllers stop renewing them.
	Lifetime = 3 * time.Minute
	// maxBytes leaves room for metadata in a ConfigMap's 1 MiB.
	maxBytes = 900 << 10
)

// Reservations is everything that is reserved.
type Reservations struct {
	Deadline time.Time          `json:"deadline,omitzero"`
	Nodes    []NodeReservations `json:"nodes,omitempty"`
}

// NodeReservations is what is reserved on one node.
type NodeReservations struct {
	// NodeRequest names a machine of a NodeGroup, which may have no Node yet. Node names any other node.
	NodeRequest  string        `json:"nodeRequest,omitempty"`
	Node         string        `json:"node,omitempty"`
	Reservations []Reservation `json:"reservations"`
}

// Reservation holds capacity for a workload's pods of one size. It names no pod, since evicted and waking pods don't exist yet.
type Reservation struct {
	Workload string              `json:"workload"`
	Requests corev1.ResourceList `json:"requests,omitempty"`
	// Pods is how many such pods the node should have, including those that it has already. So a reservation fills up as
	// pods are bound, and needs no update.
	Pods     int   `json:"pods"`
	Priority int32 `json:"priority,omitempty"`
	// Conflicts means that the pods have host ports, or that an anti-affinity keeps them off some nodes.
	Conflicts bool `json:"conflicts,omitempty"`
	// Devices means that the pods have device claims, which Requests does not show.
	Devices bool `json:"devices,omitempty"`
	// Moving means that some of the pods replace evicted ones. Such a reservation outlives the evicted pods until KeepUntil,
	// because their controller may be slow to recreate them.
	Moving    bool        `json:"moving,omitempty"`
	KeepUntil metav1.Time `json:"keepUntil,omitzero"`
}

// InForce is also false for a deadline that is too far away, as it is after the clock is set back.
func (r *Reservations) InForce(now time.Time) bool {
	left := r.Deadline.Sub(now)
	return left > 0 && left <= 2*Lifetime
}

// With returns the reservations that are in force, followed by those in more for the nodes that have none. r may be nil.
// It drops what is stored for the NodeRequests in launching, since that was for an earlier launch that did not happen.
func (r *Reservations) With(more []NodeReservations, launching sets.Set[string], now time.Time) (all []NodeReservations) {
	if r == nil || !r.InForce(now) {
		return more
	}
	type name struct{ request, node string }
	kept := sets.New[name]()
	for _, n := range r.Nodes {
		if !launching.Has(n.NodeRequest) {
			all = append(all, n)
			kept.Insert(name{n.NodeRequest, n.Node})
		}
	}
	return append(all, slices.DeleteFunc(slices.Clone(more), func(n NodeReservations) bool { return kept.Has(name{n.NodeRequest, n.Node}) })...)
}

// Decode reads the ConfigMap. One with no data reserves nothing.
func Decode(stored *corev1.ConfigMap) (Reservations, error) {
	var r Reservations
	if text := stored.Data[DataKey]; text != "" {
		if err := json.Unmarshal([]byte(text), &r); err != nil {
			return Reservations{}, fmt.Errorf("ConfigMap %s/%s: %s: %w", stored.Namespace, stored.Name, DataKey, err)
		}
	}
	return r, nil
}

// Encode returns the ConfigMap's data. If that would be too large, it leaves out the last nodes, and says how many.
func (r Reservations) Encode() (text string, dropped int, err error) {
	for all := len(r.Nodes); ; {
		encoded, err := json.Marshal(r)
		if err != nil || len(encoded) <= maxBytes {
			return string(encoded), all - len(r.Nodes), err
		}
		r.Nodes = r.Nodes[:int64(len(r.Nodes))*maxBytes/int64(len(encoded))]
	}
}

// Class identifies the pods that may use a reservation.
type Class struct{ Workload, Size string }

// Class returns the class of the reservation's pods.
func (r Reservation) Class() Class { return Class{r.Workload, SizeOf(r.Requests)} }

// WorkloadOf names the pods that can take each other's places, as in "shop/ReplicaSet/web". A ReplicaSet's name loses its
// revision, because the next pod may belong to the next revision. A StatefulSet's pods each have their own volumes, and keep
// their names, so each is a workload by itself. A ProvisioningRequest reserves room before its pods' controller is known.
func WorkloadOf(pod *corev1.Pod) string {
	if request := pod.Annotations[gang.AnnotationConsumesRoom]; request != "" {
		return pod.Namespace + "/" + gang.KindRequest + "/" + request
	}
	controller := metav1.GetControllerOfNoCopy(pod)
	if controller == nil || controller.Kind == "StatefulSet" {
		return pod.Namespace + "/Pod/" + pod.Name
	}
	return pod.Namespace + "/" + controller.Kind + "/" + podutil.TrimRevision(pod, controller.Name)
}

// SizeOf is the same for equal requests, however their quantities are written.
func SizeOf(requests corev1.ResourceList) string { return amountsOf(requests).String() }

// amounts are in the scheduler's units: millicores for CPU, and whole units for the rest.
type amounts map[corev1.ResourceName]int64

func (a amounts) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(a)) {
		text.WriteString(string(name) + "=" + strconv.FormatInt(a[name], 10) + " ")
	}
	return text.String()
}

func amountsOf(list corev1.ResourceList) amounts {
	a := make(amounts, len(list))
	for name, quantity := range list {
		switch {
		case quantity.Sign() <= 0:
		case name == corev1.ResourceCPU:
			a[name] = quantity.MilliValue()
		default:
			a[name] = quantity.Value()
		}
	}
	return a
}

// podAmounts includes the pod itself, which counts against the node's limit on pods.
func podAmounts(requests corev1.ResourceList) amounts {
	a := amountsOf(requests)
	a[corev1.ResourcePods] = 1
	return a
}
