package simulated

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
)

func newGroup() *v1alpha1.NodeGroup {
	group := &v1alpha1.NodeGroup{Spec: v1alpha1.NodeGroupSpec{
		Zones: []v1alpha1.LabelValue{"a", "b"}, Provider: v1alpha1.Provider{Simulated: &v1alpha1.SimulatedProvider{}},
		Machines: []v1alpha1.MachineType{{Type: "small", PricePerHour: "0.1", Allocatable: corev1.ResourceList{"cpu": resource.MustParse("2"), "memory": resource.MustParse("4Gi")}}},
	}}
	group.Name = "general"
	return group
}

func newCloud(records client.Client) *Cloud {
	return &Cloud{client: records, live: records, namespace: v1alpha1.DefaultNamespace, booting: make(chan event.TypedGenericEvent[string], 16)}
}

func TestConformance(t *testing.T) {
	records := fake.NewClientBuilder().Build()
	cloudtest.Conform(t, cloudtest.Fixture{
		Group:           newGroup(),
		Provider:        func() cloud.Provider { return newCloud(records) },
		AddOutsideGroup: func() string { return providerIDPrefix + "other/machine" },
	})
}
