package cloud

import (
	"sync"
	"time"
)

// Cache shares the results of slow cloud reads between callers. The zero value is ready to use.
type Cache[K comparable, V any] struct{ entries sync.Map }

type cacheEntry[V any] struct {
	sync.Mutex
	value V
	at    time.Time
}

// Get returns the cached value if its read began at most maxAge ago, and otherwise calls read. Concurrent callers wait for that
// read. Errors are not cached.
func (c *Cache[K, V]) Get(key K, maxAge time.Duration, read func() (V, error)) (V, error) {
	value, err := c.GetOrStale(key, maxAge, read)
	if err != nil {
		return *new(V), err
	}
	return value, nil
}

// GetOrStale is like Get, but if the read fails it returns the previous value along with the error.
func (c *Cache[K, V]) GetOrStale(key K, maxAge time.Duration, read func() (V, error)) (V, error) {
	oldest := time.Now().Add(-maxAge)
	stored, _ := c.entries.LoadOrStore(key, &cacheEntry[V]{})
	entry, _ := stored.(*cacheEntry[V])
	entry.Lock()
	defer entry.Unlock()
	if entry.at.After(oldest) {
		return entry.value, nil
	}
	began := time.Now()
	value, err := read()
	if err == nil {
		entry.value, entry.at = value, began
	}
	return entry.value, err
}

// Invalidate drops a value that a write has made stale.
func (c *Cache[K, V]) Invalidate(key K) { c.entries.Delete(key) }

// Common values for maxAge.
const (
	// ListingMaxAge lets machines that terminate at the same time share one listing.
	ListingMaxAge = 2 * time.Second
	// Forever is for what cannot change while the process lives.
	Forever = 100 * 365 * 24 * time.Hour
)
