package soak

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// change is one write. before is nil for a creation, and after is nil for a deletion.
type change struct {
	// version orders the writes of all kinds, since they share one etcd.
	version       uint64
	seen          time.Time
	before, after client.Object
}

func (c change) object() client.Object { return cmp.Or(c.after, c.before) }

// history is every write that the watches saw.
type history struct {
	mutex   sync.Mutex
	changes []change
	latest  clusterState
	// Each waiter is sent the next object that makes its transition.
	waiters map[chan client.Object]transition
}

func newHistory() *history {
	return &history{latest: newClusterState(), waiters: map[chan client.Object]transition{}}
}

// record watches one kind until ctx ends. An informer would back off for seconds after a restart of the API server, and miss writes.
func (h *history) record(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) {
	known := map[types.UID]client.Object{}
	note := func(version string, uid types.UID, after client.Object) {
		before := known[uid]
		if known[uid] = after; after == nil {
			delete(known, uid)
		}
		if before != after && (before == nil || after == nil || before.GetResourceVersion() != version) {
			number, _ := strconv.ParseUint(version, 10, 64)
			h.add(change{version: number, seen: time.Now(), before: before, after: after})
		}
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		list := list.DeepCopyObject().(client.ObjectList)
		if c.List(ctx, list, options...) != nil {
			return
		}
		listed := map[types.UID]client.Object{}
		_ = meta.EachListItem(list, func(item runtime.Object) error {
			listed[item.(client.Object).GetUID()] = item.(client.Object)
			return nil
		})
		for uid := range known {
			if listed[uid] == nil {
				note(list.GetResourceVersion(), uid, nil)
			}
		}
		for uid, object := range listed {
			note(object.GetResourceVersion(), uid, object)
		}
		from := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}}
		watcher, err := c.Watch(ctx, list, append([]client.ListOption{from}, options...)...)
		if err != nil {
			return
		}
		defer watcher.Stop()
		for event := range watcher.ResultChan() {
			switch object, _ := event.Object.(client.Object); event.Type {
			case watch.Added, watch.Modified:
				note(object.GetResourceVersion(), object.GetUID(), object)
			case watch.Deleted:
				note(object.GetResourceVersion(), object.GetUID(), nil)
			case watch.Error:
				return
			}
		}
	}, 100*time.Millisecond)
}

func (h *history) add(c change) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.changes = append(h.changes, c)
	h.latest.apply(c)
	for waiter, transition := range h.waiters {
		if transition.is(c) {
			waiter <- c.object().DeepCopyObject().(client.Object)
			delete(h.waiters, waiter)
		}
	}
}

// await returns the next object that makes the transition, or nil if none does within a few seconds.
func (h *history) await(ctx context.Context, m transition) client.Object {
	waiter := make(chan client.Object, 1)
	h.mutex.Lock()
	h.waiters[waiter] = m
	h.mutex.Unlock()
	select {
	case object := <-waiter:
		return object
	case <-time.After(4 * time.Second):
	case <-ctx.Done():
	}
	return nil
}

func (h *history) now() clusterState {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.latest.clone()
}

// inOrder returns the writes in the order in which they were made.
func (h *history) inOrder() []change {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return slices.SortedStableFunc(slices.Values(h.changes), func(a, b change) int { return cmp.Compare(a.version, b.version) })
}

// activitySince returns the writes after that time which would not happen in a steady state.
func (h *history) activitySince(since time.Time) []change {
	return slices.DeleteFunc(h.inOrder(), func(c change) bool { return !c.seen.After(since) || !c.isActivity() })
}
