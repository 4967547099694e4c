package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AWS is what both kinds of AWS group say.
type AWS struct {
	// Region defaults to that of Podtide's own AWS configuration, such as $AWS_REGION.
	// +kubebuilder:validation:MaxLength=32
	// +optional
	Region string `json:"region,omitempty"`

	// InterruptionQueue is the name or URL of an SQS queue that receives EC2's spot interruption and rebalance notices.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	InterruptionQueue string `json:"interruptionQueue,omitempty"`

	// MaxPods is the kubelet's pod limit. It defaults to what the VPC CNI gives each machine type.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxPods int32 `json:"maxPods,omitempty"`
}

// AWSAutoScalingGroup is an Auto Scaling group, or a search for them.
//
// +kubebuilder:validation:XValidation:rule="has(self.name) != has(self.tags)",message="set either name, or tags to discover groups by"
type AWSAutoScalingGroup struct {
	AWS `json:",inline"`

	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Name string `json:"name,omitempty"`

	// Tags make this NodeGroup the pattern for one NodeGroup per Auto Scaling group that has them all. An empty value matches any.
	// +kubebuilder:validation:MinProperties=1
	// +optional
	Tags map[string]string `json:"tags,omitempty"`
}

// AWSFleet launches EC2 instances that belong to no Auto Scaling group.
type AWSFleet struct {
	AWS `json:",inline"`

	// LaunchTemplates say how a machine boots and joins the cluster. A machine type that none suits is not offered.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=4
	// +listType=map
	// +listMapKey=arch
	// +listMapKey=gpu
	LaunchTemplates []LaunchTemplate `json:"launchTemplates"`

	// SubnetTags select the subnets that have them all. An empty value matches any.
	// +kubebuilder:validation:MinProperties=1
	SubnetTags map[string]string `json:"subnetTags"`

	// Tags are put on each instance, beside Podtide's own.
	// +kubebuilder:validation:MaxProperties=40
	// +optional
	Tags map[string]string `json:"tags,omitempty"`
}

// LaunchTemplate names the EC2 launch template for one kind of machine.
type LaunchTemplate struct {
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// Version is a number, $Latest or $Default.
	// +kubebuilder:default="$Default"
	// +optional
	Version string `json:"version,omitempty"`

	// +kubebuilder:validation:Enum=amd64;arm64
	// +kubebuilder:default=amd64
	// +optional
	Arch string `json:"arch,omitempty"`

	// GPU says that the template is for machines with GPUs, and only for those.
	// +kubebuilder:default=false
	// +optional
	GPU bool `json:"gpu,omitempty"`
}

// Azure is what both kinds of Azure group say.
type Azure struct {
	// Subscription defaults to Podtide's $ARM_SUBSCRIPTION_ID or $AZURE_SUBSCRIPTION_ID.
	// +optional
	Subscription string `json:"subscription,omitempty"`

	// ResourceGroup holds the scale set, or the pool's AKS cluster. It defaults to Podtide's $ARM_RESOURCE_GROUP.
	// +optional
	ResourceGroup string `json:"resourceGroup,omitempty"`
}

// AzureScaleSet is a virtual machine scale set with uniform orchestration, or a search for them.
//
// +kubebuilder:validation:XValidation:rule="has(self.name) != has(self.tags)",message="set either name, or tags to discover scale sets by"
type AzureScaleSet struct {
	Azure `json:",inline"`

	// +kubebuilder:validation:MinLength=1
	// +optional
	Name string `json:"name,omitempty"`

	// Tags make this NodeGroup the pattern for one NodeGroup per scale set that has them all. An empty value matches any.
	// +kubebuilder:validation:MinProperties=1
	// +optional
	Tags map[string]string `json:"tags,omitempty"`
}

// AzureAgentPool is a node pool of an AKS cluster.
type AzureAgentPool struct {
	Azure `json:",inline"`

	// Cluster is the AKS cluster's name.
	// +kubebuilder:validation:MinLength=1
	Cluster string `json:"cluster"`

	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// CloudStatus is what a real cloud last said of a group. It lets commands plan without cloud credentials.
type CloudStatus struct {
	// Name is the cloud's name for the group.
	// +optional
	Name string `json:"name,omitempty"`

	// MinSize is the size below which the cloud refuses to shrink the group.
	// +optional
	MinSize int32 `json:"minSize,omitempty"`

	// Upgrading, if set, says what is replacing the group's machines. No node is removed meanwhile.
	// +optional
	Upgrading string `json:"upgrading,omitempty"`

	// PicksZoneFrom, if set, holds the zones among which the cloud chooses for a new machine, whichever is asked for.
	// +listType=atomic
	// +optional
	PicksZoneFrom []string `json:"picksZoneFrom,omitempty"`

	// Offered holds the machine types on offer, or of very many the cheapest of each shape.
	// +listType=atomic
	// +optional
	Offered []OfferedMachine `json:"offered,omitempty"`

	// Omitted counts the machine types that offered leaves out.
	// +optional
	Omitted int32 `json:"omitted,omitempty"`
}

// ZoneMiss is how launches for one zone have fared since a new machine last started there.
type ZoneMiss struct {
	Zone string `json:"zone"`
	// Count is how many launches in a row went to other zones. Machines asked for together count once.
	Count int32 `json:"count"`
	// RequestedAt is when the last of them was asked for.
	RequestedAt metav1.Time `json:"requestedAt"`
	// SetAsideUntil is when the group may again be tried for pods that are tied to the zone.
	// +optional
	SetAsideUntil *metav1.Time `json:"setAsideUntil,omitempty"`
}

// OfferedMachine is a machine type that a cloud offers, bought one way.
type OfferedMachine struct {
	Type         string       `json:"type"`
	CapacityType CapacityType `json:"capacityType"`
	// +optional
	Region string `json:"region,omitempty"`
	// +optional
	Arch string `json:"arch,omitempty"`
	// +optional
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// +listType=atomic
	// +optional
	Taints []corev1.Taint `json:"taints,omitempty"`
	// Prices holds the price per hour in each zone. A machine outside any zone has the key "".
	Prices map[string]string `json:"prices"`
	// EstimatedIn lists the zones whose price is Podtide's estimate. No node is replaced to save money at such a price.
	// +listType=atomic
	// +optional
	EstimatedIn []string `json:"estimatedIn,omitempty"`
}
