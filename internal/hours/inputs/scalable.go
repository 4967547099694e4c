package inputs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/internal/hours"
)

// CRDKind is the kind of a CustomResourceDefinition.
var CRDKind = apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")

// ScalableKind returns the kind that a CRD defines, such as clonesets.apps.kruise.io. If there is no such CRD, the error is NotFound.
func ScalableKind(ctx context.Context, reader client.Reader, name string) (*hours.Kind, error) {
	if known := slices.IndexFunc(hours.Kinds, func(k *hours.Kind) bool { return k.CRD == name }); known >= 0 {
		return hours.Kinds[known], nil
	}
	var object unstructured.Unstructured
	object.SetGroupVersionKind(CRDKind)
	if err := reader.Get(ctx, client.ObjectKey{Name: name}, &object); err != nil {
		return nil, fmt.Errorf("read the CRD of the scalable resource %s: %w", name, err)
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &crd); err != nil {
		return nil, fmt.Errorf("read CRD %s: %w", name, err)
	}
	var kind *hours.Kind
	for _, version := range crd.Spec.Versions {
		if version.Served && version.Subresources != nil && version.Subresources.Scale != nil && (kind == nil || version.Storage) {
			scale, gvk := version.Subresources.Scale, schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}
			kind = hours.Scalable(name, gvk, path(scale.SpecReplicasPath), path(scale.StatusReplicasPath))
		}
	}
	if kind == nil || crd.Spec.Scope != apiextensionsv1.NamespaceScoped {
		return nil, fmt.Errorf("%s is not a namespaced resource with a scale subresource, so it cannot be put to sleep; take it out of --scalable", name)
	}
	return kind, nil
}

func path(jsonPath string) []string { return strings.Split(strings.TrimPrefix(jsonPath, "."), ".") }

// KindsWith returns hours.Kinds and the kinds that the named CRDs define.
func KindsWith(ctx context.Context, reader client.Reader, names []string) ([]*hours.Kind, error) {
	kinds := slices.Clone(hours.Kinds)
	for _, name := range names {
		kind, err := ScalableKind(ctx, reader, name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(kinds, func(k *hours.Kind) bool { return k.CRD == name }) {
			kinds = append(kinds, kind)
		}
	}
	return kinds, nil
}
