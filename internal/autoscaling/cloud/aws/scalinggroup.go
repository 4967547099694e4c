package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/smithy-go"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/offering"
)

// scalingGroup is one reading of an Auto Scaling group.
type scalingGroup struct {
	scalingtypes.AutoScalingGroup
	region *region
	name   string
	tags   map[string]string

	template  *scalingtypes.LaunchTemplateSpecification
	overrides []scalingtypes.LaunchTemplateOverrides
	// someSpot and someOnDemand are what a mixed instances policy allows.
	someSpot, someOnDemand bool
}

func newScalingGroup(r *region, described scalingtypes.AutoScalingGroup) *scalingGroup {
	g := &scalingGroup{AutoScalingGroup: described, region: r, name: aws.ToString(described.AutoScalingGroupName), tags: map[string]string{}, template: described.LaunchTemplate}
	for _, tag := range described.Tags {
		g.tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	if mixed := described.MixedInstancesPolicy; mixed != nil && mixed.LaunchTemplate != nil {
		g.template, g.overrides = mixed.LaunchTemplate.LaunchTemplateSpecification, mixed.LaunchTemplate.Overrides
		if d := mixed.InstancesDistribution; d != nil && d.OnDemandPercentageAboveBaseCapacity != nil {
			g.someSpot = *d.OnDemandPercentageAboveBaseCapacity < 100
			g.someOnDemand = *d.OnDemandPercentageAboveBaseCapacity > 0 || aws.ToInt32(d.OnDemandBaseCapacity) > 0
		}
	}
	return g
}

// growsByCount reports whether the group is of a kind that LaunchInstances refuses. One without a template has a launch configuration.
func (g *scalingGroup) growsByCount() bool {
	return g.template == nil || g.WarmPoolConfiguration != nil || (g.someSpot && g.someOnDemand)
}

func (g *scalingGroup) warnings(group *v1alpha1.NodeGroup) (warnings []string) {
	suspended := slices.ContainsFunc(g.SuspendedProcesses, func(p scalingtypes.SuspendedProcess) bool { return aws.ToString(p.ProcessName) == "AZRebalance" })
	if len(g.AvailabilityZones) > 1 && !suspended {
		warnings = append(warnings, "zone rebalancing may end nodes with no drain; suspend the AZRebalance process of "+g.name)
	}
	if most := aws.ToInt32(g.MaxSize); most < group.Spec.MaxSize {
		warnings = append(warnings, fmt.Sprintf("the maximum size of %s is %d, below spec.maxSize; raise it", g.name, most))
	}
	return warnings
}

func (g *scalingGroup) launchData(ctx context.Context) (*ec2types.ResponseLaunchTemplateData, error) {
	if t := g.template; t != nil {
		return g.region.launchTemplate(ctx, aws.ToString(t.LaunchTemplateId), aws.ToString(t.LaunchTemplateName), aws.ToString(t.Version))
	}
	name := aws.ToString(g.LaunchConfigurationName)
	return g.region.templates.Get([3]string{1: name, 2: "configuration"}, catalogAge, func() (*ec2types.ResponseLaunchTemplateData, error) {
		reply, err := g.region.scaling.DescribeLaunchConfigurations(ctx, &autoscaling.DescribeLaunchConfigurationsInput{LaunchConfigurationNames: []string{name}})
		if err != nil {
			return nil, err
		}
		if len(reply.LaunchConfigurations) == 0 {
			return nil, fmt.Errorf("there is no launch configuration %q", name)
		}
		configuration := reply.LaunchConfigurations[0]
		data := &ec2types.ResponseLaunchTemplateData{InstanceType: ec2types.InstanceType(aws.ToString(configuration.InstanceType))}
		if aws.ToString(configuration.SpotPrice) != "" {
			data.InstanceMarketOptions = &ec2types.LaunchTemplateInstanceMarketOptions{MarketType: ec2types.MarketTypeSpot}
		}
		for _, device := range configuration.BlockDeviceMappings {
			if device.Ebs != nil {
				data.BlockDeviceMappings = append(data.BlockDeviceMappings, ec2types.LaunchTemplateBlockDeviceMapping{Ebs: &ec2types.LaunchTemplateEbsBlockDevice{VolumeSize: device.Ebs.VolumeSize}})
			}
		}
		return data, nil
	})
}

// smallest returns the least of the types that the group may launch, cut down to what all of them have. AWS chooses among them.
func (g *scalingGroup) smallest(ctx context.Context, group *v1alpha1.NodeGroup, data *ec2types.ResponseLaunchTemplateData) (*machineType, error) {
	var names []string
	for _, override := range g.overrides {
		if weight := aws.ToString(override.WeightedCapacity); weight != "" && weight != "1" {
			return nil, fmt.Errorf("%s weights its instance types, so its capacity is no count of machines; remove the weights, or use awsFleet", g.name)
		}
		names = append(names, aws.ToString(override.InstanceType))
	}
	if len(names) == 0 {
		names = []string{string(data.InstanceType)}
	}
	if names[0] == "" && len(group.Spec.Machines) > 0 {
		names = []string{string(group.Spec.Machines[0].Type)}
	}
	types, err := g.region.machineTypes(ctx)
	if err != nil {
		return nil, err
	}
	var all []*machineType
	for _, name := range names {
		switch {
		case name == "":
			return nil, fmt.Errorf("%s chooses instance types by their attributes; put the smallest that it may launch in spec.machines", g.name)
		case types[name] == nil:
			return nil, fmt.Errorf("%s launches %s, which EC2 does not offer in %s", g.name, name, g.region.name)
		}
		all = append(all, types[name])
	}
	least := *slices.MinFunc(all, func(a, b *machineType) int {
		return cmp.Or(cmp.Compare(a.CPUs, b.CPUs), cmp.Compare(a.MemoryMiB, b.MemoryMiB))
	})
	for _, t := range all {
		least.MemoryMiB, least.Pods, least.GPUs = min(least.MemoryMiB, t.MemoryMiB), min(least.Pods, t.Pods), min(least.GPUs, t.GPUs)
	}
	return &least, nil
}

// offer fills in the survey's offerings. A group that may launch spot counts as all spot, so no pod that needs on-demand is misled.
func (g *scalingGroup) offer(ctx context.Context, group *v1alpha1.NodeGroup, managed *ekstypes.Nodegroup, survey *cloud.Survey) (v1alpha1.CapacityType, error) {
	data, err := g.launchData(ctx)
	if err != nil {
		return "", err
	}
	t, err := g.smallest(ctx, group, data)
	if err != nil {
		return "", err
	}
	capacityType := v1alpha1.CapacityOnDemand
	if g.someSpot || (data.InstanceMarketOptions != nil && data.InstanceMarketOptions.MarketType == ec2types.MarketTypeSpot) {
		capacityType = v1alpha1.CapacitySpot
	}
	template, prices := cloud.ReadTemplate(g.tags), g.region.pricesOf(ctx, capacityType)
	if survey.Warnings = append(survey.Warnings, template.Warnings...); prices.warning != "" {
		survey.Warnings = append(survey.Warnings, prices.warning)
	}
	if managed != nil {
		addManaged(&template, managed)
	}
	o := offering.Offering{
		Region: g.region.name, Arch: t.Arch, Labels: template.Labels, Taints: template.Taints,
		Allocatable: t.shapeIn(group.Spec.Provider.AWSAutoScalingGroup.AWS, data).Allocatable(),
	}
	maps.Copy(o.Allocatable, template.Resources)
	for _, zone := range slices.Sorted(slices.Values(g.AvailabilityZones)) {
		o.Key = offering.Key{Machine: t.name, Zone: zone, CapacityType: capacityType}
		o.PricePerHour, o.PriceEstimated = prices.of(t, o.Key)
		survey.Offerings = append(survey.Offerings, o)
	}
	survey.Offerings = offering.Adjust(group, survey.Offerings)
	return capacityType, nil
}

func (g *scalingGroup) upgrading(ctx context.Context, managed *ekstypes.Nodegroup) (string, error) {
	if managed != nil && managed.Status == ekstypes.NodegroupStatusUpdating {
		return "EKS is updating the node group", nil
	}
	var upgrading string
	err := pages(func(token *string) (*string, error) {
		page, err := g.region.scaling.DescribeInstanceRefreshes(ctx, &autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: &g.name, NextToken: token})
		if err != nil {
			return nil, err
		}
		if len(page.InstanceRefreshes) == 0 {
			return page.NextToken, nil
		}
		// The latest comes first, and only one runs at a time.
		if slices.Contains([]string{"Pending", "InProgress", "Baking", "Cancelling", "RollbackInProgress"}, string(page.InstanceRefreshes[0].Status)) {
			upgrading = "an instance refresh is under way"
		}
		return nil, nil
	})
	return upgrading, err
}

