package offering_test

import (
	"strings"
	"testing"

	"github.com/podtide/podtide/internal/autoscaling/offering"
)

func FuzzOnlyAzuresIDsLoseTheirLetterCase(f *testing.F) {
	f.Add("azure:///subscriptions/1/resourceGroups/MC_Shop/providers/Microsoft.Compute/virtualMachineScaleSets/aks-a-1-vmss/virtualMachines/0")
	f.Add("aws:///us-east-1a/i-0A")
	f.Fuzz(func(t *testing.T, id string) {
		normalized := offering.NormalizeProviderID(id)
		if again := offering.NormalizeProviderID(normalized); again != normalized {
			t.Fatalf("%q is normalized to %q, and then %q", id, normalized, again)
		}
		path, isAzure := strings.CutPrefix(id, "azure://")
		if isAzure && offering.NormalizeProviderID("azure://"+strings.ToLower(path)) != normalized || !isAzure && normalized != id {
			t.Fatalf("%q is normalized to %q", id, normalized)
		}
	})
}
