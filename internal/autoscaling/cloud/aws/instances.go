package aws

import (
	"context"
	"fmt"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/podtide/podtide/internal/autoscaling/cloud"
)

func providerID(zone, instance *string) string {
	return "aws:///" + aws.ToString(zone) + "/" + aws.ToString(instance)
}

// instanceInID takes no wildcard, since the id goes into filters.
var instanceInID = regexp.MustCompile(`^aws://.*/(i-[0-9A-Za-z]+)$`)

func instanceID(providerID string) (string, error) {
	if match := instanceInID.FindStringSubmatch(providerID); match != nil {
		return match[1], nil
	}
	return "", fmt.Errorf("%s is %w", providerID, cloud.ErrNotOurs)
}

func filter(name string, values ...string) ec2types.Filter {
	return ec2types.Filter{Name: &name, Values: values}
}

// describeInstances takes filters rather than ids, since an id that EC2 does not know yet would fail the whole call.
func (r *region) describeInstances(ctx context.Context, filters ...ec2types.Filter) (instances []ec2types.Instance, err error) {
	err = pages(func(token *string) (*string, error) {
		page, err := r.ec2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{Filters: filters, MaxResults: new(int32(1000)), NextToken: token})
		if err != nil {
			return nil, err
		}
		for _, reservation := range page.Reservations {
			instances = append(instances, reservation.Instances...)
		}
		return page.NextToken, nil
	})
	return instances, err
}

func stateOf(instance ec2types.Instance) ec2types.InstanceStateName {
	if instance.State == nil {
		return ec2types.InstanceStateNamePending
	}
	return instance.State.Name
}

func isEnding(instance ec2types.Instance) bool {
	return stateOf(instance) == ec2types.InstanceStateNameShuttingDown || stateOf(instance) == ec2types.InstanceStateNameTerminated
}

// outsiderEnded is Terminate's answer for an instance that its group does not list.
func (r *region) outsiderEnded(ctx context.Context, id string) (bool, error) {
	instances, err := r.describeInstances(ctx, filter("instance-id", id))
	switch {
	case err != nil:
		return false, err
	case len(instances) == 0:
		return true, nil
	case isEnding(instances[0]):
		return stateOf(instances[0]) == ec2types.InstanceStateNameTerminated, nil
	}
	return false, fmt.Errorf("instance %s is %w", id, cloud.ErrNotOurs)
}

func tagsOf(tags []ec2types.Tag) map[string]string {
	byKey := make(map[string]string, len(tags))
	for _, tag := range tags {
		byKey[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return byKey
}
