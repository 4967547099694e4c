package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/offering"
)

const karpenterCapacityType = "karpenter.sh/capacity-type"

// Fleet launches instances that belong to no Auto Scaling group. They are Podtide's by tags that name the cluster and the group.
type Fleet struct{ *Cloud }

// Fleet returns the provider of awsFleet groups.
func (c *Cloud) Fleet() Fleet { return Fleet{c} }

func (f Fleet) open(ctx context.Context, group *v1alpha1.NodeGroup) (*region, error) {
	if f.cluster == "" {
		return nil, errors.New("awsFleet tags its machines with the cluster's name; start podtide serve with --cluster-name")
	}
	return f.region(ctx, group.Spec.Provider.AWSFleet.Region)
}

func (f Fleet) ownership(group *v1alpha1.NodeGroup) map[string]string {
	return map[string]string{v1alpha1.TagCluster: f.cluster, v1alpha1.LabelNodeGroup: group.Name}
}

func (f Fleet) owned(ctx context.Context, r *region, group *v1alpha1.NodeGroup, maxAge time.Duration) ([]ec2types.Instance, error) {
	return r.instances.Get(group.Name, maxAge, func() ([]ec2types.Instance, error) {
		instances, err := r.describeInstances(ctx, filter("tag:"+v1alpha1.TagCluster, f.cluster), filter("tag:"+v1alpha1.LabelNodeGroup, group.Name))
		// A filter takes * and ? as wildcards.
		return slices.DeleteFunc(instances, func(i ec2types.Instance) bool { return !cloud.HasTags(tagsOf(i.Tags), f.ownership(group)) }), err
	})
}

// Survey implements cloud.Provider.
func (f Fleet) Survey(ctx context.Context, group *v1alpha1.NodeGroup) (*cloud.Survey, error) {
	r, err := f.open(ctx, group)
	if err != nil {
		return nil, err
	}
	survey := &cloud.Survey{}
	if err := r.offerFleet(ctx, group, survey); err != nil {
		return nil, err
	}
	instances, err := f.owned(ctx, r, group, 0)
	if err != nil {
		return nil, err
	}
	for _, instance := range instances {
		if !isEnding(instance) {
			survey.Machines = append(survey.Machines, machineOf(instance))
		}
	}
	return survey, nil
}

func machineOf(instance ec2types.Instance) cloud.Machine {
	zone := cmp.Or(instance.Placement, &ec2types.Placement{}).AvailabilityZone
	machine := cloud.Machine{
		Key:        offering.Key{Machine: string(instance.InstanceType), Zone: aws.ToString(zone), CapacityType: v1alpha1.CapacityOnDemand},
		ProviderID: providerID(zone, instance.InstanceId), Request: tagsOf(instance.Tags)[v1alpha1.TagNodeRequest],
	}
	if instance.InstanceLifecycle == ec2types.InstanceLifecycleTypeSpot {
		machine.CapacityType = v1alpha1.CapacitySpot
	}
	return machine
}

// capacityTypes includes spot only if a requirement speaks of the capacity type.
func capacityTypes(group *v1alpha1.NodeGroup) []v1alpha1.CapacityType {
	if slices.ContainsFunc(group.Spec.Requirements, func(r v1alpha1.Requirement) bool {
		return r.Key == v1alpha1.LabelCapacityType || r.Key == karpenterCapacityType
	}) {
		return []v1alpha1.CapacityType{v1alpha1.CapacityOnDemand, v1alpha1.CapacitySpot}
	}
	return []v1alpha1.CapacityType{v1alpha1.CapacityOnDemand}
}

func templateFor(fleet *v1alpha1.AWSFleet, t *machineType) (v1alpha1.LaunchTemplate, bool) {
	for _, template := range fleet.LaunchTemplates {
		if !t.special && cmp.Or(template.Arch, "amd64") == t.Arch && template.GPU == (t.GPUs > 0) {
			return template, true
		}
	}
	return v1alpha1.LaunchTemplate{}, false
}

func (r *region) offerFleet(ctx context.Context, group *v1alpha1.NodeGroup, survey *cloud.Survey) error {
	fleet := group.Spec.Provider.AWSFleet
	subnets, err := r.roomiestSubnets(ctx, fleet.SubnetTags)
	if err != nil {
		return err
	}
	types, err := r.machineTypes(ctx)
	if err != nil {
		return err
	}
	zones, err := r.zonesByType(ctx)
	if err != nil {
		return err
	}
	var offerings []offering.Offering
	for _, capacityType := range capacityTypes(group) {
		prices := r.pricesOf(ctx, capacityType)
		if prices.warning != "" {
			survey.Warnings = append(survey.Warnings, prices.warning)
		}
		for _, name := range slices.Sorted(maps.Keys(types)) {
			t := types[name]
			template, bootable := templateFor(fleet, t)
			if !bootable || (capacityType == v1alpha1.CapacitySpot && !t.spot) {
				continue
			}
			data, err := r.launchTemplate(ctx, "", template.Name, template.Version)
			if err != nil {
				return err
			}
			o := offering.Offering{Region: r.name, Arch: t.Arch, Allocatable: t.shapeIn(fleet.AWS, data).Allocatable(), Labels: maps.Clone(t.labels)}
			o.Labels[karpenterCapacityType] = string(capacityType)
			for _, zone := range slices.Sorted(slices.Values(zones[name])) {
				o.Key = offering.Key{Machine: name, Zone: zone, CapacityType: capacityType}
				o.PricePerHour, o.PriceEstimated = prices.of(t, o.Key)
				// An estimate among real prices could pass for a bargain.
				if s, found := subnets[zone]; found && s.free >= t.addresses && (!o.PriceEstimated || len(prices.perHour) == 0) {
					offerings = append(offerings, o)
				}
			}
		}
	}
	required := offering.Requirements(group)
	survey.Offerings = slices.DeleteFunc(offering.Adjust(group, offerings), func(o offering.Offering) bool { return !required(o.Node(group, "")) })
	return nil
}

