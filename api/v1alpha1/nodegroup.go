package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeGroup is a set of machines that Podtide may launch for pending pods and remove when nobody needs them.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=podtide
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name becomes a node label, so it may have at most 63 characters"
// +kubebuilder:printcolumn:name="Min",type=integer,JSONPath=`.spec.minSize`
// +kubebuilder:printcolumn:name="Max",type=integer,JSONPath=`.spec.maxSize`
// +kubebuilder:printcolumn:name="Machines",type=integer,JSONPath=`.status.machines`
// +kubebuilder:printcolumn:name="Nodes",type=integer,JSONPath=`.status.readyNodes`
// +kubebuilder:printcolumn:name="Cost/h",type=string,JSONPath=`.status.costPerHour`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeGroup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec NodeGroupSpec `json:"spec"`
	// +optional
	Status NodeGroupStatus `json:"status,omitzero"`
}

// NodeGroupList is a list of NodeGroups.
//
// +kubebuilder:object:root=true
type NodeGroupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeGroup `json:"items"`
}

// NodeGroupSpec says which machines a group offers and what its nodes look like.
//
// +kubebuilder:validation:XValidation:rule="self.minSize <= self.maxSize",fieldPath=".minSize",message="must not exceed maxSize"
// +kubebuilder:validation:XValidation:rule="!has(self.provider.simulated) || (has(self.machines) && size(self.machines) > 0)",fieldPath=".machines",message="a simulated group has no cloud to ask, so list at least one machine"
type NodeGroupSpec struct {
	// MinSize is the number of machines that the group keeps, needed or not.
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	// +optional
	MinSize int32 `json:"minSize,omitempty"`

	// MaxSize is the most machines that the group may have.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=5000
	MaxSize int32 `json:"maxSize"`

	// Priority orders groups: higher is tried first. Among equals the cheapest plan wins.
	// +optional
	Priority int32 `json:"priority,omitempty"`

	// Zones are where the group's machines may run. Without any, a real cloud chooses and simulated nodes have no zone.
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +optional
	Zones []LabelValue `json:"zones,omitempty"`

	// Labels are put on each of the group's nodes.
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))",message="each key must be a label name, such as sku or example.com/team"
	// +kubebuilder:validation:XValidation:rule="!['podtide.io/node-group', 'podtide.io/capacity-type', 'kubernetes.io/hostname', 'topology.kubernetes.io/zone', 'node.kubernetes.io/instance-type'].exists(k, k in self)",message="Podtide sets the group, capacity type, hostname, zone and instance type labels itself; use zones, machines or requirements"
	// +optional
	Labels map[string]LabelValue `json:"labels,omitempty"`

	// Taints are put on each of the group's nodes.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=key
	// +listMapKey=effect
	// +optional
	Taints []Taint `json:"taints,omitempty"`

	// StartupTaints are expected on a new node and lifted by something else. Pods need not tolerate them.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=key
	// +listMapKey=effect
	// +optional
	StartupTaints []Taint `json:"startupTaints,omitempty"`

	// Requirements narrow the offerings to those whose node would match them all.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Requirements []Requirement `json:"requirements,omitempty"`

	// Machines are the machine types on offer. On a real cloud they override what the cloud reports of those types.
	// +kubebuilder:validation:MaxItems=2000
	// +listType=map
	// +listMapKey=type
	// +listMapKey=capacityType
	// +optional
	Machines []MachineType `json:"machines,omitempty"`

	// Spare is room that the group keeps free, so that pods start without waiting for a machine.
	// +optional
	Spare *Spare `json:"spare,omitempty"`

	// BootTimeout is how long a machine may take to become a ready node before it is given up.
	// +kubebuilder:default="15m"
	// +kubebuilder:validation:XValidation:rule="self.matches('[1-9]')",message="must be above zero, such as 15m"
	// +optional
	BootTimeout *Duration `json:"bootTimeout,omitempty"`

	// Rebalance moves pods between nodes that all stay. It is off by default.
	// +optional
	Rebalance Rebalance `json:"rebalance,omitzero"`

	// ScaleDown says when nodes are removed.
	// +kubebuilder:default={}
	// +optional
	ScaleDown ScaleDown `json:"scaleDown,omitzero"`

	// Paused makes Podtide plan and report for this group, and change nothing.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// DeletionPolicy says what deleting the group does to its machines: Orphan leaves them, Delete drains and ends them.
	// +kubebuilder:default=Orphan
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// Provider says where the machines come from.
	Provider Provider `json:"provider"`
}

// MachineType is one kind of machine at one price.
type MachineType struct {
	// Type is the cloud's name for the machine, such as m6i.xlarge.
	// +kubebuilder:validation:MinLength=1
	Type LabelValue `json:"type"`

	// Allocatable is what the node leaves for pods. The pod count defaults to 110.
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:validation:XValidation:rule="'cpu' in self && 'memory' in self",message="must give cpu and memory, such as {cpu: 3920m, memory: 14Gi}"
	Allocatable corev1.ResourceList `json:"allocatable"`

	// PricePerHour is the machine's price, such as "0.526".
	PricePerHour Price `json:"pricePerHour"`

	// CapacityType is on-demand or spot.
	// +kubebuilder:default=on-demand
	// +optional
	CapacityType CapacityType `json:"capacityType,omitempty"`

	// Arch is the processor architecture. It defaults to the group's kubernetes.io/arch label, else amd64.
	// +kubebuilder:validation:Enum=amd64;arm64
	// +optional
	Arch string `json:"arch,omitempty"`
}

