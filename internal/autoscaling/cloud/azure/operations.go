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

// operations allows one long-running operation at a time on a group. A restart can safely lose it: the group's provisioning
// state also shows that it is busy, and a missed failure recurs on the next attempt.
type operations struct {
	sync.Mutex
	// running is set while an operation is in progress.
	running   pollFunc
	polledAt  time.Time
	scalingUp bool
	// failure is the error of the last scale-up. deleteFailure is that of the last deletion, kept until it is reported.
	failure, deleteFailure error
	failedAt               time.Time
	members                cloud.Cache[struct{}, members]
}

// pollFunc polls a long-running operation once.
type pollFunc func(context.Context) (done bool, err error)

// members is a group's VMs by provider id.
type members struct {
	byID map[string]member
	busy bool
}

type member struct {
	// name identifies the VM in the delete call.
	name     string
	deleting bool
}

func (c *Cloud) operationsOn(path ...string) *operations {
	stored, _ := c.operations.LoadOrStore(strings.ToLower(strings.Join(path, "/")), &operations{})
	o, _ := stored.(*operations)
	return o
}

// pollerOf wraps the result of one of the SDK's Begin calls.
func pollerOf[T any](poller *runtime.Poller[T], err error) (pollFunc, error) {
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (bool, error) {
		if !poller.Done() {
			if _, err := poller.Poll(ctx); err != nil || !poller.Done() { //nolint:bodyclose // The SDK has read and closed it.
				return err != nil, nil //nolint:nilerr // If polling fails, rely on the group's provisioning state instead.
			}
		}
		_, err := poller.Result(ctx)
		return true, err
	}, nil
}

// withoutRetries is for a write that depends on a fresh read. A delayed retry could act on stale state.
func withoutRetries(ctx context.Context) context.Context {
	return policy.WithRetryOptions(ctx, policy.RetryOptions{MaxRetries: -1})
}

// poll needs the lock held. Call it before reading the group, so that an operation which finishes after the read still counts
// as running.
func (o *operations) poll(ctx context.Context, maxAge time.Duration) {
	if o.running == nil || time.Since(o.polledAt) < maxAge {
		return
	}
	done, err := o.running(ctx)
	if o.polledAt = time.Now(); !done {
		return
	}
	o.running = nil
	o.members.Invalidate(struct{}{})
	if err = classify("the operation", err); err != nil && o.scalingUp {
		o.failure, o.failedAt = err, time.Now()
	} else {
		o.deleteFailure = err
	}
}

// targetSize returns the parts of a TargetSize that come from the last operation.
func (o *operations) targetSize(ctx context.Context) *cloud.TargetSize {
	o.Lock()
	defer o.Unlock()
	o.poll(ctx, 0)
	return &cloud.TargetSize{Busy: o.running != nil, Failure: o.failure, FailedAt: o.failedAt}
}

func (o *operations) scaleUp(action string, begin func() (pollFunc, error)) (err error) {
	o.Lock()
	defer o.Unlock()
	if o.running != nil {
		return cloud.ErrConflict
	}
	o.running, err = begin()
	o.scalingUp, o.failure = true, nil
	o.members.Invalidate(struct{}{})
	if reply, replied := errors.AsType[*azcore.ResponseError](err); replied && reply.StatusCode == http.StatusBadRequest {
		return fmt.Errorf("%w: %w", cloud.ErrRefused, classify(action, err))
	}
	return classify(action, err)
}

// terminate waits for the group to be idle, then deletes the VM together with all other drained ones. The VM counts as
// terminated once it is no longer listed.
func (o *operations) terminate(ctx context.Context, providerID string, drained cloud.ListDrained, action string, list func() (members, error), begin func(names []*string) (pollFunc, error)) (bool, error) {
	o.Lock()
	defer o.Unlock()
	o.poll(ctx, cloud.ListingMaxAge)
	current, err := o.members.Get(struct{}{}, cloud.ListingMaxAge, list)
	if errors.Is(err, errNotFound) {
		// A mistyped group name gives the same error, so this does not prove that the VM is gone.
		return false, fmt.Errorf("%s is %w: %w", providerID, cloud.ErrNotInGroup, err)
	}
	vm, listed := current.byID[providerID]
	if err != nil || !listed {
		return err == nil, err
	}
	if err, o.deleteFailure = o.deleteFailure, nil; err != nil {
		return false, err
	}
	if vm.deleting || current.busy || o.running != nil {
		return false, nil
	}
	others, err := drained()
	if err != nil {
		return false, err
	}
	names := []*string{&vm.name}
	for _, id := range others {
		if other, listed := current.byID[id]; listed && !other.deleting && id != providerID {
			names = append(names, &other.name)
		}
	}
	o.running, err = begin(names)
	o.scalingUp = false
	o.members.Invalidate(struct{}{})
	if err = classify(action, err); errors.Is(err, cloud.ErrConflict) {
		err = nil
	}
	return false, err
}

// noOthers is the cloud.ListDrained for terminating a single machine.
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

func eachPage[T any](ctx context.Context, action string, pager *runtime.Pager[T], read func(T)) error {
	for pager.More() {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return classify(action, err)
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
