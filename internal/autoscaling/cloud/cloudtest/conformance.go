package cloudtest

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/offering"
)

// Conform checks a provider against the contract in package cloud. It launches three of the group's cheapest machines, and terminates them.
func Conform(t *testing.T, f Fixture) {
	s := &suite{T: t, Fixture: f, timeout: time.Minute}
	if f.Running == nil {
		s.timeout = 15 * time.Minute
	}
	inventory := s.inventory()
	if len(inventory.Machines) > 0 || inventory.MinSize > 0 || len(inventory.Offerings) == 0 {
		t.Fatalf("the group must be empty, able to stay so, and offer something; it has %d machines, a minimum of %d and %d offerings", len(inventory.Machines), inventory.MinSize, len(inventory.Offerings))
	}
	cheapest := inventory.Offerings[0]
	for _, o := range inventory.Offerings {
		if o.Machine == "" || o.PricePerHour <= 0 || o.Allocatable.Cpu().Sign() <= 0 || o.Allocatable.Memory().Sign() <= 0 || o.Allocatable.Pods().Sign() <= 0 {
			t.Errorf("an offering lacks a name, a price or a size: %+v", o)
		}
		// On a tie take the last, so that a provider which always uses the first zone fails.
		if o.PricePerHour <= cheapest.PricePerHour {
			cheapest = o
		}
	}
	var launched []string
	defer func() {
		for _, id := range launched {
			s.terminate(id)
		}
		s.expect("once all are terminated", nil)
	}()
	for range 3 {
		s.launchTwice(cheapest.Key, &launched)
		s.expect("after a launch that was repeated", launched)
	}

	s.terminate(launched[1])
	s.terminate(launched[1])
	launched = slices.Delete(launched, 1, 2)
	s.expect("after the second of three was terminated twice", launched)

	nonMembers := []string{"elsewhere://machine"}
	if f.AddOutsideGroup != nil {
		nonMembers = append(nonMembers, f.AddOutsideGroup())
	}
	for _, id := range nonMembers {
		if _, err := f.Provider().Terminate(t.Context(), f.Group, id); !errors.Is(err, cloud.ErrNotInGroup) {
			t.Errorf("terminating %s, which is not the group's, gave %v", id, err)
		}
	}
	if f.Faults != nil {
		s.denyEachRead()
	}
}

type suite struct {
	*testing.T
	Fixture
	timeout time.Duration
}

func (s *suite) inventory() *cloud.Inventory {
	s.Helper()
	return must(s.Provider().Inventory(s.Context(), s.Group))(s)
}

func ids(machines []cloud.Machine) (ids []string) {
	for _, machine := range machines {
		ids = append(ids, machine.ProviderID)
	}
	return ids
}

// launchTwice repeats a launch as the next process would after a crash.
func (s *suite) launchTwice(key offering.Key, launched *[]string) {
	s.Helper()
	request := Request(s.Group, key)
	machine, err := s.Provider().Launch(s.Context(), s.Group, request)
	if errors.Is(err, cloud.ErrScalesByTargetSize) {
		s.increaseSizeTwice(key, launched)
		return
	}
	*launched = append(*launched, must(machine, err)(s).ProviderID)
	if again := must(s.Provider().Launch(s.Context(), s.Group, request))(s); again.ProviderID != machine.ProviderID {
		*launched = append(*launched, again.ProviderID)
		s.Fatalf("one request launched both %s and %s", machine.ProviderID, again.ProviderID)
	}
	waitFor(s, s.timeout, "the machine to be listed in "+key.Zone, func() bool {
		return slices.ContainsFunc(s.inventory().Machines, func(m cloud.Machine) bool { return m.ProviderID == machine.ProviderID && m.Zone == key.Zone })
	})
}

func (s *suite) increaseSizeTwice(key offering.Key, launched *[]string) {
	s.Helper()
	increase := func(seen cloud.TargetSize) error {
		increaser, _ := s.Provider().(cloud.SizeIncreaser)
		return increaser.IncreaseSize(s.Context(), s.Group, seen, 1, key.Zone)
	}
	seen := *s.inventory().TargetSize
	must(0, increase(seen))(s)
	waitFor(s, s.timeout, "the new machine", func() bool {
		inventory := s.inventory()
		for _, id := range ids(inventory.Machines) {
			if !slices.Contains(*launched, id) {
				*launched = append(*launched, id)
			}
		}
		return len(inventory.Machines) > seen.Desired && !inventory.TargetSize.Busy
	})
	if err := increase(seen); !errors.Is(err, cloud.ErrConflict) {
		s.Errorf("an increase from a stale target size gave %v", err)
	}
	if len(*launched) != seen.Desired+1 {
		s.Errorf("increasing %d by one gave %q", seen.Desired, *launched)
	}
}

func (s *suite) terminate(id string) {
	s.Helper()
	waitFor(s, s.timeout, id+" to terminate", func() bool { return must(s.Provider().Terminate(s.Context(), s.Group, id))(s) })
}

func (s *suite) expect(when string, want []string) {
	s.Helper()
	anyOrder := []cmp.Option{cmpopts.SortSlices(strings.Compare), cmpopts.EquateEmpty()}
	inventory := s.inventory()
	if diff := cmp.Diff(want, ids(inventory.Machines), anyOrder...); diff != "" {
		s.Errorf("machines listed %s (-want +got):\n%s", when, diff)
	}
	if inventory.TargetSize != nil && inventory.TargetSize.Desired != len(want) {
		s.Errorf("the target size %s is %d, want %d", when, inventory.TargetSize.Desired, len(want))
	}
	if s.Running != nil {
		if diff := cmp.Diff(want, s.Running(), anyOrder...); diff != "" {
			s.Errorf("machines running %s (-want +got):\n%s", when, diff)
		}
	}
}

// denyEachRead checks that a refusal is reported by its action's name, and never as a group with fewer machines.
func (s *suite) denyEachRead() {
	s.Faults.Reset()
	machines := len(s.inventory().Machines)
	for _, action := range slices.Compact(slices.Sorted(slices.Values(s.Faults.Calls()))) {
		s.Faults.Set(action, Fault{Status: http.StatusForbidden, Code: "AccessDenied", Message: "not allowed"})
		inventory, err := s.Provider().Inventory(s.Context(), s.Group)
		s.Faults.Reset()
		if denied, isDenied := errors.AsType[*cloud.AccessDeniedError](err); isDenied && denied.Action == action {
			continue
		}
		if err != nil || len(inventory.Machines) != machines || !strings.Contains(strings.Join(inventory.Warnings, ""), action) {
			s.Errorf("with %s refused, the inventory is %+v and the error %v", action, inventory, err)
		}
	}
}