// Spare is room for pods that have not been created yet.
type Spare struct {
	// Pods is how many such pods there is always room for.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	Pods int32 `json:"pods"`

	// Requests is the size of each.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=16
	// +kubebuilder:validation:XValidation:rule="self.all(name, !string(self[name]).startsWith('-'))",message="must hold no negative amount"
	Requests corev1.ResourceList `json:"requests"`
}

// DeletionPolicy says what deleting a group does to its machines.
//
// +kubebuilder:validation:Enum=Orphan;Delete
type DeletionPolicy string

// The deletion policies.
const (
	DeletionPolicyOrphan DeletionPolicy = "Orphan"
	DeletionPolicyDelete DeletionPolicy = "Delete"
)

// NodeGroupStatus is what Podtide last saw of a group.
type NodeGroupStatus struct {
	// Machines counts the group's machines, including those on their way and those being removed.
	// +optional
	Machines int32 `json:"machines"`

	// ReadyNodes counts the machines that are ready for pods.
	// +optional
	ReadyNodes int32 `json:"readyNodes"`

	// CostPerHour is the price of the group's machines.
	// +optional
	CostPerHour Price `json:"costPerHour,omitempty"`

	// LastMove is when Podtide last began to move pods off one of the group's nodes. The cooldown runs from it.
	// +optional
	LastMove *metav1.Time `json:"lastMove,omitempty"`

	// Attempts is how the group's moves have fared since the workloads last changed.
	// +optional
	Attempts *Attempts `json:"attempts,omitempty"`

	// Learned is what running nodes showed of each machine type. It outlives them, so that a group at zero is planned right.
	// +listType=map
	// +listMapKey=type
	// +optional
	Learned []LearnedMachine `json:"learned,omitempty"`

	// Cloud is what a real cloud last said of the group.
	// +optional
	Cloud *CloudStatus `json:"cloud,omitempty"`

	// ZoneMisses holds the zones in which pods need a machine, and which the cloud has since passed over.
	// +listType=map
	// +listMapKey=zone
	// +optional
	ZoneMisses []ZoneMiss `json:"zoneMisses,omitempty"`

	// ProtectedMachines are those that Podtide has protected from the cloud's scale-in while it lowers the group's count.
	// +listType=atomic
	// +optional
	ProtectedMachines []string `json:"protectedMachines,omitempty"`

	// UnlistedMachines have a Ready node, but the cloud does not list them in the group. They are never drained.
	// +listType=atomic
	// +optional
	UnlistedMachines []string `json:"unlistedMachines,omitempty"`

	// Launches counts the NodeRequests that the group has launched machines with. The next is named after the next number.
	// +optional
	Launches int64 `json:"launches,omitempty"`

	// Backoffs holds the workloads whose pods did not run on the machines that were launched for them.
	// +listType=map
	// +listMapKey=workload
	// +optional
	Backoffs []LaunchBackoff `json:"backoffs,omitempty"`

	// Conditions holds Ready: whether the group can launch machines. Contested is there while another
	// autoscaler is active on the group, Misconfigured while a setting in the cloud works against Podtide,
	// MachinesUnlisted while there are unlistedMachines, and BackingOff while launches for a workload are held back.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// LearnedMachine is what a machine type's nodes really look like.
type LearnedMachine struct {
	Type string `json:"type"`

	// Declared is the allocatable that was expected at the time. The lesson is forgotten when that changes.
	// +optional
	Declared corev1.ResourceList `json:"declared,omitempty"`

	// Allocatable includes the CSI drivers' attach limits.
	// +optional
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`

	// Labels are those that the nodes gained after boot and that a DaemonSet selects on, and an
	// architecture, operating system or region that is not as was declared.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// NodeLabels are the labels that the nodes show in every zone, beyond those that the group and the cloud declare.
	// +optional
	NodeLabels map[string]string `json:"nodeLabels,omitempty"`

	// Zones holds each zone in which the type has been seen, with the further labels that its nodes show there.
	// +listType=atomic
	// +optional
	Zones []LearnedZone `json:"zones,omitempty"`

	// NodePods is what the pods that run once per node take from it, leaving out those of apps/v1 DaemonSets.
	// +optional
	NodePods *NodePods `json:"nodePods,omitempty"`
}

// LearnedZone is what a machine type's nodes look like in one zone.
type LearnedZone struct {
	// Name is empty for nodes outside any zone.
	// +optional
	Name string `json:"name,omitempty"`

	// +optional
	Labels map[string]string `json:"labels,omitempty"`
}

// NodePods sums up a node's static pods, and those that other controllers run once per node.
type NodePods struct {
	// Requests includes their number, as pods.
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`

	// +listType=atomic
	// +optional
	HostPorts []HostPort `json:"hostPorts,omitempty"`
}

// HostPort is a port of the node that a pod holds.
type HostPort struct {
	Port     int32           `json:"port"`
	Protocol corev1.Protocol `json:"protocol"`
	// +optional
	IP string `json:"ip,omitempty"`
}
