package cloud

import (
	"sync"
	"time"
)

// Memo shares the answers of slow reads between callers. The zero value is ready.
type Memo[K comparable, V any] struct{ entries sync.Map }

type memoEntry[V any] struct {
	sync.Mutex
	value V
	at    time.Time
}

// Get returns an answer whose read began at most maxAge before this call. Callers who come during a read wait for it.
// Failures are not kept.
func (m *Memo[K, V]) Get(key K, maxAge time.Duration, read func() (V, error)) (V, error) {
	value, err := m.GetOrLast(key, maxAge, read)
	if err != nil {
		return *new(V), err
	}
	return value, nil
}

// GetOrLast is Get, but with a failure it returns the last answer that there was.
func (m *Memo[K, V]) GetOrLast(key K, maxAge time.Duration, read func() (V, error)) (V, error) {
	oldest := time.Now().Add(-maxAge)
	stored, _ := m.entries.LoadOrStore(key, &memoEntry[V]{})
	entry, _ := stored.(*memoEntry[V])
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

// Forget drops an answer that a write has made wrong.
func (m *Memo[K, V]) Forget(key K) { m.entries.Delete(key) }

// Ages of answers that are still good enough.
const (
	// Moment lets all the machines that are ending share one listing.
	Moment = 2 * time.Second
	// Forever is for what cannot change while the process lives.
	Forever = 100 * 365 * 24 * time.Hour
)
