package cache

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// SharedPods holds the cluster's pods once for all the components that read them. They are most of the process's memory.
type SharedPods struct{ cache cache.Cache }

// NewCache makes a manager's cache. The first call also makes the shared pod cache.
func (p *SharedPods) NewCache(config *rest.Config, options cache.Options) (_ cache.Cache, err error) {
	if p.cache == nil {
		if p.cache, err = cache.New(config, Paged(cache.Options{
			HTTPClient: options.HTTPClient, Scheme: options.Scheme, Mapper: options.Mapper, DefaultTransform: Transform(),
		})); err != nil {
			return nil, err
		}
	}
	own, err := cache.New(config, options)
	return withSharedPods{own, p.cache}, err
}

// Start fills the cache and keeps it current, if any component reads pods.
func (p *SharedPods) Start(ctx context.Context) error {
	if p.cache == nil {
		return nil
	}
	return p.cache.Start(ctx)
}

// withSharedPods is a cache that reads pods from the shared one.
type withSharedPods struct {
	cache.Cache
	pods cache.Cache
}

func (b withSharedPods) cacheOf(kind runtime.Object) cache.Cache {
	switch kind.(type) {
	case *corev1.Pod, *corev1.PodList:
		return b.pods
	}
	return b.Cache
}

func (b withSharedPods) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	return b.cacheOf(object).Get(ctx, key, object, options...)
}

func (b withSharedPods) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	return b.cacheOf(list).List(ctx, list, options...)
}

func (b withSharedPods) GetInformer(ctx context.Context, kind client.Object, options ...cache.InformerGetOption) (cache.Informer, error) {
	return b.cacheOf(kind).GetInformer(ctx, kind, options...)
}

func (b withSharedPods) IndexField(ctx context.Context, kind client.Object, field string, keys client.IndexerFunc) error {
	return b.cacheOf(kind).IndexField(ctx, kind, field, keys)
}

func (b withSharedPods) WaitForCacheSync(ctx context.Context) bool {
	return b.Cache.WaitForCacheSync(ctx) && b.pods.WaitForCacheSync(ctx)
}
