package nodes

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	"github.com/podtide/podtide/internal/autoscaling/snapshot"
	kubecache "github.com/podtide/podtide/internal/kube/cache"
)

// CacheOptions are those that the manager must be made with.
func CacheOptions() cache.Options {
	return kubecache.Paged(cache.Options{DefaultTransform: kubecache.Transform(), ReaderFailOnMissingInformer: true})
}

const (
	indexNodeName     = "spec.nodeName"
	indexProviderID   = "providerID"
	indexInstance     = "instance"
	indexGroup        = "spec.group"
	indexSelectedNode = "selectedNode"
)

// prepareCache registers every informer now, so that the process is ready only once all have loaded.
func prepareCache(c cache.Cache) error {
	ctx := context.Background()
	for _, kind := range snapshot.Kinds() {
		if _, err := c.GetInformer(ctx, kind); err != nil {
			return err
		}
	}
	return addIndexes(ctx, c)
}

func addIndexes(ctx context.Context, c client.FieldIndexer) error {
	return errors.Join(
		index(ctx, c, &corev1.Pod{}, indexNodeName, func(pod *corev1.Pod) string { return pod.Spec.NodeName }),
		index(ctx, c, &corev1.Node{}, indexProviderID, func(node *corev1.Node) string { return offering.MachineID(node.Spec.ProviderID) }),
		index(ctx, c, &corev1.PersistentVolumeClaim{}, indexSelectedNode, planner.SelectedNode),
		index(ctx, c, &v1alpha1.NodeRequest{}, indexProviderID, planner.ProviderID),
		index(ctx, c, &v1alpha1.NodeRequest{}, indexInstance, instanceOf),
		index(ctx, c, &v1alpha1.NodeRequest{}, indexGroup, func(request *v1alpha1.NodeRequest) string { return request.Spec.Group }),
	)
}

func index[T client.Object](ctx context.Context, indexer client.FieldIndexer, kind T, name string, value func(T) string) error {
	return indexer.IndexField(ctx, kind, name, func(object client.Object) []string {
		if typed, isKind := object.(T); isKind && value(typed) != "" {
			return []string{value(typed)}
		}
		return nil
	})
}

// holdingPods returns the manager's client as a snapshot.PodHolder, unless its cache keeps pods in several stores.
func holdingPods(manager ctrl.Manager) (client.Client, error) {
	informer, err := manager.GetCache().GetInformer(context.Background(), &corev1.Pod{})
	if single, isSingle := informer.(toolscache.SharedInformer); isSingle {
		return podHolder{manager.GetClient(), single.GetStore()}, nil
	}
	return manager.GetClient(), err
}

type podHolder struct {
	client.Client
	store toolscache.Store
}

func (h podHolder) CachedPods() []*corev1.Pod {
	held := h.store.List()
	pods := make([]*corev1.Pod, len(held))
	for i, object := range held {
		pods[i] = object.(*corev1.Pod)
	}
	return pods
}
