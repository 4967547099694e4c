package manifest

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/kube/scheme"
)

// decodeWithDefaults decodes a document and fills in what the API server would: a namespace, and a name for a
// generateName, which index makes unique. For an unknown kind it decodes only the metadata.
func decodeWithDefaults(source *Document, index int) (client.Object, error) {
	doc := *source
	var object client.Object = &metav1.PartialObjectMetadata{}
	blank, _ := scheme.Scheme.New(doc.GVK)
	typed, known := blank.(client.Object)
	if known {
		object = typed
	} else if err := cmp.Or(checkSpelling(doc), checkCustomWorkload(doc)); err != nil {
		return nil, err
	}
	if known && doc.GVK.Group == v1alpha1.GroupVersion.Group {
		// Decode has better messages for a value of the wrong type than the schema has.
		written := typed.DeepCopyObject().(client.Object)
		if err := doc.Decode(written); err != nil {
			return nil, err
		}
		// A CEL rule that reads a missing name fails with a misleading message.
		if written.GetName()+written.GetGenerateName() == "" {
			return nil, missingName(doc)
		}
		var err error
		if doc, err = applyCRD(doc); err != nil {
			return nil, err
		}
	}
	allFieldsKnown, err := doc.decode(object)
	if err != nil {
		return nil, err
	}
	source.allFieldsKnown = known && allFieldsKnown
	if object.GetName() == "" {
		if known && object.GetGenerateName() == "" {
			return nil, missingName(doc)
		}
		object.SetName(fmt.Sprintf("%s%05d", object.GetGenerateName(), index))
	}
	if clusterScoped[doc.GVK.GroupKind()] {
		object.SetNamespace("")
	} else {
		object.SetNamespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault))
	}
	if namespace, ok := object.(*corev1.Namespace); ok {
		metav1.SetMetaDataLabel(&namespace.ObjectMeta, corev1.LabelMetadataName, namespace.Name)
	}
	return object, nil
}

func missingName(doc Document) error {
	return doc.Errorf("metadata.name", "is missing; give the %s a name", doc.GVK.Kind)
}

// servedKinds holds Kubernetes' v1 kinds and Podtide's, keyed by their names in lower case.
var servedKinds = sync.OnceValue(func() map[string]schema.GroupVersionKind {
	kinds := map[string]schema.GroupVersionKind{}
	for gvk := range scheme.Scheme.AllKnownTypes() {
		blank, _ := scheme.Scheme.New(gvk)
		name := strings.ToLower(gvk.Kind)
		_, isObject := blank.(client.Object)
		if isObject && (gvk.Version == "v1" || gvk.Group == v1alpha1.GroupVersion.Group) && (kinds[name].Empty() || gvk.Group < kinds[name].Group) {
			kinds[name] = gvk
		}
	}
	return kinds
})

// groupKind maps a kind in the old extensions group to its current group, so that List finds it and reports the old version.
func groupKind(gvk schema.GroupVersionKind) schema.GroupKind {
	if gvk.Group == "extensions" {
		if moved, found := servedKinds()[strings.ToLower(gvk.Kind)]; found {
			return moved.GroupKind()
		}
	}
	return gvk.GroupKind()
}

// checkSpelling refuses a known kind with the wrong letter case or apiVersion, which would be silently ignored.
// Another project's kind of the same name always has a dot in its group.
func checkSpelling(doc Document) error {
	group := strings.ToLower(doc.GVK.Group)
	meant, found := servedKinds()[strings.ToLower(doc.GVK.Kind)]
	switch {
	case !found && group == v1alpha1.GroupVersion.Group:
		return doc.Errorf("kind", "Podtide has no %q; write NodeGroup, NodeRequest, ClusterLimit, Schedule or NamespaceSchedule", doc.GVK.Kind)
	case !found, group != meant.Group && strings.Contains(group, "."):
		return nil
	case doc.GVK.Kind != meant.Kind:
		return doc.Errorf("kind", "kinds are case-sensitive; write %s", meant.Kind)
	case doc.GVK.Group != meant.Group, group == v1alpha1.GroupVersion.Group, doc.GVK.Version != strings.ToLower(doc.GVK.Version):
		return doc.Errorf("apiVersion", "there is no %s in %q; write %s", meant.Kind, doc.GVK.GroupVersion(), meant.GroupVersion())
	}
	return nil
}

// IsClusterScoped reports whether one of Kubernetes' or Podtide's own kinds has no namespace.
func IsClusterScoped(kind schema.GroupKind) bool { return clusterScoped[kind] }

// clusterScoped lists the kinds that have no namespace. Only discovery could tell for other projects' kinds.
var clusterScoped = func() map[schema.GroupKind]bool {
	kinds := map[schema.GroupKind]bool{}
	for group, names := range map[string]string{
		"":                             "Namespace Node PersistentVolume ComponentStatus",
		v1alpha1.GroupVersion.Group:    "ClusterLimit Disruption NodeGroup NodeRequest Schedule",
		"admissionregistration.k8s.io": "MutatingWebhookConfiguration ValidatingWebhookConfiguration MutatingAdmissionPolicy MutatingAdmissionPolicyBinding ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding",
		"apiextensions.k8s.io":         "CustomResourceDefinition",
		"apiregistration.k8s.io":       "APIService",
		"certificates.k8s.io":          "CertificateSigningRequest ClusterTrustBundle",
		"flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
		"networking.k8s.io":            "IngressClass IPAddress ServiceCIDR",
		"node.k8s.io":                  "RuntimeClass",
		"rbac.authorization.k8s.io":    "ClusterRole ClusterRoleBinding",
		"resource.k8s.io":              "DeviceClass DeviceTaintRule ResourceSlice",
		"scheduling.k8s.io":            "PriorityClass",
		"storage.k8s.io":               "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
	} {
		for name := range strings.FieldsSeq(names) {
			kinds[schema.GroupKind{Group: group, Kind: name}] = true
		}
	}
	return kinds
}()
