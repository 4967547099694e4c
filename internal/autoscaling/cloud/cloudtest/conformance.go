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

// Conform checks a provider against the contract in package cloud. It launches three of the group's cheapest machines, and ends them.
func Conform(t *testing.T, f Fixture) {
	s := &suite{T: t, Fixture: f, patience: time.Minute}
	if f.Running == nil {
		s.patience = 15 * time.Minute
	}
	survey := s.survey()
	if len(survey.Machines) > 0 || survey.MinSize > 0 || len(survey.Offerings) == 0 {
		t.Fatalf("the group must be empty, able to stay so, and offer something; it has %d machines, a minimum of %d and %d offerings", len(survey.Machines), survey.MinSize, len(survey.Offerings))
	}
	cheapest := survey.Offerings[0]
	for _, o := range survey.Offerings {
		if o.Machine == "" || o.PricePerHour <= 0 || o.Allocatable.Cpu().Sign() <= 0 || o.Allocatable.Memory().Sign() <= 0 || o.Allocatable.Pods().Sign() <= 0 {
			t.Errorf("an offering lacks a name, a price or a size: %+v", o)
		}
		// Of equals the last, so that a cloud which always takes the first zone fails.
		if o.PricePerHour <= cheapest.PricePerHour {
			cheapest = o
		}
	}
	var launched []string
	defer func() {
		for _, id := range launched {
			s.terminate(id)
		}
		s.expect("once all have ended", nil)
	}()
	for range 3 {
		s.launchTwice(cheapest.Key, &launched)
		s.expect("after a launch that was repeated", launched)
	}

	s.terminate(launched[1])
	s.terminate(launched[1])
	launched = slices.Delete(launched, 1, 2)
	s.expect("after the second of three was ended twice", launched)

	outsiders := []string{"elsewhere://machine"}
	if f.Outsider != nil {
		outsiders = append(outsiders, f.Outsider())
	}
	for _, id := range outsiders {
		if _, err := f.Provider().Terminate(t.Context(), f.Group, id); !errors.Is(err, cloud.ErrNotOurs) {
			t.Errorf("ending %s, which is not the group's, gave %v", id, err)
		}
	}
	if f.Faults != nil {
		s.refuseEachRead()
	}
}

type suite struct {
	*testing.T
	Fixture
	patience time.Duration
}

func (s *suite) survey() *cloud.Survey {
	s.Helper()
	return must(s.Provider().Survey(s.Context(), s.Group))(s)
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
	if errors.Is(err, cloud.ErrByCount) {
		s.growTwice(key, launched)
		return
	}
	*launched = append(*launched, must(machine, err)(s).ProviderID)
	if again := must(s.Provider().Launch(s.Context(), s.Group, request))(s); again.ProviderID != machine.ProviderID {
		*launched = append(*launched, again.ProviderID)
		s.Fatalf("one request launched both %s and %s", machine.ProviderID, again.ProviderID)
	}
	until(s, s.patience, "the machine to be listed in "+key.Zone, func() bool {
		return slices.ContainsFunc(s.survey().Machines, func(m cloud.Machine) bool { return m.ProviderID == machine.ProviderID && m.Zone == key.Zone })
	})
}

func (s *suite) growTwice(key offering.Key, launched *[]string) {
	s.Helper()
	grow := func(seen cloud.Count) error {
		grower, _ := s.Provider().(cloud.Grower)
		return grower.Grow(s.Context(), s.Group, seen, 1, key.Zone)
	}
	seen := *s.survey().Count
	must(0, grow(seen))(s)
	until(s, s.patience, "the new machine", func() bool {
		survey := s.survey()
		for _, id := range ids(survey.Machines) {
			if !slices.Contains(*launched, id) {
				*launched = append(*launched, id)
			}
		}
		return len(survey.Machines) > seen.Desired && !survey.Count.Busy
	})
	if err := grow(seen); !errors.Is(err, cloud.ErrChanged) {
		s.Errorf("growing from a count that is out of date gave %v", err)
	}
	if len(*launched) != seen.Desired+1 {
		s.Errorf("growing %d by one gave %q", seen.Desired, *launched)
	}
}

func (s *suite) terminate(id string) {
	s.Helper()
	until(s, s.patience, id+" to end", func() bool { return must(s.Provider().Terminate(s.Context(), s.Group, id))(s) })
}

func (s *suite) expect(when string, want []string) {
	s.Helper()
	anyOrder := []cmp.Option{cmpopts.SortSlices(strings.Compare), cmpopts.EquateEmpty()}
	survey := s.survey()
	if diff := cmp.Diff(want, ids(survey.Machines), anyOrder...); diff != "" {
		s.Errorf("machines listed %s (-want +got):\n%s", when, diff)
	}
	if survey.Count != nil && survey.Count.Desired != len(want) {
		s.Errorf("the count %s is %d, want %d", when, survey.Count.Desired, len(want))
	}
	if s.Running != nil {
		if diff := cmp.Diff(want, s.Running(), anyOrder...); diff != "" {
			s.Errorf("machines running %s (-want +got):\n%s", when, diff)
		}
	}
}

// refuseEachRead checks that a refusal is reported by its action's name, and never as a group with fewer machines.
func (s *suite) refuseEachRead() {
	s.Faults.Reset()
	machines := len(s.survey().Machines)
	for _, action := range slices.Compact(slices.Sorted(slices.Values(s.Faults.Calls()))) {
		s.Faults.Set(action, Fault{Status: http.StatusForbidden, Code: "AccessDenied", Message: "not allowed"})
		survey, err := s.Provider().Survey(s.Context(), s.Group)
		s.Faults.Reset()
		if denied, isDenied := errors.AsType[*cloud.Denied](err); isDenied && denied.Action == action {
			continue
		}
		if err != nil || len(survey.Machines) != machines || !strings.Contains(strings.Join(survey.Warnings, ""), action) {
			s.Errorf("with %s refused, the survey is %+v and the error %v", action, survey, err)
		}
	}
}
