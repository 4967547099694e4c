//go:build account

package cloud_test

import (
	"os"
	"testing"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/cloud/aws"
	"github.com/podtide/podtide/internal/autoscaling/cloud/azure"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
	"github.com/podtide/podtide/internal/kube/manifest"
)

// TestAccount runs the suite on the NodeGroups in $PODTIDE_GROUPS, with the caller's own credentials. It costs money.
func TestAccount(t *testing.T) {
	documents, err := manifest.Read([]string{os.Getenv("PODTIDE_GROUPS")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	reader, err := manifest.NewReader(documents)
	if err != nil {
		t.Fatal(err)
	}
	var groups v1alpha1.NodeGroupList
	if err := reader.List(t.Context(), &groups); err != nil || len(groups.Items) == 0 {
		t.Fatalf("the file holds no NodeGroup (%v)", err)
	}
	amazon, microsoft := aws.New("podtide-conformance"), azure.New(azure.Options{})
	providers := cloud.Providers{AWSAutoScalingGroup: amazon.AutoScalingGroups(), AWSFleet: amazon.Fleet(), AzureScaleSet: microsoft.ScaleSets(), AzureAgentPool: microsoft.AgentPools()}
	for _, group := range groups.Items {
		t.Run(group.Name, func(t *testing.T) {
			provider, err := providers.For(&group)
			if provider == nil {
				t.Fatalf("the group names no real cloud (%v)", err)
			}
			cloudtest.Conform(t, cloudtest.Fixture{Group: &group, Provider: func() cloud.Provider { return provider }})
		})
	}
}
