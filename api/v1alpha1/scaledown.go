package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// ScaleDown says when a group's nodes are removed.
//
// +kubebuilder:validation:XValidation:rule="!has(self.maxAgeGracePeriod) || has(self.maxAge)",fieldPath=".maxAgeGracePeriod",message="counts from maxAge, so set that too"
type ScaleDown struct {
	// EmptyAfter is how long a node must hold only DaemonSet, mirror and finished pods before it is removed.
	// +kubebuilder:default="30s"
	// +optional
	EmptyAfter *Duration `json:"emptyAfter,omitempty"`

	// UnderusedAfter is how long a node's pods must fit elsewhere, or on cheaper machines, before they are moved.
	// +kubebuilder:default="10m"
	// +optional
	UnderusedAfter *Duration `json:"underusedAfter,omitempty"`

	// MinNodeAge is how old a node must be before its pods are moved. It defaults to underusedAfter.
	// +optional
	MinNodeAge *Duration `json:"minNodeAge,omitempty"`

	// Cooldown is the pause between one round of moves and the next. It defaults to a tenth of underusedAfter.
	// +optional
	Cooldown *Duration `json:"cooldown,omitempty"`

	// MinSavingPercent is how much cheaper new machines must be than the nodes that they replace. 100 replaces none.
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	// +optional
	MinSavingPercent int32 `json:"minSavingPercent,omitempty"`

	// DrainTimeout is how long a node may refuse to empty before its cordon is lifted.
	// +kubebuilder:default="10m"
	// +optional
	DrainTimeout *Duration `json:"drainTimeout,omitempty"`

	// UnreadyAfter is how long a node may stay NotReady before it is replaced.
	// +kubebuilder:default="10m"
	// +optional
	UnreadyAfter *Duration `json:"unreadyAfter,omitempty"`

	// MaxAge, if set, replaces nodes that are older.
	// +optional
	MaxAge *Duration `json:"maxAge,omitempty"`

	// MaxAgeGracePeriod, if set, is how long past maxAge a node may be kept for pods that would lose work or data by moving.
	// Then they are evicted. PodDisruptionBudgets and do-not-disrupt annotations still hold.
	// +optional
	MaxAgeGracePeriod *Duration `json:"maxAgeGracePeriod,omitempty"`

	// Budgets limit how many nodes have their pods moved at once. The lowest that applies wins; if none applies, 10%.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Budgets []Budget `json:"budgets,omitempty"`

	// Move lets Podtide move pods that it otherwise leaves where they are.
	// +optional
	Move Move `json:"move,omitzero"`
}

// Budget limits how many of a group's nodes have their pods moved at once.
type Budget struct {
	// Nodes is a count, or a percentage of the group that is rounded up.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 5000 : self.matches('^(100|[0-9]{1,2})%$')",message="must be an unquoted count or a percentage, such as 2 or 10%"
	Nodes intstr.IntOrString `json:"nodes"`

	// During names a Schedule. The budget then applies only while that is awake, or does not exist.
	// +optional
	During LabelValue `json:"during,omitempty"`
}

// Move lists kinds of pod that are moved only if the group says so.
type Move struct {
	// GPUPods moves pods that use a GPU, whose work in memory is lost.
	// +optional
	GPUPods bool `json:"gpuPods,omitempty"`

	// SingleReplicasWithVolumes moves a workload's only pod though it has a ReadWriteOnce claim, and is down meanwhile.
	// +optional
	SingleReplicasWithVolumes bool `json:"singleReplicasWithVolumes,omitempty"`

	// LocalStorage moves pods whose emptyDir, hostPath or ephemeral volumes are lost.
	// +optional
	LocalStorage bool `json:"localStorage,omitempty"`

	// StartFirst moves a single-replica Deployment by a rollout, so that its new pod is ready before the old one ends.
	// +optional
	StartFirst bool `json:"startFirst,omitempty"`
}

// Rebalance moves pods between nodes that all stay. It never launches a machine.
type Rebalance struct {
	// OverloadedAbovePercent moves pods off a node whose requests pass this share of any resource.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=99
	// +optional
	OverloadedAbovePercent int32 `json:"overloadedAbovePercent,omitempty"`

	// TopologySpread moves pods back within their DoNotSchedule spread constraints.
	// +optional
	TopologySpread bool `json:"topologySpread,omitempty"`
}

// Attempts keeps Podtide from trying, without end, a move that the scheduler does not follow.
type Attempts struct {
	// Workloads is a fingerprint of the cluster's workloads and their replica counts.
	Workloads string `json:"workloads"`
	// LowestCost is the lowest cost per hour at which a move began for those workloads.
	LowestCost Price `json:"lowestCost"`
	// Fruitless counts the moves begun since at no lower cost.
	Fruitless int32 `json:"fruitless"`
}
