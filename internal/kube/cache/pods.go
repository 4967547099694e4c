package serve

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/internal/paging"
	"github.com/podtide/podtide/internal/snapshot"
)

// podCache holds the cluster's pods once for all the components that read them. They are most of the process's memory.
type podCache struct{ cache cache.Cache }

// lend makes a manager's cache. The first call also makes the pods'.
func (p *podCache) lend(config *rest.Config, options cache.Options) (_ cache.Cache, err error) {
	if p.cache == nil {
		if p.cache, err = cache.New(config, paging.Of(cache.Options{
			HTTPClient: options.HTTPClient, Scheme: options.Scheme, Mapper: options.Mapper, DefaultTransform: snapshot.Transform(),
		})); err != nil {
			return nil, err
		}
	}
	own, err := cache.New(config, options)
	return borrower{own, p.cache}, err
}

func (p *podCache) run(ctx context.Context) error {
	if p.cache == nil {
		return nil
	}
	return p.cache.Start(ctx)
}

// borrower is a cache that leaves pods to another.
type borrower struct {
	cache.Cache
	pods cache.Cache
}

func (b borrower) holding(kind runtime.Object) cache.Cache {
	switch kind.(type) {
	case *corev1.Pod, *corev1.PodList:
		return b.pods
	}
	return b.Cache
}

func (b borrower) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	return b.holding(object).Get(ctx, key, object, options...)
}

func (b borrower) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	return b.holding(list).List(ctx, list, options...)
}

func (b borrower) GetInformer(ctx context.Context, kind client.Object, options ...cache.InformerGetOption) (cache.Informer, error) {
	return b.holding(kind).GetInformer(ctx, kind, options...)
}

func (b borrower) IndexField(ctx context.Context, kind client.Object, field string, keys client.IndexerFunc) error {
	return b.holding(kind).IndexField(ctx, kind, field, keys)
}

func (b borrower) WaitForCacheSync(ctx context.Context) bool {
	return b.Cache.WaitForCacheSync(ctx) && b.pods.WaitForCacheSync(ctx)
}
