package inventory

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/podtide/podtide/internal/autoscaling/cloud"
)

func TestOnlyUnexpectedErrorsCountAsCloudErrors(t *testing.T) {
	for err, want := range map[error]string{
		cloud.ErrScalesByTargetSize: "", cloud.ErrConflict: "", context.Canceled: "",
		&cloud.AccessDeniedError{}: "denied", &cloud.AccessDeniedError{Credentials: true}: "credentials",
		cloud.ErrNoCapacity: "no-capacity", cloud.ErrQuota: "quota", context.DeadlineExceeded: "other", errors.New("500"): "other",
	} {
		if got := errorReason(fmt.Errorf("launch: %w", err)); got != want {
			t.Errorf("%v counts as %q, want %q", err, got, want)
		}
	}
}