// findFailure looks at the latest scaling activity, which comes first.
func (g *scalingGroup) findFailure(ctx context.Context, count *cloud.Count) error {
	return pages(func(token *string) (*string, error) {
		page, err := g.region.scaling.DescribeScalingActivities(ctx, &autoscaling.DescribeScalingActivitiesInput{AutoScalingGroupName: &g.name, MaxRecords: new(int32(1)), NextToken: token})
		if err != nil {
			return nil, err
		}
		if len(page.Activities) == 0 {
			return page.NextToken, nil
		}
		if latest := page.Activities[0]; latest.StatusCode == scalingtypes.ScalingActivityStatusCodeFailed {
			message, kind := aws.ToString(latest.StatusMessage), cloud.ErrRefused
			switch lower := strings.ToLower(message); {
			case strings.Contains(lower, "limit"), strings.Contains(lower, "countexceeded"):
				kind = cloud.ErrQuota
			case strings.Contains(lower, "capacity"):
				kind = cloud.ErrNoCapacity
			}
			count.Failure, count.FailedAt = fmt.Errorf("%w: %s", kind, message), aws.ToTime(cmp.Or(latest.EndTime, latest.StartTime))
		}
		return nil, nil
	})
}

func errorCode(err error) string {
	if refusal, refused := errors.AsType[smithy.APIError](err); refused {
		return refusal.ErrorCode()
	}
	return ""
}
