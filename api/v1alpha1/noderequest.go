package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeRequest stands for one machine. It is written before the cloud is called, and its UID is the
// idempotency token. Deleting it drains the node and ends the machine.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=podtide
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Group",type=string,JSONPath=`.spec.group`
// +kubebuilder:printcolumn:name="Machine",type=string,JSONPath=`.spec.machine`
// +kubebuilder:printcolumn:name="Zone",type=string,JSONPath=`.spec.zone`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Node",type=string,JSONPath=`.status.nodeName`
// +kubebuilder:printcolumn:name="Price/h",type=string,JSONPath=`.spec.pricePerHour`
// +kubebuilder:printcolumn:name="Provider ID",type=string,JSONPath=`.status.providerID`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeRequest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable; delete the NodeRequest to end its machine"
	Spec NodeRequestSpec `json:"spec"`
	// +optional
	Status NodeRequestStatus `json:"status,omitzero"`
}

// NodeRequestList is a list of NodeRequests.
//
// +kubebuilder:object:root=true
type NodeRequestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeRequest `json:"items"`
}

// NodeRequestSpec names the offering that a machine is bought from.
type NodeRequestSpec struct {
	// Group is the NodeGroup's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Group string `json:"group"`

	// Machine is the machine type.
	Machine string `json:"machine"`

	// Zone is empty in a group without zones.
	// +optional
	Zone string `json:"zone,omitempty"`

	// NeedsZone says that the cloud may choose another zone, and that the machine's pods could not run there.
	// +optional
	NeedsZone bool `json:"needsZone,omitempty"`

	// +kubebuilder:default=on-demand
	// +optional
	CapacityType CapacityType `json:"capacityType,omitempty"`

	// PricePerHour is the offering's price when it was chosen.
	// +optional
	PricePerHour Price `json:"pricePerHour,omitempty"`

	// PriceEstimated says that the price is Podtide's estimate, since the cloud gave none.
	// +optional
	PriceEstimated bool `json:"priceEstimated,omitempty"`

	// Allocatable is what the node is expected to offer. It counts as capacity until the node is ready.
	// +optional
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`

	// Labels are those that the offering gives the node, beside the group's.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Taints are those that the offering gives the node, beside the group's.
	// +listType=atomic
	// +optional
	Taints []corev1.Taint `json:"taints,omitempty"`

	// Pods are the pending pods, as namespace/name, that the machine was bought for.
	// +listType=atomic
	// +optional
	Pods []string `json:"pods,omitempty"`

	// Workloads names those pods' controllers, which outlast the pods.
	// +listType=atomic
	// +optional
	Workloads []string `json:"workloads,omitempty"`

	// Replaces names the nodes that are emptied once this machine is ready.
	// +listType=set
	// +optional
	Replaces []string `json:"replaces,omitempty"`

	// AdoptedProviderID is set when the machine was found running. Nothing is launched for such a request.
	// +optional
	AdoptedProviderID string `json:"adoptedProviderID,omitempty"`
}

// Phase is how far a machine has come.
type Phase string

// The phases, in the order that a machine passes through them.
const (
	// PhaseRequested means that the cloud has not yet accepted the request.
	PhaseRequested Phase = "Requested"
	// PhaseLaunched means that the machine exists and has no node yet.
	PhaseLaunched Phase = "Launched"
	// PhaseRegistered means that the node exists and is still starting.
	PhaseRegistered Phase = "Registered"
	// PhaseReady means that the node finished starting. It stays so if the node later fails.
	PhaseReady Phase = "Ready"
	// PhaseDraining means that the request is deleted or has failed, and the node is being emptied.
	PhaseDraining Phase = "Draining"
	// PhaseTerminating means that the cloud is ending the machine.
	PhaseTerminating Phase = "Terminating"
	// PhaseFailed means that there is no machine. The request stays a while to keep its offering set aside.
	PhaseFailed Phase = "Failed"
)

// NodeRequestStatus follows a machine from requested to ready.
type NodeRequestStatus struct {
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// ProviderID is the cloud's name for the machine, as in a Node's spec.providerID.
	// +optional
	ProviderID string `json:"providerID,omitempty"`

	// NodeName is the machine's node, once it has registered.
	// +optional
	NodeName string `json:"nodeName,omitempty"`

	// Failure is set when the machine could not be launched or never became a ready node, or the cloud is taking it back.
	// +optional
	Failure *Failure `json:"failure,omitempty"`

	// Conditions holds Ready, whose message says what the machine is waiting for.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Failure says why a machine was given up.
type Failure struct {
	// Reason is NoCapacity, QuotaExceeded, LaunchFailed, BootTimeout, Interrupted or AtRisk.
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// SetAsideUntil is when the offering may be tried again.
	SetAsideUntil metav1.Time `json:"setAsideUntil"`
}

// The reasons of a Failure.
const (
	FailureNoCapacity  = "NoCapacity"
	FailureQuota       = "QuotaExceeded"
	FailureLaunch      = "LaunchFailed"
	FailureBootTimeout = "BootTimeout"
	// FailureInterrupted means that the cloud will take the machine back, and FailureAtRisk that it soon may.
	FailureInterrupted = "Interrupted"
	FailureAtRisk      = "AtRisk"
)

// Interrupts reports whether the failure, which may be nil, is a notice from the cloud about a running machine.
func (f *Failure) Interrupts() bool {
	return f != nil && (f.Reason == FailureInterrupted || f.Reason == FailureAtRisk)
}
