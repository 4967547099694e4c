// Package plan holds what goes into the planner and what comes out: a snapshot of a cluster, and the launches,
// removals and moves that it calls for. The JSON form of a Plan is public contract.
package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podtide/podtide/api/v1alpha1"
)

// Plan is what Podtide would do now. Its JSON form is public contract.
type Plan struct {
	Launch        []Launch        `json:"launch"`
	Remove        []Removal       `json:"remove"`
	Move          []Move          `json:"move"`
	Keep          []Keep          `json:"keep"`
	Overdue       []Overdue       `json:"overdue"`
	Unschedulable []Unschedulable `json:"unschedulable"`
	Shortfalls    []Shortfall     `json:"shortfalls"`
	CostPerHour   Cost            `json:"costPerHour"`

	// Placed names the existing or starting node that has room for a pending pod, by namespace/name.
	Placed   map[string]string `json:"-"`
	Groups   []GroupSummary    `json:"-"`
	Machines []Machine         `json:"-"`
	// Marks lists the nodes whose marks must change.
	Marks []MarkChange `json:"-"`
	// Drains lists the cordoned nodes for which the plan still holds, and whose pods are to be evicted now.
	Drains []Drain `json:"-"`
	// LookAgainIn is when the plan will change though nothing else does. Zero means never.
	LookAgainIn time.Duration `json:"-"`
}

// Launch is one machine to buy.
type Launch struct {
	Group        string                `json:"group"`
	Machine      string                `json:"machine"`
	Zone         string                `json:"zone"`
	CapacityType v1alpha1.CapacityType `json:"capacityType"`
	PricePerHour float64               `json:"pricePerHour"`
	Pods         []string              `json:"pods"`
	Reason
	// Paused says that the launch is reported and not made.
	Paused bool `json:"paused,omitempty"`

	// Name is the NodeRequest's. It is the same in every plan that is made from the same requests.
	Name        string              `json:"-"`
	Workloads   []string            `json:"-"`
	Allocatable corev1.ResourceList `json:"-"`
	Replaces    []string            `json:"-"`
	// NeedsZone says that the cloud may choose another zone, where the pods could not run.
	NeedsZone bool `json:"-"`
	// PriceEstimated says that the cloud gave no price.
	PriceEstimated bool `json:"priceEstimated,omitempty"`
}

// Removal is one node to empty and end.
type Removal struct {
	Node string `json:"node"`
	Reason
	Group        string  `json:"group"`
	PricePerHour float64 `json:"pricePerHour"`
	// ReplacedBy are the indexes in the plan's launches of the machines that the removal waits for.
	ReplacedBy []int `json:"replacedBy,omitempty"`
	Paused     bool  `json:"paused,omitempty"`
}

// Move is some pods to evict from a node that stays.
type Move struct {
	Node string   `json:"node"`
	Pods []string `json:"pods"`
	Reason
	Paused bool `json:"paused,omitempty"`
}

// Keep is one of a group's nodes that stays, and why.
type Keep struct {
	Node string `json:"node"`
	Reason
}

// Overdue is a node that is older than its group's maxAge, and why it stays.
type Overdue struct {
	Node  string `json:"node"`
	Group string `json:"group"`
	// Since is when it reached its maxAge, and Deadline when its maxAgeGracePeriod ends, if it has one.
	Since    time.Time `json:"since"`
	Deadline time.Time `json:"deadline,omitzero"`
	Reason
}

// Unschedulable is a pending pod that no machine would help.
type Unschedulable struct {
	Pod string `json:"pod"`
	Reason
	Groups []GroupVerdict `json:"groups,omitempty"`

	Object *corev1.Pod `json:"-"`
}

// Shortfall is a group's minSize or spare capacity that the plan cannot meet.
type Shortfall struct {
	Group string `json:"group"`
	Reason
}

// GroupVerdict says why one group cannot run a pod.
type GroupVerdict struct {
	Group string `json:"group"`
	Reason
}

// Cost is the price per hour of all groups' machines.
type Cost struct {
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

// GroupSummary is a group as the snapshot shows it.
type GroupSummary struct {
	Group       *v1alpha1.NodeGroup
	Machines    int
	ReadyNodes  int
	CostPerHour float64
	Learned     []v1alpha1.LearnedMachine
	Attempts    *v1alpha1.Attempts
	Launches    int64
	Backoffs    []v1alpha1.LaunchBackoff
	// BackingOff describes each of the Backoffs that holds back a pod now.
	BackingOff []string
}

// Machine is one of a group's machines as the snapshot shows it.
type Machine struct {
	// Name is its node's, or its request's while it has no node.
	Name         string                `json:"name"`
	Group        string                `json:"group"`
	Machine      string                `json:"machine"`
	Zone         string                `json:"zone"`
	CapacityType v1alpha1.CapacityType `json:"capacityType"`
	PricePerHour float64               `json:"pricePerHour"`
	State        string                `json:"state"`
	// Pods leaves out DaemonSet and mirror pods.
	Pods int `json:"pods"`
	// Requested is the percentage of each allocatable resource that pods ask for.
	Requested map[corev1.ResourceName]int `json:"requested"`
}

// The states of a Machine.
const (
	StateReady    = "ready"
	StateStarting = "starting"
	StateUnready  = "unready"
	StateDraining = "draining"
)

// MarkChange is a node's new marks.
type MarkChange struct {
	Node    *corev1.Node
	Request *v1alpha1.NodeRequest
	Marks   Marks
	Reason  Reason
}

// Drain is leave to evict pods from a node now.
type Drain struct {
	Node    *corev1.Node
	Request *v1alpha1.NodeRequest
	// Pods are the only pods that the plan found room for.
	Pods map[types.UID]bool
	// StartFirst names the Deployment to roll out in place of evicting a pod.
	StartFirst map[types.UID]types.NamespacedName
	// Remove says that the machine ends once the node is empty.
	Remove bool
}
