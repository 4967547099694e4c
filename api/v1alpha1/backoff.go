package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// LaunchBackoff counts a group's machines that were launched for a workload and did not run its pods.
type LaunchBackoff struct {
	// Workload is the pods' controller, such as "ReplicaSet shop/web-5d8f7c", or the pod itself if it has none.
	Workload string `json:"workload"`

	// Failures counts the launches. Machines that were requested before the last failure was seen count as one.
	Failures int32 `json:"failures"`

	// LastFailure is when the last one was seen.
	LastFailure metav1.Time `json:"lastFailure"`

	// Message says what happened to that machine.
	Message string `json:"message"`

	// RetryAfter, if set, is when the group may next launch a machine for the workload.
	// +optional
	RetryAfter *metav1.Time `json:"retryAfter,omitempty"`

	// CountedUpTo is the number of the group's newest NodeRequest at the last failure.
	CountedUpTo int64 `json:"countedUpTo"`

	// ObservedGeneration is the group's generation at the last failure. Editing the group's spec ends the back-off.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}
