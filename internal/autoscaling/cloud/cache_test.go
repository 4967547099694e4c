package cloud_test

import (
	"errors"
	"testing"

	"github.com/podtide/podtide/internal/autoscaling/cloud"
)

func TestOnlyGetOrStaleReturnsTheOldValueAfterAFailedRead(t *testing.T) {
	var cache cloud.Cache[string, string]
	failing := func() (string, error) { return "half a list", errors.New("throttled") }
	_, _ = cache.Get("prices", 0, func() (string, error) { return "a list", nil })
	fresh, freshErr := cache.Get("prices", 0, failing)
	last, lastErr := cache.GetOrStale("prices", 0, failing)
	same(t, "values", []string{"", "a list"}, []string{fresh, last})
	same(t, "both failed", true, freshErr != nil && lastErr != nil)
}
