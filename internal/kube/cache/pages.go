package cache

import (
	"context"
	"iter"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Pages reads a list from the API server a page at a time, each into a new copy of empty. An error ends the sequence.
func Pages[List client.ObjectList](ctx context.Context, apiReader client.Reader, empty List, options ...client.ListOption) iter.Seq2[List, error] {
	return func(yield func(List, error) bool) {
		listOptions := (&client.ListOptions{Limit: pageSize}).ApplyOptions(options)
		for more := true; more; more = listOptions.Continue != "" {
			page, _ := empty.DeepCopyObject().(List)
			if err := apiReader.List(ctx, page, listOptions); err != nil {
				yield(empty, err)
				return
			}
			if listOptions.Continue = page.GetContinue(); !yield(page, nil) {
				return
			}
		}
	}
}
