package cloud_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
	"github.com/podtide/podtide/internal/autoscaling/offering"
)

func inventoryOf(t *testing.T, f cloudtest.Fixture) *cloud.Inventory {
	t.Helper()
	s, err := f.Provider().Inventory(t.Context(), f.Group)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func same(t *testing.T, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func offered(s *cloud.Inventory) (lines []string) {
	for _, o := range s.Offerings {
		lines = append(lines, fmt.Sprintf("%s %s %s %s %.4f, %s CPU, %s pods, %s GPUs", o.Machine, o.Arch, o.Zone, o.CapacityType, o.PricePerHour, o.Allocatable.Cpu(), o.Allocatable.Pods(), o.Allocatable.Name("nvidia.com/gpu", "")))
	}
	return lines
}

func TestAFleetOffersWhatItsTemplatesCanBoot(t *testing.T) {
	t.Parallel()
	f := cloudtest.StartAWS(t).Fleet()
	f.Group.Spec.Zones = []v1alpha1.LabelValue{"us-east-1b"}
	f.Group.Spec.Provider.AWSFleet.LaunchTemplates = []v1alpha1.LaunchTemplate{{Name: f.Group.Name, Version: "1", Arch: "arm64"}, {Name: f.Group.Name, Version: "1", GPU: true}}
	same(t, "offerings", []string{
		"g4dn.xlarge amd64 us-east-1b on-demand 0.5260, 3920m CPU, 29 pods, 1 GPUs",
		"m6g.large arm64 us-east-1b on-demand 0.0770, 1930m CPU, 29 pods, 0 GPUs",
	}, offered(inventoryOf(t, f)))
}

func TestAFleetOfEveryTypeFitsInAStatus(t *testing.T) {
	t.Parallel()
	aws := cloudtest.StartAWS(t)
	aws.AllTypes = true
	s := inventoryOf(t, aws.Fleet())
	published, omitted := offering.ToStatus(s.Offerings, func(machine string) bool { return machine == "m5.24xlarge" })
	if len(s.Offerings) < 500 || len(published) != 150 || omitted == 0 || published[0].Type != "m5.24xlarge" {
		t.Errorf("of %d offerings %d types are published, the first %s, and %d omitted", len(s.Offerings), len(published), published[0].Type, omitted)
	}
}

func TestAMixedGroupIsPlannedAtItsSmallestSize(t *testing.T) {
	t.Parallel()
	s := inventoryOf(t, cloudtest.StartAWS(t).ScalingGroup(cloudtest.ScalingGroup{SpotTypes: []string{"m5.xlarge", "c5.xlarge", "g4dn.xlarge"}}))
	same(t, "offerings", []string{
		"c5.xlarge amd64 us-east-1a spot 0.0510, 3920m CPU, 29 pods, 0 GPUs",
		"c5.xlarge amd64 us-east-1b spot 0.0680, 3920m CPU, 29 pods, 0 GPUs",
	}, offered(s))
	same(t, "warnings", []string{"zone rebalancing may terminate nodes without draining them; suspend the AZRebalance process of " + s.Name}, s.Warnings)
}

func TestASubnetWithThreeFreeAddressesIsSkipped(t *testing.T) {
	t.Parallel()
	f := cloudtest.StartAWS(t).Fleet()
	var items string
	for _, subnet := range [][3]string{{"a", "full", "3"}, {"b", "full-too", "3"}, {"b", "free", "200"}} {
		items += fmt.Sprintf("<item><availabilityZone>us-east-1%s</availabilityZone><subnetId>%s</subnetId><availableIpAddressCount>%s</availableIpAddressCount></item>", subnet[0], subnet[1], subnet[2])
	}
	f.Faults.Set("ec2:DescribeSubnets", cloudtest.Fault{Body: "<DescribeSubnetsResponse><subnetSet>" + items + "</subnetSet></DescribeSubnetsResponse>"})
	var zones []string
	for _, o := range inventoryOf(t, f).Offerings {
		zones = append(zones, o.Zone)
	}
	same(t, "zones", []string{"us-east-1b"}, slices.Compact(zones))
}

func TestListingContinuesPastAnEmptyPageAndRetriesThrottling(t *testing.T) {
	t.Parallel()
	aws := cloudtest.StartAWS(t)
	fleet, scaling := aws.Fleet(), aws.ScalingGroup(cloudtest.ScalingGroup{})
	for _, f := range []cloudtest.Fixture{fleet, scaling} {
		f.AddManually()
		aws.Set("ec2:DescribeInstances", cloudtest.Fault{Times: 1, Body: "<DescribeInstancesResponse><nextToken>" + cloudtest.NextPage + "</nextToken></DescribeInstancesResponse>"})
		aws.Set("autoscaling:DescribeAutoScalingGroups", cloudtest.Fault{Times: 1, Body: cloudtest.Result("DescribeAutoScalingGroups", "<NextToken>"+cloudtest.NextPage+"</NextToken>")})
		aws.Set("ec2:DescribeInstanceTypes", cloudtest.Fault{Times: 2, Status: 400, Code: "RequestLimitExceeded"})
		same(t, "machines", 1, len(inventoryOf(t, f).Machines))
	}
}

func TestTheNumberOfCallsDoesNotGrowWithTheMachines(t *testing.T) {
	t.Parallel()
	aws := cloudtest.StartAWS(t)
	for _, f := range []cloudtest.Fixture{aws.Fleet(), aws.ScalingGroup(cloudtest.ScalingGroup{})} {
		calls := func() []string {
			aws.Reset()
			inventoryOf(t, f)
			return aws.Calls()
		}
		empty := calls()
		for range 3 {
			f.AddManually()
		}
		same(t, "calls", empty, calls())
	}
}

func TestAnInstanceRefreshIsAnUpgrade(t *testing.T) {
	t.Parallel()
	f := cloudtest.StartAWS(t).ScalingGroup(cloudtest.ScalingGroup{})
	same(t, "before", "", inventoryOf(t, f).Upgrading)
	f.Faults.Set("autoscaling:DescribeInstanceRefreshes", cloudtest.Fault{Body: cloudtest.Result("DescribeInstanceRefreshes", "<InstanceRefreshes><member><Status>InProgress</Status></member></InstanceRefreshes>")})
	same(t, "during", "an instance refresh is under way", inventoryOf(t, f).Upgrading)
}

func TestAutoScalingGroupsAreFoundByTag(t *testing.T) {
	t.Parallel()
	aws := cloudtest.StartAWS(t)
	tag := strings.ToLower(t.Name()) + aws.ScalingGroup(cloudtest.ScalingGroup{}).Group.Name
	aws.ScalingGroup(cloudtest.ScalingGroup{Tags: map[string]string{tag: "shared"}})
	group := aws.ScalingGroup(cloudtest.ScalingGroup{Tags: map[string]string{tag: "owned"}}).Group
	group.Spec.Provider.AWSAutoScalingGroup = &v1alpha1.AWSAutoScalingGroup{Tags: map[string]string{tag: "owned"}}
	found, err := aws.Cloud().AutoScalingGroups().Discover(t.Context(), group)
	same(t, "error", nil, err)
	same(t, "found", []cloud.DiscoveredGroup{{Name: group.Name, MaxSize: 10}}, found)
}

func TestALaunchReusesTheInventorysReads(t *testing.T) {
	t.Parallel()
	aws := cloudtest.StartAWS(t)
	for action, f := range map[string]cloudtest.Fixture{"ec2:CreateFleet": aws.Fleet(), "autoscaling:LaunchInstances": aws.ScalingGroup(cloudtest.ScalingGroup{})} {
		provider := f.Provider()
		s, err := provider.Inventory(t.Context(), f.Group)
		same(t, "error", nil, err)
		aws.Reset()
		var machine cloud.Machine
		for range 3 {
			machine, err = provider.Launch(t.Context(), f.Group, cloudtest.Request(f.Group, s.Offerings[0].Key))
			same(t, "error", nil, err)
		}
		// Free addresses are read again every few seconds, however many launches there are.
		calls := slices.DeleteFunc(aws.Calls(), func(call string) bool { return call == "ec2:DescribeSubnets" })
		same(t, "calls", []string{action, action, action}, calls)

		_, err = provider.Terminate(t.Context(), f.Group, machine.ProviderID)
		same(t, "error on terminating a machine that is newer than the inventory", nil, err)
		same(t, "machines", 2, len(f.Running()))
	}
}
