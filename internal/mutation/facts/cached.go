package facts

import (
	"context"
	"fmt"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Remembering stands in for an informer cache in a command that runs once: it asks each question only once.
// What it returns is shared, and must not be changed.
func Cached(reader client.Reader) client.Reader {
	return &remembering{reader: reader, answers: map[string]answer{}}
}

type remembering struct {
	reader  client.Reader
	mutex   sync.Mutex
	answers map[string]answer
}

type answer struct {
	object runtime.Object
	err    error
}

func (r *remembering) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	return r.once(key.String(), into, func() error { return r.reader.Get(ctx, key, into, options...) })
}

func (r *remembering) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	asked := new(client.ListOptions).ApplyOptions(options)
	return r.once(asked.Namespace+"?"+asked.AsListOptions().String(), into, func() error { return r.reader.List(ctx, into, options...) })
}

func (r *remembering) once(question string, into runtime.Object, ask func() error) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	question = fmt.Sprintf("%T %s", into, question)
	if known, asked := r.answers[question]; asked {
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(known.object).Elem())
		return known.err
	}
	err := ask()
	r.answers[question] = answer{into.DeepCopyObject(), err}
	return err
}
