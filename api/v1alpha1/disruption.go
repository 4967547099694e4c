package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Disruption is one removal of nodes, or one move of pods, that Podtide has decided on. Podtide creates it, checks it again in
// every plan, and deletes it once it is finished or no longer possible. Deleting it yourself stops nothing; to keep a node, give
// the node the annotation podtide.io/do-not-disrupt.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=podtide
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.spec.reason`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Nodes",type=string,JSONPath=`.spec.nodes`
// +kubebuilder:printcolumn:name="Replacements",type=string,JSONPath=`.spec.replacements`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.spec.message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Disruption struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DisruptionSpec `json:"spec"`
	// +optional
	Status DisruptionStatus `json:"status,omitzero"`
}

// DisruptionList is a list of Disruptions.
//
// +kubebuilder:object:root=true
type DisruptionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Disruption `json:"items"`
}

// DisruptionSpec says which nodes are drained, why, and what takes their place.
type DisruptionSpec struct {
	// Reason is the code that `podtide plan` gives, such as underused or replaced.
	Reason string `json:"reason"`

	// Message explains the decision as it was made.
	// +optional
	Message string `json:"message,omitempty"`

	// Nodes lists the nodes that have yet to be drained, in that order.
	// +listType=atomic
	Nodes []string `json:"nodes"`

	// Replacements lists the NodeRequests of the machines that must be ready before the nodes are drained.
	// +listType=atomic
	// +optional
	Replacements []string `json:"replacements,omitempty"`
}

// DisruptionPhase is how far a Disruption has come.
type DisruptionPhase string

// The phases, in order.
const (
	DisruptionWaiting   DisruptionPhase = "Waiting"
	DisruptionLaunching DisruptionPhase = "Launching"
	DisruptionDraining  DisruptionPhase = "Draining"
)

// DisruptionStatus is the progress of a Disruption. It is not a subresource, so that the phase and the replacements change in
// one write.
type DisruptionStatus struct {
	// Phase is Waiting until the waiting periods and budgets allow the disruption, Launching until its replacements are ready,
	// and then Draining.
	// +optional
	Phase DisruptionPhase `json:"phase,omitempty"`

	// LastProgress is when the phase or the list of nodes last changed.
	// +optional
	LastProgress metav1.Time `json:"lastProgress,omitzero"`
}
