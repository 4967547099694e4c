// Package cache keeps informer caches small. It reads long lists a page at a time, drops the fields that Podtide
// never reads, and holds each pod once for the whole process. It is imported as kubecache.
package cache

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

const pageSize = 250

// Paged returns options that apply their DefaultTransform to each page. It must work in place, and may see an object twice.
// Unless the API server can stream them, an informer decodes all its objects before it transforms any, and a start
// would take ten times the memory of what is kept.
func Paged(options cache.Options) cache.Options {
	options.NewInformer = func(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		whole := toolscache.ToListerWatcherWithContext(source)
		paged := &toolscache.ListWatch{
			WatchFuncWithContext: whole.WatchWithContext,
			ListWithContextFunc: func(ctx context.Context, asked metav1.ListOptions) (runtime.Object, error) {
				return list(ctx, whole, asked, options.DefaultTransform)
			},
		}
		return toolscache.NewSharedIndexInformer(paged, kind, resync, indexers)
	}
	return options
}

func list(ctx context.Context, source toolscache.ListerWithContext, options metav1.ListOptions, transform toolscache.TransformFunc) (runtime.Object, error) {
	// The latest version is as good as any that an informer asks for, and the only one that is always served in pages.
	options.ResourceVersion, options.ResourceVersionMatch, options.Limit = "", "", pageSize
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := source.ListWithContext(ctx, options)
		if err != nil {
			return nil, err
		}
		return page, meta.EachListItem(page, func(object runtime.Object) error {
			_, err := transform(object)
			return err
		})
	})
	all, _, err := pages.ListWithAlloc(ctx, options)
	return all, err
}
