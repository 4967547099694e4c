package nodes

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/snapshot"
	kubecache "github.com/podtide/podtide/internal/kube/cache"
)

// CacheOptions returns the cache options that the manager must be created with.
func CacheOptions() cache.Options {
	return kubecache.Paged(cache.Options{DefaultTransform: kubecache.Transform(), ReaderFailOnMissingInformer: true})
}

// cachedKinds are those of a snapshot, and the one more that warm-up reads.
func cachedKinds(options Options) []client.Object {
	if options.NoWarmUp {
		return snapshot.Kinds()
	}
	return append(snapshot.Kinds(), &v1alpha1.NamespaceSchedule{})
}

// prepareCache registers every informer now, so that the process is ready only once all have synced.
func prepareCache(c cache.Cache, options Options) error {
	ctx := context.Background()
	for _, kind := range cachedKinds(options) {
		if _, err := c.GetInformer(ctx, kind); err != nil {
			return err
		}
	}
	return objects.AddIndexes(ctx, c)
}

// clientWithPodCache returns the client as a snapshot.PodCache, unless the manager's cache keeps pods in several stores.
func clientWithPodCache(manager ctrl.Manager, c client.Client) (client.Client, error) {
	informer, err := manager.GetCache().GetInformer(context.Background(), &corev1.Pod{})
	if single, isSingle := informer.(toolscache.SharedInformer); isSingle {
		return podCacheClient{c, single.GetStore()}, nil
	}
	return c, err
}

type podCacheClient struct {
	client.Client
	store toolscache.Store
}

func (c podCacheClient) CachedPods(context.Context) ([]*corev1.Pod, error) {
	cached := c.store.List()
	pods := make([]*corev1.Pod, len(cached))
	for i, object := range cached {
		pods[i] = object.(*corev1.Pod)
	}
	return pods, nil
}
