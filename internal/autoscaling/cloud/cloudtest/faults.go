package cloudtest

import (
	"slices"
	"sync"
)

// Fault is a failure to answer with.
type Fault struct {
	Status        int
	Code, Message string
	// AfterEffect lets the call take effect first, as when a reply is lost.
	AfterEffect bool
	// Body, if set, is a successful reply to give instead.
	Body string
	// Times is how many calls fail. Zero means all.
	Times int
}

// Faults records a server's calls by the actions that permissions name, and fails those that a test chooses.
type Faults struct {
	mutex sync.Mutex
	rules map[string]*Fault
	calls []string
	// everCalled outlasts Reset.
	everCalled map[string]bool
	granted    []string
}

// Set makes an action fail.
func (f *Faults) Set(action string, fault Fault) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.rules == nil {
		f.rules = map[string]*Fault{}
	}
	f.rules[action] = &fault
}

// Reset removes every fault and clears the recorded calls.
func (f *Faults) Reset() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.rules, f.calls = nil, nil
}

// Calls lists the actions called, in order.
func (f *Faults) Calls() []string {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return slices.Clone(f.calls)
}

func (f *Faults) recordCall(action string) *Fault {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.everCalled == nil {
		f.everCalled = map[string]bool{}
	}
	f.calls, f.everCalled[action] = append(f.calls, action), true
	fault := f.rules[action]
	if fault != nil {
		if fault.Times--; fault.Times == 0 {
			delete(f.rules, action)
		}
	}
	return fault
}
