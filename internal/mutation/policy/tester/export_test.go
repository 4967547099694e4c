package tester

import (
	"testing"
	"time"
)

// SetTimeLimit holds until the test ends.
func SetTimeLimit(t *testing.T, limit time.Duration) {
	usual := timeLimit
	t.Cleanup(func() { timeLimit = usual })
	timeLimit = limit
}
