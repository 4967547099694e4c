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

// Paged makes informers list in pages, and apply DefaultTransform to each page before they read the next.
// Otherwise an informer that can't stream its initial list decodes every object before it transforms any, and needs
// ten times the memory at startup. The transform must work in place, and may see an object twice.
func Paged(options cache.Options) cache.Options {
	options.NewInformer = func(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		full := toolscache.ToListerWatcherWithContext(source)
		paged := &toolscache.ListWatch{
			WatchFuncWithContext: full.WatchWithContext,
			ListWithContextFunc: func(ctx context.Context, listOptions metav1.ListOptions) (runtime.Object, error) {
				return list(ctx, full, listOptions, options.DefaultTransform)
			},
		}
		return toolscache.NewSharedIndexInformer(paged, kind, resync, indexers)
	}
	return options
}

func list(ctx context.Context, source toolscache.ListerWithContext, options metav1.ListOptions, transform toolscache.TransformFunc) (runtime.Object, error) {
	// The API server may ignore Limit when a resourceVersion is given. The latest version satisfies any informer.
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
