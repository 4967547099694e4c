// Package objects holds the reads and writes of NodeRequests, NodeGroups and Nodes that more than one node controller
// makes, and the Events and metrics that go with them.
package objects

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ParallelWrites limits how many writes to the API server a controller has in flight.
const ParallelWrites = 16

// ErrStaleCache means that the informer cache is missing a write. It is handled like a conflict.
var ErrStaleCache = errors.New("the cache is behind the API server")

// Patch applies change to a copy of the object and stores the copy. It skips the write if nothing changed,
// and fails with a conflict if the object was written after it was read.
func Patch[T client.Object](ctx context.Context, c client.Client, object T, change func(T)) (T, error) {
	changed, _ := object.DeepCopyObject().(T)
	change(changed)
	if equality.Semantic.DeepEqual(object, changed) {
		return object, nil
	}
	return changed, c.Patch(ctx, changed, client.MergeFromWithOptions(object, client.MergeFromWithOptimisticLock{}))
}

// IgnoreConflict returns nil if err only means that an object was changed or deleted after it was read.
func IgnoreConflict(err error) error {
	if errors.Is(err, ErrStaleCache) || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// RequeueOnConflict turns a conflict into a quick retry instead of an error.
func RequeueOnConflict(result ctrl.Result, err error) (ctrl.Result, error) {
	if err == nil {
		return result, nil
	}
	if IgnoreConflict(err) == nil {
		return ctrl.Result{RequeueAfter: 200 * time.Millisecond}, nil
	}
	return ctrl.Result{}, err
}

// ForEach calls do on all elements in parallel, and returns the first error.
// It ignores conflicts, because the next reconcile sees the newer object.
func ForEach[T any](list []T, do func(T) error) error {
	var running errgroup.Group
	running.SetLimit(ParallelWrites)
	for _, element := range list {
		running.Go(func() error { return IgnoreConflict(do(element)) })
	}
	return running.Wait()
}

// RateLimiter retries a failed reconcile with exponential backoff, up to maxDelay.
func RateLimiter(maxDelay time.Duration) workqueue.TypedRateLimiter[ctrl.Request] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](100*time.Millisecond, maxDelay)
}

// Uninstalling reports whether the NodeRequest or NodeGroup CRD is being deleted, which deletes its objects as a side effect.
// The API server marks the CRD before it deletes any object, so a live read cannot miss it.
func Uninstalling(ctx context.Context, live client.Reader) (bool, error) {
	for _, name := range []string{"noderequests.podtide.io", "nodegroups.podtide.io"} {
		crd := &metav1.PartialObjectMetadata{}
		crd.SetGroupVersionKind(schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"})
		err := live.Get(ctx, client.ObjectKey{Name: name}, crd)
		if apierrors.IsNotFound(err) || crd.DeletionTimestamp != nil {
			return true, nil
		}
		if err != nil {
			return false, fmt.Errorf("check that Podtide is not being uninstalled: %w", err)
		}
	}
	return false, nil
}
