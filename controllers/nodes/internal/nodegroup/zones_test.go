package nodegroup

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/offering"
)

func TestAMachineGoesToTheRequestThatNeedsItsZone(t *testing.T) {
	request := func(name, zone string, needsZone bool) *v1alpha1.NodeRequest {
		return &v1alpha1.NodeRequest{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.NodeRequestSpec{Zone: zone, NeedsZone: needsZone}}
	}
	s := &groupState{Inventory: &cloud.Inventory{Machines: []cloud.Machine{{ProviderID: "in-c", Key: offering.Key{Zone: "c"}}, {ProviderID: "in-a", Key: offering.Key{Zone: "a"}}}}}
	matches, left := s.matchMachines([]*v1alpha1.NodeRequest{request("needs-b", "b", true), request("any", "a", false), request("needs-a", "a", true)})
	got := map[string]string{left[0].Name: ""}
	for _, m := range matches {
		got[m.request.Name] = m.machine.ProviderID
	}
	if diff := cmp.Diff(map[string]string{"needs-a": "in-a", "any": "in-c", "needs-b": ""}, got); diff != "" {
		t.Errorf("machines by request (-want +got):\n%s", diff)
	}
}
