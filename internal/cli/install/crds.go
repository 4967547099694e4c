package install

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/config"
)

// ApplyCRDs applies this build's CRDs to the cluster, and returns their names.
func ApplyCRDs(ctx context.Context, c client.Client) (applied []string, err error) {
	crds, err := config.CRDs()
	if err != nil {
		return nil, err
	}
	for i := range crds {
		crd := &unstructured.Unstructured{}
		if crd.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&crds[i]); err != nil {
			return applied, err
		}
		delete(crd.Object, "status")
		if err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(crd), client.ForceOwnership); err != nil {
			return applied, fmt.Errorf("apply the CRD %s: %w", crd.GetName(), err)
		}
		applied = append(applied, crd.GetName())
	}
	return applied, nil
}
