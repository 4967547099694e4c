package objects

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
)

// +kubebuilder:rbac:groups="",resources=configmaps,resourceNames=cluster-autoscaler-status,verbs=get

// AutoscalerStatusKey names Cluster Autoscaler's status ConfigMap, which shows whether it runs and which dashboards read.
var AutoscalerStatusKey = client.ObjectKey{Namespace: "kube-system", Name: "cluster-autoscaler-status"}

// The annotation in which Cluster Autoscaler dates its status, and that annotation's format.
const (
	AutoscalerLastUpdated = "cluster-autoscaler.kubernetes.io/last-updated"
	AutoscalerTimeLayout  = "2006-01-02 15:04:05.999999999 -0700 MST"
)

// RunningAutoscalerStatus returns the status text of a running Cluster Autoscaler.
// It returns "" if the ConfigMap is missing, is out of date, or was written by Podtide.
func RunningAutoscalerStatus(ctx context.Context, live client.Reader, now time.Time) (string, error) {
	const maxAge = 5 * time.Minute // Cluster Autoscaler writes every ten seconds.
	var status corev1.ConfigMap
	if err := live.Get(ctx, AutoscalerStatusKey, &status); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	written := status.Annotations[AutoscalerLastUpdated]
	if updated, _ := time.Parse(AutoscalerTimeLayout, written); written == status.Annotations[v1alpha1.AnnotationWrittenAt] || now.Sub(updated) > maxAge {
		return "", nil
	}
	return status.Data["status"], nil
}
