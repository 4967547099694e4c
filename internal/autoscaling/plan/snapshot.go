package plan

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
)

// Snapshot is all that the planner knows. Its objects may belong to a cache, so the planner never changes them.
type Snapshot struct {
	scheduling.Objects
	Groups      []Group
	Requests    []v1alpha1.NodeRequest
	Limits      []v1alpha1.ClusterLimit
	Schedules   []v1alpha1.Schedule
	Nodes       []corev1.Node
	CSINodes    []storagev1.CSINode
	Pods        []*corev1.Pod
	DaemonSets  []appsv1.DaemonSet
	Deployments []appsv1.Deployment
	Budgets     []policyv1.PodDisruptionBudget
	// ReplicaSets and StatefulSets show the pods that would replace evicted ones.
	ReplicaSets  []appsv1.ReplicaSet
	StatefulSets []appsv1.StatefulSet

	// FromFiles says that no scheduler has judged the pods and no time can be waited out:
	// every pod without a node is demand, and every waiting period counts as over.
	FromFiles bool
}

// Group is a NodeGroup and what its provider offers.
type Group struct {
	*v1alpha1.NodeGroup
	Offerings []offering.Offering
	// Problem, if set, says why the provider could not be asked.
	Problem string
	// Assumed says that there is no such NodeGroup, and that the plan shows what one would do.
	Assumed bool
}
