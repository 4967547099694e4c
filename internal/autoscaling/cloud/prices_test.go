package cloud_test

import (
	"testing"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
)

func TestAnOfferingSaysWhetherItsPriceIsAnEstimate(t *testing.T) {
	t.Parallel()
	refusingPrices := func(t *testing.T) *cloudtest.AWS {
		aws := cloudtest.StartAWS(t)
		aws.Set("pricing:GetProducts", cloudtest.Fault{Status: 400, Code: "AccessDeniedException"})
		return aws
	}
	for name, test := range map[string]struct {
		start func(*testing.T) cloudtest.Fixture
		want  bool
	}{
		"a fleet with the price list": {func(t *testing.T) cloudtest.Fixture { return cloudtest.StartAWS(t).Fleet() }, false},
		"a fleet without it":          {func(t *testing.T) cloudtest.Fixture { return refusingPrices(t).Fleet() }, true},
		"an Auto Scaling group with it": {func(t *testing.T) cloudtest.Fixture {
			return cloudtest.StartAWS(t).ScalingGroup(cloudtest.ScalingGroup{})
		}, false},
		"an Auto Scaling group without it": {func(t *testing.T) cloudtest.Fixture { return refusingPrices(t).ScalingGroup(cloudtest.ScalingGroup{}) }, true},
		"a scale set":                      {func(t *testing.T) cloudtest.Fixture { return cloudtest.StartAzure(t).ScaleSet(&cloudtest.Pool{}) }, true},
		"a scale set whose group gives the price": {func(t *testing.T) cloudtest.Fixture {
			f := cloudtest.StartAzure(t).ScaleSet(&cloudtest.Pool{})
			f.Group.Spec.Machines = []v1alpha1.MachineType{{Type: "Standard_D4s_v5", PricePerHour: "0.192"}}
			return f
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			same(t, "estimated", test.want, inventoryOf(t, test.start(t)).Offerings[0].PriceEstimated)
		})
	}
}
