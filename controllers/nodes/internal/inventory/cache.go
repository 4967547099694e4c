package nodes

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/offering"
)

const (
	// firstAnswerWait is how long all planning waits for a new or changed group's census.
	firstAnswerWait = 10 * time.Second
	// outageGrace is how long the last offerings are used while the cloud cannot be asked.
	outageGrace = 2 * time.Minute
)

var errNotSurveyed = errors.New("its cloud has not answered yet")

// surveys hands each group's offerings from its census to the planner, which therefore never waits on a cloud.
// A group has none until its machines are adopted, or the planner would buy them all again.
type surveys struct {
	mutex  sync.Mutex
	groups map[string]*surveyed
	// news wakes the planner.
	news chan event.GenericEvent
}

type surveyed struct {
	uid        types.UID
	generation int64
	// at is when the offerings were read, or else when they were first missed.
	at        time.Time
	offerings []offering.Offering
	answered  bool
	// machines are the provider ids in the last listing.
	machines sets.Set[string]
	err      error
	// denied is the last write that the cloud refused, until one succeeds.
	denied   error
	deniedAt time.Time
}

func newSurveys() *surveys {
	return &surveys{groups: map[string]*surveyed{}, news: make(chan event.GenericEvent, 1)}
}

func (s *surveys) of(group *v1alpha1.NodeGroup, now time.Time) *surveyed {
	known := s.groups[group.Name]
	if known == nil || known.uid != group.UID || known.generation < group.Generation {
		known = &surveyed{uid: group.UID, generation: group.Generation, at: now, err: errNotSurveyed}
		s.groups[group.Name] = known
	}
	return known
}

func (s *surveys) record(group *v1alpha1.NodeGroup, offerings []offering.Offering, err error, now time.Time) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	known := s.of(group, now)
	if known.generation != group.Generation || (err != nil && known.err == nil && now.Sub(known.at) < outageGrace) {
		return
	}
	if !known.answered || (known.err == nil) != (err == nil) || len(known.offerings) != len(offerings) {
		select {
		case s.news <- event.GenericEvent{Object: group}:
		default:
		}
	}
	known.at, known.offerings, known.err, known.answered = now, offerings, err, true
}

func (s *surveys) recordMachines(group *v1alpha1.NodeGroup, machines []cloud.Machine, now time.Time) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if known := s.of(group, now); known.generation == group.Generation {
		known.machines = sets.New[string]()
		for _, machine := range machines {
			known.machines.Insert(machine.ProviderID)
		}
	}
}

// listed reports whether the last listing for the group's present spec had the machine.
func (s *surveys) listed(group *v1alpha1.NodeGroup, providerID string, now time.Time) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.of(group, now).machines.Has(providerID)
}

func (s *surveys) forget(name string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.groups, name)
}

// offerings is a snapshot.Offerings. It sets awaited if a census that is about to end is worth waiting for.
func (s *surveys) offerings(now time.Time, awaited *bool) func(context.Context, *v1alpha1.NodeGroup) ([]offering.Offering, error) {
	return func(_ context.Context, group *v1alpha1.NodeGroup) ([]offering.Offering, error) {
		if group.DeletionTimestamp != nil {
			return nil, nil
		}
		s.mutex.Lock()
		defer s.mutex.Unlock()
		known := s.of(group, now)
		*awaited = *awaited || (!known.answered && now.Sub(known.at) < firstAnswerWait)
		return known.offerings, known.err
	}
}

// deniedFor is how long a refused write is held against a group, if no other is tried.
const deniedFor = 10 * time.Minute

// noteWrite remembers a refusal, since a group's census only reads and would never meet it. It reports whether that is news.
func (s *surveys) noteWrite(group *v1alpha1.NodeGroup, denied error, now time.Time) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	known := s.of(group, now)
	changed := (known.denied == nil) != (denied == nil)
	known.denied, known.deniedAt = denied, now
	return changed
}

func (s *surveys) deniedWrite(group *v1alpha1.NodeGroup, now time.Time) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	known := s.of(group, now)
	if now.Sub(known.deniedAt) > deniedFor {
		known.denied = nil
	}
	return known.denied
}