// Launch implements cloud.Provider. The token covers the moments before EC2 lists a new instance, and the request's tag all later ones.
func (f Fleet) Launch(ctx context.Context, group *v1alpha1.NodeGroup, request *v1alpha1.NodeRequest) (cloud.Machine, error) {
	r, err := f.open(ctx, group)
	if err != nil {
		return cloud.Machine{}, err
	}
	instances, err := f.owned(ctx, r, group, surveyAge)
	if err != nil {
		return cloud.Machine{}, err
	}
	for _, instance := range instances {
		if machine := machineOf(instance); machine.Request == request.Name && !isEnding(instance) {
			return machine, nil
		}
	}
	input, err := f.order(ctx, r, group, request)
	if err != nil {
		return cloud.Machine{}, err
	}
	reply, err := r.ec2.CreateFleet(ctx, input, func(o *ec2.Options) { o.Retryer = aws.NopRetryer{} })
	r.launchedAt.Store(group.Name, time.Now())
	if err != nil {
		if !cloud.IsRefusal(err) && errorCode(err) != "RequestLimitExceeded" {
			// The instance may exist, so the next try looks for it first.
			r.instances.Forget(group.Name)
		}
		return cloud.Machine{}, err
	}
	for _, launched := range reply.Instances {
		if len(launched.InstanceIds) > 0 {
			return cloud.Machine{Key: offering.KeyOf(request), ProviderID: providerID(&request.Spec.Zone, &launched.InstanceIds[0]), Request: request.Name}, nil
		}
	}
	if len(reply.Errors) == 0 {
		return cloud.Machine{}, errors.New("ec2:CreateFleet returned neither an instance nor an error")
	}
	return cloud.Machine{}, launchRefusal("ec2:RunInstances", reply.Errors[0].ErrorCode, reply.Errors[0].ErrorMessage)
}

func (f Fleet) order(ctx context.Context, r *region, group *v1alpha1.NodeGroup, request *v1alpha1.NodeRequest) (*ec2.CreateFleetInput, error) {
	fleet, key := group.Spec.Provider.AWSFleet, offering.KeyOf(request)
	types, err := r.machineTypes(ctx)
	if err != nil {
		return nil, err
	}
	subnets, err := r.roomiestSubnets(ctx, fleet.SubnetTags)
	if err != nil {
		return nil, err
	}
	template, bootable := templateFor(fleet, cmp.Or(types[key.Machine], &machineType{}))
	if !bootable || subnets[key.Zone].id == "" {
		return nil, fmt.Errorf("%w: the group has no launch template for %s, or no subnet in %s", cloud.ErrRefused, key.Machine, key.Zone)
	}
	byKey := map[string]string{"Name": request.Name, "kubernetes.io/cluster/" + f.cluster: "owned"}
	maps.Copy(byKey, fleet.Tags)
	maps.Copy(byKey, f.ownership(group))
	byKey[v1alpha1.TagNodeRequest] = request.Name
	// A repeated token must come with the very same parameters.
	var tags []ec2types.Tag
	for _, name := range slices.Sorted(maps.Keys(byKey)) {
		tags = append(tags, ec2types.Tag{Key: &name, Value: new(byKey[name])})
	}
	return &ec2.CreateFleetInput{
		Type: ec2types.FleetTypeInstant, ClientToken: new(string(request.UID)),
		TargetCapacitySpecification: &ec2types.TargetCapacitySpecificationRequest{
			TotalTargetCapacity: new(int32(1)), DefaultTargetCapacityType: ec2types.DefaultTargetCapacityType(key.CapacityType),
		},
		LaunchTemplateConfigs: []ec2types.FleetLaunchTemplateConfigRequest{{
			LaunchTemplateSpecification: &ec2types.FleetLaunchTemplateSpecificationRequest{LaunchTemplateName: &template.Name, Version: new(cmp.Or(template.Version, "$Default"))},
			Overrides:                   []ec2types.FleetLaunchTemplateOverridesRequest{{InstanceType: ec2types.InstanceType(key.Machine), SubnetId: new(subnets[key.Zone].id)}},
		}},
		TagSpecifications: []ec2types.TagSpecification{{ResourceType: ec2types.ResourceTypeInstance, Tags: tags}, {ResourceType: ec2types.ResourceTypeFleet, Tags: tags}},
	}, nil
}

// Terminate implements cloud.Provider.
func (f Fleet) Terminate(ctx context.Context, group *v1alpha1.NodeGroup, providerID string) (bool, error) {
	id, err := instanceID(providerID)
	if err != nil {
		return false, err
	}
	r, err := f.open(ctx, group)
	if err != nil {
		return false, err
	}
	instances, err := f.owned(ctx, r, group, r.ageForEnding(group))
	if err != nil {
		return false, err
	}
	at := slices.IndexFunc(instances, func(i ec2types.Instance) bool { return aws.ToString(i.InstanceId) == id })
	switch {
	case at < 0:
		return r.outsiderEnded(ctx, id)
	case isEnding(instances[at]):
		return stateOf(instances[at]) == ec2types.InstanceStateNameTerminated, nil
	}
	return false, r.tellToEnd(id, func() error {
		_, err := r.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{id}})
		return err
	})
}
