package azure

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/podtide/podtide/internal/autoscaling/cloud"
)

// operations keeps a group to one long-running operation at a time. Losing it loses no machine:
// the group's own state also says that it is busy, and a failure that is missed is met again.
type operations struct {
	sync.Mutex
	// step is set while an operation is under way.
	step     step
	polledAt time.Time
	grows    bool
	// failure is that of the last attempt to grow, and deleteFailure that of the last deletion, until it is reported.
	failure, deleteFailure error
	failedAt               time.Time
	members                cloud.Memo[struct{}, members]
}

// step asks once after an operation.
type step func(context.Context) (done bool, err error)

// members is a group's VMs by provider id.
type members struct {
	byID map[string]member
	busy bool
}

type member struct {
	// handle is what the delete call takes.
	handle   string
	deleting bool
}

func (c *Cloud) operationsOn(path ...string) *operations {
	stored, _ := c.operations.LoadOrStore(strings.ToLower(strings.Join(path, "/")), &operations{})
	o, _ := stored.(*operations)
	return o
}

// follow turns the start of an operation into a way to ask after it.
func follow[T any](poller *runtime.Poller[T], err error) (step, error) {
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (bool, error) {
		if !poller.Done() {
			if _, err := poller.Poll(ctx); err != nil || !poller.Done() { //nolint:bodyclose // The SDK has read and closed it.
				return err != nil, nil //nolint:nilerr // An operation that cannot be asked after is left to the group's own state.
			}
		}
		_, err := poller.Result(ctx)
		return true, err
	}, nil
}

// onlyOnce is for a write that is right only just after a read.
func onlyOnce(ctx context.Context) context.Context {
	return policy.WithRetryOptions(ctx, policy.RetryOptions{MaxRetries: -1})
}

// poll must be called with the lock held, and before the group is read: an operation that ends later still counts as running.
func (o *operations) poll(ctx context.Context, maxAge time.Duration) {
	if o.step == nil || time.Since(o.polledAt) < maxAge {
		return
	}
	done, err := o.step(ctx)
	if o.polledAt = time.Now(); !done {
		return
	}
	o.step = nil
	o.members.Forget(struct{}{})
	if err = explain("the operation", err); err != nil && o.grows {
		o.failure, o.failedAt = err, time.Now()
	} else {
		o.deleteFailure = err
	}
}

// count begins a survey's Count.
func (o *operations) count(ctx context.Context) *cloud.Count {
	o.Lock()
	defer o.Unlock()
	o.poll(ctx, 0)
	return &cloud.Count{Busy: o.step != nil, Failure: o.failure, FailedAt: o.failedAt}
}

func (o *operations) grow(action string, begin func() (step, error)) (err error) {
	o.Lock()
	defer o.Unlock()
	if o.step != nil {
		return cloud.ErrChanged
	}
	o.step, err = begin()
	o.grows, o.failure = true, nil
	o.members.Forget(struct{}{})
	if reply, replied := errors.AsType[*azcore.ResponseError](err); replied && reply.StatusCode == http.StatusBadRequest {
		return fmt.Errorf("%w: %w", cloud.ErrRefused, explain(action, err))
	}
	return explain(action, err)
}

// terminate deletes the VM, with the others that are drained by then, once the group is idle. The VM has ended when it is no longer listed.
func (o *operations) terminate(ctx context.Context, providerID string, drained cloud.Drained, action string, list func() (members, error), begin func(handles []*string) (step, error)) (bool, error) {
	o.Lock()
	defer o.Unlock()
	o.poll(ctx, cloud.Moment)
	current, err := o.members.Get(struct{}{}, cloud.Moment, list)
	if errors.Is(err, errNotFound) {
		// A mistyped name is not found either, so this is no proof that the VM has ended.
		return false, fmt.Errorf("%s is %w: %w", providerID, cloud.ErrNotOurs, err)
	}
	vm, listed := current.byID[providerID]
	if err != nil || !listed {
		return err == nil, err
	}
	if err, o.deleteFailure = o.deleteFailure, nil; err != nil {
		return false, err
	}
	if vm.deleting || current.busy || o.step != nil {
		return false, nil
	}
	others, err := drained()
	if err != nil {
		return false, err
	}
	handles := []*string{&vm.handle}
	for _, id := range others {
		if other, listed := current.byID[id]; listed && !other.deleting && id != providerID {
			handles = append(handles, &other.handle)
		}
	}
	o.step, err = begin(handles)
	o.grows = false
	o.members.Forget(struct{}{})
	if err = explain(action, err); errors.Is(err, cloud.ErrChanged) {
		err = nil
	}
	return false, err
}

// noOthers is the cloud.Drained of a machine that is terminated alone.
func noOthers() ([]string, error) { return nil, nil }

// isBusy reads a provisioning state.
func isBusy(state *string) bool {
	return !slices.Contains([]string{"", "succeeded", "failed", "canceled"}, strings.ToLower(value(state)))
}

func value[T any](pointer *T) (v T) {
	if pointer != nil {
		v = *pointer
	}
	return v
}

// each reads a listing to its end.
func each[T any](ctx context.Context, action string, pager *runtime.Pager[T], read func(T)) error {
	for pager.More() {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return explain(action, err)
		}
		read(page)
	}
	return nil
}

func messageOf(reply *azcore.ResponseError) string {
	var body struct {
		Message string
		Error   struct{ Message string }
	}
	if reply.RawResponse != nil {
		text, _ := runtime.Payload(reply.RawResponse)
		_ = json.Unmarshal(text, &body)
	}
	return cmp.Or(body.Error.Message, body.Message, "no message")
}
