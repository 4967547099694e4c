package provisioner

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
)

func sameObject(object metav1.Object) string { return string(object.GetUID()) }

func sameVersion(object metav1.Object) string {
	return object.GetName() + " " + object.GetResourceVersion()
}

// checkCurrent fails with ErrStaleCache if the API server has an object, or a version of one, that the snapshot lacks.
func checkCurrent[T any, P interface {
	*T
	metav1.Object
}](ctx context.Context, live client.Reader, listKind string, cached []T, identity func(metav1.Object) string) error {
	known := sets.New[string]()
	for i := range cached {
		known.Insert(identity(P(&cached[i])))
	}
	var stored metav1.PartialObjectMetadataList
	stored.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(listKind))
	if err := live.List(ctx, &stored); err != nil {
		return fmt.Errorf("read the %s: %w", listKind, err)
	}
	for i := range stored.Items {
		if !known.Has(identity(&stored.Items[i])) {
			return objects.ErrStaleCache
		}
	}
	return nil
}
