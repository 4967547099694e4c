package cache

import (
	"context"
	"iter"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Pages reads a list from the API server a page at a time, each into a new copy of empty. A failure comes last, with no page.
func Pages[List client.ObjectList](ctx context.Context, live client.Reader, empty List, options ...client.ListOption) iter.Seq2[List, error] {
	return func(yield func(List, error) bool) {
		asked := (&client.ListOptions{Limit: pageSize}).ApplyOptions(options)
		for more := true; more; more = asked.Continue != "" {
			page, _ := empty.DeepCopyObject().(List)
			if err := live.List(ctx, page, asked); err != nil {
				yield(empty, err)
				return
			}
			if asked.Continue = page.GetContinue(); !yield(page, nil) {
				return
			}
		}
	}
}
