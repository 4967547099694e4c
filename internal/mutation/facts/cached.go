package facts

import (
	"context"
	"fmt"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Cached memoizes a reader's Get and List calls, in place of an informer cache in a command that runs once.
// The objects that it returns are shared, and must not be changed.
func Cached(reader client.Reader) client.Reader {
	return &cachedReader{reader: reader, results: map[string]cachedResult{}}
}

type cachedReader struct {
	reader  client.Reader
	mutex   sync.Mutex
	results map[string]cachedResult
}

type cachedResult struct {
	object runtime.Object
	err    error
}

func (r *cachedReader) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	return r.once(key.String(), into, func() error { return r.reader.Get(ctx, key, into, options...) })
}

func (r *cachedReader) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	listOptions := new(client.ListOptions).ApplyOptions(options)
	return r.once(listOptions.Namespace+"?"+listOptions.AsListOptions().String(), into, func() error { return r.reader.List(ctx, into, options...) })
}

func (r *cachedReader) once(cacheKey string, into runtime.Object, fetch func() error) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	cacheKey = fmt.Sprintf("%T %s", into, cacheKey)
	if known, found := r.results[cacheKey]; found {
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(known.object).Elem())
		return known.err
	}
	err := fetch()
	r.results[cacheKey] = cachedResult{into.DeepCopyObject(), err}
	return err
}
