package install

import (
	"context"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// +kubebuilder:rbac:groups=batch,resources=jobs,resourceNames=podtide-uninstall,verbs=get,namespace=podtide-system

// AppliedAsManifest reports whether a hook's Job was created by a tool that ignores Helm's hook annotations.
// `helm template | kubectl apply` would otherwise uninstall Podtide as it installs it.
func AppliedAsManifest(ctx context.Context, reader client.Reader, job client.ObjectKey) (bool, error) {
	var found batchv1.Job
	err := reader.Get(ctx, job, &found)
	return slices.ContainsFunc(found.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return strings.HasPrefix(entry.Manager, "kubectl") || entry.Manager == "kustomize-controller"
	}), err
}
