package cloud_test

import (
	"errors"
	"testing"

	"github.com/podtide/podtide/internal/autoscaling/cloud"
)

func TestOnlyThoseWhoAskGetTheLastAnswerAfterAFailure(t *testing.T) {
	var memo cloud.Memo[string, string]
	failing := func() (string, error) { return "half a list", errors.New("throttled") }
	_, _ = memo.Get("prices", 0, func() (string, error) { return "a list", nil })
	fresh, freshErr := memo.Get("prices", 0, failing)
	last, lastErr := memo.GetOrLast("prices", 0, failing)
	same(t, "answers", []string{"", "a list"}, []string{fresh, last})
	same(t, "both failed", true, freshErr != nil && lastErr != nil)
}
