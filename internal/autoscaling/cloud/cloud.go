// Package cloud is the one interface between Podtide and whatever supplies machines.
// A provider keeps no state that matters: any call may be repeated, by this process or the next.
package cloud

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
)

// Provider supplies a group's machines. No call waits for a machine to start or stop.
type Provider interface {
	// Survey reads all that there is to know of the group, or fails. It never returns a part.
	Survey(ctx context.Context, group *v1alpha1.NodeGroup) (*Survey, error)

	// Launch starts the request's machine. If there already is one for the request, it returns that.
	// It fails with an error that IsRefusal only when it is sure that nothing was launched,
	// and with ErrByCount if the group can only be grown as a Grower.
	Launch(ctx context.Context, group *v1alpha1.NodeGroup, request *v1alpha1.NodeRequest) (Machine, error)

	// Terminate ends exactly that machine, and no replacement starts unless the group is at its MinSize. It reports whether the machine has
	// stopped running, and is called again until then. It fails with ErrNotOurs if the machine is not the group's.
	Terminate(ctx context.Context, group *v1alpha1.NodeGroup, providerID string) (ended bool, err error)
}

// Grower is a Provider with groups that have no idempotent launch, only a count to raise.
type Grower interface {
	// Grow adds machines, in the zone if the cloud lets it choose. It fails with ErrChanged if the count is no longer the one seen.
	Grow(ctx context.Context, group *v1alpha1.NodeGroup, seen Count, by int, zone string) error
}

// Withdrawer is a Grower whose cloud goes on trying to reach a count after it has failed.
type Withdrawer interface {
	// Protect keeps the cloud from choosing those machines when it has too many, or lets it again. Terminate ends them either way.
	Protect(ctx context.Context, group *v1alpha1.NodeGroup, providerIDs []string, on bool) error
	// Withdraw lowers the count to the machines that exist. It fails with ErrChanged unless the count is the one seen and all are protected.
	Withdraw(ctx context.Context, group *v1alpha1.NodeGroup, seen Count) error
}

// BatchTerminator is a Provider that runs one operation at a time on a group, so that machines are best terminated together.
type BatchTerminator interface {
	// TerminateBatch is Terminate, but an operation that it begins also takes the machines that drained names at that moment.
	TerminateBatch(ctx context.Context, group *v1alpha1.NodeGroup, providerID string, drained Drained) (ended bool, err error)
}

// Drained lists the provider ids of a group's machines that are to be terminated and have no pod left to move.
type Drained func() ([]string, error)

// Discoverer is a Provider that finds groups by their tags.
type Discoverer interface {
	Discover(ctx context.Context, pattern *v1alpha1.NodeGroup) ([]Found, error)
}

// Notifier is a Provider that hears of machines which the cloud will take back.
type Notifier interface {
	// Listen waits a few seconds for notices. One whose handling fails comes again.
	Listen(ctx context.Context, group *v1alpha1.NodeGroup, handle func(Notice) error) error
}

// Survey is a group as its cloud has it.
type Survey struct {
	// Name is the cloud's name for the group, if it has one.
	Name      string
	Offerings []offering.Offering
	// Machines leaves out those that are ending.
	Machines []Machine
	// MinSize is the size below which the cloud refuses to shrink the group.
	MinSize int32
	// Count is set for a group that grows by count.
	Count *Count
	// PicksZoneFrom, if set, holds the zones among which the cloud chooses for the next machine, whichever is asked for.
	PicksZoneFrom []string
	// Upgrading, if set, says what is replacing the group's machines.
	Upgrading string
	// Rival, if set, names another autoscaler that the cloud runs on the group.
	Rival string
	// Warnings are settings that work against Podtide, each with its cure.
	Warnings []string
}

// Count is how many machines a group is meant to have.
type Count struct {
	Desired int
	// Version changes whenever the group does, if the cloud has such a thing.
	Version string
	// Busy says that an operation is under way, during which the count may not be raised.
	Busy bool
	// Failure is why the latest attempt to add machines failed, at FailedAt.
	Failure  error
	FailedAt time.Time
}

// Machine is a machine in the cloud.
type Machine struct {
	offering.Key
	// ProviderID is what the machine's Node has in spec.providerID, as offering.MachineID spells it.
	ProviderID string
	// Request names the NodeRequest that it was launched for, if the provider knows.
	Request string
	// Broken says that the cloud failed to start it.
	Broken bool
	// Protected says that the cloud will not choose it when the group has too many.
	Protected bool
}

// Found is a group that has a pattern's tags. A MaxSize below zero is unknown.
type Found struct {
	Name             string
	MinSize, MaxSize int32
}

// Notice says that a machine will or may soon be taken back.
type Notice struct {
	// Instance is the last part of the machine's provider id.
	Instance string
	// Certain tells an interruption from a mere warning.
	Certain bool
}

var (
	// ErrNoCapacity, ErrQuota and, for any other cause, ErrRefused say that nothing was launched.
	ErrRefused    = errors.New("launch refused")
	ErrNoCapacity = errors.New("no capacity")
	ErrQuota      = errors.New("quota exceeded")

	ErrByCount = errors.New("the group grows by count")
	ErrChanged = errors.New("the group changed since it was read")
	ErrNotOurs = errors.New("not one of the group's machines")
)

// IsRefusal reports whether a launch failed for good, so that another offering should be tried.
func IsRefusal(err error) bool {
	_, denied := errors.AsType[*Denied](err)
	return denied || errors.Is(err, ErrRefused) || errors.Is(err, ErrNoCapacity) || errors.Is(err, ErrQuota)
}

// Denied is a call that the cloud refused for want of a permission or of valid credentials.
type Denied struct {
	// Action is named as the cloud's policies name it.
	Action string
	// Credentials says that the cloud did not accept who Podtide is.
	Credentials bool
	Err         error
}

func (d *Denied) Error() string {
	if d.Credentials {
		return fmt.Sprintf("%s failed because Podtide's credentials are missing, expired or wrong: %v", d.Action, d.Err)
	}
	return fmt.Sprintf("%s was refused; grant it to Podtide's identity: %v", d.Action, d.Err)
}

func (d *Denied) Unwrap() error { return d.Err }

// Providers holds one provider of each kind.
type Providers struct {
	Simulated, AWSAutoScalingGroup, AWSFleet, AzureScaleSet, AzureAgentPool Provider
}

// For returns the provider that a group names.
func (p Providers) For(group *v1alpha1.NodeGroup) (Provider, error) {
	switch named := group.Spec.Provider; {
	case named.Simulated != nil:
		return p.Simulated, nil
	case named.AWSAutoScalingGroup != nil:
		return p.AWSAutoScalingGroup, nil
	case named.AWSFleet != nil:
		return p.AWSFleet, nil
	case named.AzureScaleSet != nil:
		return p.AzureScaleSet, nil
	case named.AzureAgentPool != nil:
		return p.AzureAgentPool, nil
	}
	return nil, errors.New("spec.provider names no provider that this version of Podtide has; upgrade Podtide")
}
