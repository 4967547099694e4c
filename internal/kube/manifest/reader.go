package manifest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/podtide/podtide/internal/kube/scheme"
)

// Reader serves documents as a cluster would once they were applied in order. It is safe for concurrent use.
type Reader struct {
	byKey map[objectKey]*entry
	// byKind is sorted by namespace and name.
	byKind map[schema.GroupKind][]*entry
}

var _ client.Reader = (*Reader)(nil)

type objectKey struct {
	schema.GroupKind
	client.ObjectKey
}

// entry is an object with the document that last set it.
type entry struct {
	source Document
	object client.Object
}

// NewReader decodes the documents. Podtide's own resources are defaulted and validated by their CRDs.
func NewReader(docs []Document) (*Reader, error) { return newReader(docs, decodeWithDefaults) }

// NewTrimmingReader is NewReader for a dump of a large cluster, which is nearly all running pods. To save memory, each
// running pod that a controller created is held as a cache would hold it.
// Those pods' documents are then left without their JSON, so that the file can be freed.
func NewTrimmingReader(docs []Document) (*Reader, error) {
	return newReader(docs, newTrimmingDecoder().decode)
}

func newReader(docs []Document, decode func(doc *Document, index int) (client.Object, error)) (*Reader, error) {
	r := &Reader{byKey: make(map[objectKey]*entry, len(docs)), byKind: map[schema.GroupKind][]*entry{}}
	for index := range docs {
		object, err := decode(&docs[index], index)
		if err != nil {
			return nil, err
		}
		doc := docs[index]
		key := objectKey{groupKind(doc.GVK), client.ObjectKeyFromObject(object)}
		if earlier := r.byKey[key]; earlier != nil {
			if err := earlier.apply(doc, object); err != nil {
				return nil, err
			}
			continue
		}
		r.byKey[key] = &entry{doc, object}
		r.byKind[key.GroupKind] = append(r.byKind[key.GroupKind], r.byKey[key])
	}
	for _, entries := range r.byKind {
		slices.SortFunc(entries, func(a, b *entry) int {
			return cmp.Or(cmp.Compare(a.object.GetNamespace(), b.object.GetNamespace()), cmp.Compare(a.object.GetName(), b.object.GetName()))
		})
	}
	return r, nil
}

// Source returns the document that an object from this Reader came from, to report a problem in it.
func (r *Reader) Source(object client.Object) (Document, bool) {
	gvk, err := apiutil.GVKForObject(object, scheme.Scheme)
	found := r.byKey[objectKey{groupKind(gvk), client.ObjectKeyFromObject(object)}]
	if err != nil || found == nil {
		return Document{}, false
	}
	return found.source, true
}

// Get copies an object, or returns a NotFound error.
func (r *Reader) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	gvk, err := apiutil.GVKForObject(into, scheme.Scheme)
	if err != nil {
		return err
	}
	if clusterScoped[groupKind(gvk)] {
		key.Namespace = ""
	}
	found := r.byKey[objectKey{groupKind(gvk), key}]
	if found == nil {
		resource, _ := meta.UnsafeGuessKindToResource(gvk)
		return apierrors.NewNotFound(resource.GroupResource(), key.Name)
	}
	return found.copyInto(into, gvk)
}

// List copies the objects that match a namespace and a label selector, sorted by namespace and name.
// Like a cache, it honours client.UnsafeDisableDeepCopy.
func (r *Reader) List(_ context.Context, into client.ObjectList, opts ...client.ListOption) error {
	listKind, err := apiutil.GVKForObject(into, scheme.Scheme)
	if err != nil {
		return err
	}
	gvk := listKind.GroupVersion().WithKind(strings.TrimSuffix(listKind.Kind, "List"))
	options := (&client.ListOptions{}).ApplyOptions(opts)
	if options.FieldSelector != nil && !options.FieldSelector.Empty() {
		return errors.New("files cannot be listed by field selector")
	}
	entries := r.byKind[groupKind(gvk)]
	if options.Namespace != "" && !clusterScoped[groupKind(gvk)] {
		entries = inNamespace(entries, options.Namespace)
	}
	deep := options.UnsafeDisableDeepCopy == nil || !*options.UnsafeDisableDeepCopy
	var items []runtime.Object
	for _, found := range entries {
		if options.LabelSelector != nil && !options.LabelSelector.Matches(labels.Set(found.object.GetLabels())) {
			continue
		}
		item, err := found.itemOf(into, gvk, deep)
		if err != nil {
			return err
		}
		items = append(items, item)
	}
	return meta.SetList(into, items)
}

// CachedPods returns the pods in the order of List, without copying them.
func (r *Reader) CachedPods(context.Context) ([]*corev1.Pod, error) {
	kind := corev1.SchemeGroupVersion.WithKind("Pod")
	var pods []*corev1.Pod
	for _, found := range r.byKind[kind.GroupKind()] {
		if err := found.checkVersion(kind); err != nil {
			return nil, err
		}
		pods = append(pods, found.object.(*corev1.Pod))
	}
	return pods, nil
}

func inNamespace(sorted []*entry, namespace string) []*entry {
	compare := func(e *entry, namespace string) int { return cmp.Compare(e.object.GetNamespace(), namespace) }
	start, _ := slices.BinarySearchFunc(sorted, namespace, compare)
	end, _ := slices.BinarySearchFunc(sorted, namespace+"\x00", compare)
	return sorted[start:end]
}
