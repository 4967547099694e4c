// Package host gives a sandbox file locks, port reservations and child processes that the kernel cleans up
// when their owner dies. Only Linux supports all three.
package host

import "errors"

// ErrLocked says that another owner holds a lock.
var ErrLocked = errors.New("locked by another process")
