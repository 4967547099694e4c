package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClusterLimit limits the total size and cost of the cluster, across all NodeGroups. Podtide launches no machine that would
// exceed a limit, but it never removes a node to get below one. If there are several ClusterLimits, all of them apply.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=podtide
// +kubebuilder:printcolumn:name="CPU",type=string,JSONPath=`.spec.cpu`
// +kubebuilder:printcolumn:name="Memory",type=string,JSONPath=`.spec.memory`
// +kubebuilder:printcolumn:name="GPUs",type=integer,JSONPath=`.spec.gpus`
// +kubebuilder:printcolumn:name="Cost/h",type=string,JSONPath=`.spec.costPerHour`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterLimit struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ClusterLimitSpec `json:"spec"`
}

// ClusterLimitList is a list of ClusterLimits.
//
// +kubebuilder:object:root=true
type ClusterLimitList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterLimit `json:"items"`
}

// ClusterLimitSpec holds the limits. A limit that is left out does not apply.
type ClusterLimitSpec struct {
	// CPU is the limit on the total allocatable CPU of all nodes, in cores. Nodes that belong to no NodeGroup count too.
	// +kubebuilder:validation:XValidation:rule="!string(self).startsWith('-')",message="must not be negative"
	// +optional
	CPU *resource.Quantity `json:"cpu,omitempty"`

	// Memory is the limit on the total allocatable memory of all nodes, such as 512Gi.
	// +kubebuilder:validation:XValidation:rule="!string(self).startsWith('-')",message="must not be negative"
	// +optional
	Memory *resource.Quantity `json:"memory,omitempty"`

	// GPUs is the limit on the total number of GPUs and similar accelerators on all nodes.
	// +kubebuilder:validation:Minimum=0
	// +optional
	GPUs *int32 `json:"gpus,omitempty"`

	// CostPerHour is the limit on the total price of all NodeGroups' machines, in US dollars per hour, such as "25".
	// +optional
	CostPerHour *Price `json:"costPerHour,omitempty"`

	// MinPodPriority is the lowest pod priority that Podtide launches a machine for. Pods of lower priority only use existing
	// free capacity. The default is -10.
	// +optional
	MinPodPriority *int32 `json:"minPodPriority,omitempty"`
}
