package cloud_test

import (
	"testing"

	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
)

func TestConformance(t *testing.T) {
	for name, fixture := range cloudtest.Kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cloudtest.Conform(t, fixture(t))
		})
	}
}
