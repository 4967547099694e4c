package manifest

import (
	"encoding/json"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/podtide/podtide/internal/kube/scheme"
)

// apply handles an object that the input gives again. The later one replaces the earlier, unless it is a manifest that
// follows a dump (an object with a UID). That is merged as by kubectl apply, which keeps the status and others' fields.
func (e *entry) apply(doc Document, object client.Object) error {
	if e.object.GetUID() == "" || object.GetUID() != "" || e.source.GVK != doc.GVK {
		*e = entry{doc, object}
		return nil
	}
	merged, err := e.merge(doc)
	if err != nil {
		return doc.Errorf("", "cannot be applied over the same object at %s:%d: %v; leave one of them out", e.source.File, e.source.Line, err)
	}
	lastApplied := string(doc.JSON)
	doc.JSON = merged
	if object, err = decodeWithDefaults(&doc, 0); err != nil {
		return err
	}
	annotations := metav1.ObjectMeta{Annotations: object.GetAnnotations()}
	metav1.SetMetaDataAnnotation(&annotations, corev1.LastAppliedConfigAnnotation, lastApplied)
	object.SetAnnotations(annotations.Annotations)
	*e = entry{doc, object}
	return nil
}

func (e *entry) merge(doc Document) ([]byte, error) {
	lastApplied, current := []byte(e.object.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), e.json()
	if _, builtIn := e.object.(interface{ Marshal() ([]byte, error) }); !builtIn || !scheme.Scheme.Recognizes(doc.GVK) {
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(lastApplied, doc.JSON, current)
		if err != nil {
			return nil, err
		}
		return jsonpatch.MergePatch(current, patch)
	}
	fields, err := strategicpatch.NewPatchMetaFromStruct(e.object)
	if err != nil {
		return nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(lastApplied, doc.JSON, current, fields, true)
	if err != nil {
		return nil, err
	}
	return strategicpatch.StrategicMergePatchUsingLookupPatchMeta(current, patch, fields)
}

// json returns the object as it was written, or a trimmed pod as it is held.
func (e *entry) json() []byte {
	if e.source.JSON != nil {
		return e.source.JSON
	}
	encoded, _ := json.Marshal(e.object)
	return encoded
}

// itemOf returns the object as an item for the given list.
func (e *entry) itemOf(list client.ObjectList, gvk schema.GroupVersionKind, deep bool) (runtime.Object, error) {
	var item client.Object
	switch list.(type) {
	case *unstructured.UnstructuredList:
		item = &unstructured.Unstructured{}
	case *metav1.PartialObjectMetadataList:
		item = &metav1.PartialObjectMetadata{}
	default:
		if err := e.checkVersion(gvk); err != nil || !deep {
			return e.object, err
		}
		return e.object.DeepCopyObject(), nil
	}
	return item, e.copyInto(item, gvk)
}

func (e *entry) copyInto(into client.Object, gvk schema.GroupVersionKind) error {
	// An untyped object takes any version, and says which it is.
	_, untyped := into.(*unstructured.Unstructured)
	if err := e.checkVersion(gvk); err != nil && !untyped {
		return err
	}
	target := reflect.ValueOf(into).Elem()
	if reflect.TypeOf(into) == reflect.TypeOf(e.object) {
		target.Set(reflect.ValueOf(e.object.DeepCopyObject()).Elem())
		return nil
	}
	target.SetZero()
	if err := json.Unmarshal(e.json(), into); err != nil {
		return e.source.Errorf("", "%v", err)
	}
	into.SetNamespace(e.object.GetNamespace())
	into.SetName(e.object.GetName())
	into.SetLabels(e.object.DeepCopyObject().(client.Object).GetLabels())
	return nil
}

// checkVersion reports an object in another API version than the caller's. Files are not converted, and skipping it would hide it.
func (e *entry) checkVersion(want schema.GroupVersionKind) error {
	if e.source.GVK == want {
		return nil
	}
	return VersionError{e.source.Errorf("apiVersion", "Podtide does not read a %s in %s; write it in %s", want.Kind, e.source.GVK.GroupVersion(), want.GroupVersion())}
}

// VersionError means that a file holds an object in another API version than the one that was asked for.
type VersionError struct{ error }

func (e VersionError) Unwrap() error { return e.error }
