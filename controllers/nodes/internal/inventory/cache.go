// Package inventory caches what each NodeGroup's cloud last reported. The nodegroup controller fills the cache and the
// provisioner reads it, so planning never calls a cloud.
package inventory

import (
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
	// RefreshInterval is how often a group's inventory is read from its cloud.
	RefreshInterval = 30 * time.Second
	// CloudTimeout limits a reconcile that calls a cloud, so that a hung call cannot hold a worker forever.
	CloudTimeout = 2 * time.Minute

	// firstLoadWait is how long planning waits for the first inventory of a new or changed group.
	firstLoadWait = 10 * time.Second
	// outageGrace is how long the last offerings are still used while the cloud returns errors.
	outageGrace = 2 * time.Minute
)

var errNotLoaded = errors.New("its cloud has not answered yet")

// Cache holds the last inventory of each group. A change to a group's spec discards its entry.
type Cache struct {
	mutex   sync.Mutex
	groups  map[string]*entry
	changed chan event.GenericEvent
	refresh chan event.GenericEvent
}

type entry struct {
	uid        types.UID
	generation int64
	// updatedAt is when the offerings were last set, or else when the entry was created.
	updatedAt time.Time
	offerings []offering.Offering
	err       error
	loaded    bool
	// machines holds provider IDs.
	machines sets.Set[string]
	// denied is the error of the last write that the cloud denied. A successful write clears it.
	denied   error
	deniedAt time.Time
}

// NewCache returns an empty cache.
func NewCache() *Cache {
	return &Cache{groups: map[string]*entry{}, changed: make(chan event.GenericEvent, 1), refresh: make(chan event.GenericEvent, 64)}
}

// Changes signals that a group's offerings have changed enough to plan again.
func (c *Cache) Changes() <-chan event.GenericEvent { return c.changed }

// RefreshRequests delivers the groups that were passed to RequestRefresh.
func (c *Cache) RefreshRequests() <-chan event.GenericEvent { return c.refresh }

// RequestRefresh asks the nodegroup controller to read the group's inventory before the next RefreshInterval.
func (c *Cache) RequestRefresh(group *v1alpha1.NodeGroup) { trySend(c.refresh, group) }

func trySend(channel chan<- event.GenericEvent, group *v1alpha1.NodeGroup) {
	select {
	case channel <- event.GenericEvent{Object: group}:
	default:
	}
}

func (c *Cache) entryFor(group *v1alpha1.NodeGroup, now time.Time) *entry {
	e := c.groups[group.Name]
	if e == nil || e.uid != group.UID || e.generation < group.Generation {
		e = &entry{uid: group.UID, generation: group.Generation, updatedAt: now, err: errNotLoaded}
		c.groups[group.Name] = e
	}
	return e
}

// SetOfferings stores the group's offerings, or the error from reading them.
func (c *Cache) SetOfferings(group *v1alpha1.NodeGroup, offerings []offering.Offering, err error, now time.Time) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	e := c.entryFor(group, now)
	if e.generation != group.Generation || (err != nil && e.err == nil && now.Sub(e.updatedAt) < outageGrace) {
		return
	}
	if !e.loaded || (e.err == nil) != (err == nil) || len(e.offerings) != len(offerings) {
		trySend(c.changed, group)
	}
	e.updatedAt, e.offerings, e.err, e.loaded = now, offerings, err, true
}

// Offerings returns the group's offerings. loading is true while a new group's first inventory is still worth waiting for.
func (c *Cache) Offerings(group *v1alpha1.NodeGroup, now time.Time) (offerings []offering.Offering, loading bool, err error) {
	if group.DeletionTimestamp != nil {
		return nil, false, nil
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	e := c.entryFor(group, now)
	return e.offerings, !e.loaded && now.Sub(e.updatedAt) < firstLoadWait, e.err
}

// SetMachines stores the machines that the cloud lists in the group.
func (c *Cache) SetMachines(group *v1alpha1.NodeGroup, machines []cloud.Machine, now time.Time) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if e := c.entryFor(group, now); e.generation == group.Generation {
		e.machines = sets.New[string]()
		for _, machine := range machines {
			e.machines.Insert(machine.ProviderID)
		}
	}
}

// HasMachine reports whether the machine was in the last listing for the group's current spec.
func (c *Cache) HasMachine(group *v1alpha1.NodeGroup, providerID string, now time.Time) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.entryFor(group, now).machines.Has(providerID)
}

// Delete drops a group's entry.
func (c *Cache) Delete(name string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	delete(c.groups, name)
}
