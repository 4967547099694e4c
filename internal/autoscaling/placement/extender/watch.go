package extender

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
	"github.com/podtide/podtide/internal/autoscaling/placement"
	kubecache "github.com/podtide/podtide/internal/kube/cache"
	"github.com/podtide/podtide/internal/kube/gang"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// CacheOptions returns the cache options that the manager must be created with.
func CacheOptions(namespace string) cache.Options {
	return kubecache.Paged(cache.Options{DefaultTransform: transform(), ByObject: map[client.Object]cache.ByObject{
		&corev1.Pod{}: {Field: fields.ParseSelectorOrDie("status.phase!=Succeeded,status.phase!=Failed")},
		&corev1.ConfigMap{}: {
			Namespaces: map[string]cache.Config{namespace: {}}, Field: fields.OneTermEqualSelector(metav1.ObjectNameField, placement.ConfigMap),
		},
	}})
}

// transform trims each object, and then lets replicas share what they have in common.
func transform() toolscache.TransformFunc {
	deduplicate := kubecache.Transform()
	return func(object any) (any, error) {
		trim(object)
		return deduplicate(object)
	}
}

// trim keeps only what placement reads, in place. It may see a pod twice, and must not write to the maps that replicas share.
func trim(object any) {
	identity := func(m metav1.ObjectMeta) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name, UID: m.UID, ResourceVersion: m.ResourceVersion, DeletionTimestamp: m.DeletionTimestamp}
	}
	switch o := object.(type) {
	case *corev1.Pod:
		// The requests are summed into Overhead, which saves keeping any container.
		trimmed := corev1.Pod{ObjectMeta: identity(o.ObjectMeta), Spec: corev1.PodSpec{NodeName: o.Spec.NodeName, Overhead: podutil.Requests(o), ResourceClaims: o.Spec.ResourceClaims}}
		trimmed.OwnerReferences = o.OwnerReferences
		for _, name := range podutil.RevisionLabels {
			if revision, isSet := o.Labels[name]; isSet {
				metav1.SetMetaDataLabel(&trimmed.ObjectMeta, name, revision)
			}
		}
		if request := o.Annotations[gang.AnnotationConsumesRoom]; request != "" {
			trimmed.Annotations = map[string]string{gang.AnnotationConsumesRoom: request}
		}
		if placement.WasRefused(o) {
			trimmed.Status.Conditions = o.Status.Conditions
		}
		*o = trimmed
	case *corev1.Node:
		*o = corev1.Node{ObjectMeta: identity(o.ObjectMeta), Spec: corev1.NodeSpec{ProviderID: o.Spec.ProviderID}, Status: corev1.NodeStatus{Allocatable: o.Status.Allocatable}}
	case *v1alpha1.NodeRequest:
		*o = v1alpha1.NodeRequest{ObjectMeta: identity(o.ObjectMeta), Status: v1alpha1.NodeRequestStatus{ProviderID: nodestate.ProviderID(o)}}
	}
}

func (e *extender) watch(informers cache.Informers) error {
	c := e.cluster
	return errors.Join(
		follow(e, informers, &corev1.Node{}, c.SetNode, func(node *corev1.Node) { c.DeleteNode(node.Name) }),
		follow(e, informers, &corev1.Pod{}, e.setPod, func(pod *corev1.Pod) { c.DeletePod(pod.UID) }),
		follow(e, informers, &corev1.ConfigMap{}, e.setReservations, func(*corev1.ConfigMap) { c.SetReservations(placement.Reservations{}) }),
		follow(e, informers, &v1alpha1.NodeRequest{},
			func(r *v1alpha1.NodeRequest) { c.SetRequest(r.Name, r.Status.ProviderID) },
			func(r *v1alpha1.NodeRequest) { c.DeleteRequest(r.Name, r.Status.ProviderID) }),
	)
}

func (e *extender) setPod(pod *corev1.Pod) {
	e.cluster.SetPod(pod)
	// The previous process refused this pod, and can no longer have it retried.
	if !e.serving.Load() && placement.WasRefused(pod) {
		e.retries.Insert(client.ObjectKeyFromObject(pod))
	}
}

func (e *extender) setReservations(stored *corev1.ConfigMap) {
	reservations, err := placement.Decode(stored)
	if err != nil {
		ctrl.Log.WithName("placement").Error(err, "Ignoring the reservations until the controllers write them again")
	}
	e.cluster.SetReservations(reservations)
}

// follow calls set and remove, with the lock held, for each change to objects of one kind.
func follow[T client.Object](e *extender, informers cache.Informers, kind T, set, remove func(T)) error {
	informer, err := informers.GetInformer(context.Background(), kind)
	if err != nil {
		return err
	}
	change := func(before, after any) {
		e.mutex.Lock()
		defer e.mutex.Unlock()
		if missed, isTombstone := before.(toolscache.DeletedFinalStateUnknown); isTombstone {
			before = missed.Obj
		}
		old, existed := before.(T)
		current, exists := after.(T)
		// After a lost watch, an object that was deleted and created again arrives as an update.
		if existed && (!exists || old.GetUID() != current.GetUID()) {
			remove(old)
		}
		if exists {
			set(current)
		}
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(added any) { change(nil, added) }, UpdateFunc: change, DeleteFunc: func(deleted any) { change(deleted, nil) },
	})
	if err == nil {
		e.synced = append(e.synced, registration.HasSynced)
	}
	return err
}
