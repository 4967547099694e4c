package aws

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
)

// Protect implements cloud.Withdrawer.
func (a AutoScalingGroups) Protect(ctx context.Context, group *v1alpha1.NodeGroup, providerIDs []string, on bool) error {
	const mostPerCall = 50
	named := group.Spec.Provider.AWSAutoScalingGroup
	r, err := a.region(ctx, named.Region)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(providerIDs, mostPerCall) {
		input := &autoscaling.SetInstanceProtectionInput{AutoScalingGroupName: &named.Name, ProtectedFromScaleIn: &on}
		for _, id := range batch {
			input.InstanceIds = append(input.InstanceIds, path.Base(id))
		}
		if _, err := r.scaling.SetInstanceProtection(ctx, input); errorCode(err) == "ValidationError" {
			// One of them has left the group, or is not in service yet.
			return fmt.Errorf("%w: %w", cloud.ErrChanged, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Withdraw implements cloud.Withdrawer.
func (a AutoScalingGroups) Withdraw(ctx context.Context, group *v1alpha1.NodeGroup, seen cloud.Count) error {
	// An instance that the read does not list is then too young to have pods when the write lands.
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	g, err := a.read(ctx, group, 0)
	if err != nil {
		return err
	}
	var members int32
	for _, instance := range g.Instances {
		if isMember(instance) {
			if members++; !aws.ToBool(instance.ProtectedFromScaleIn) {
				return cloud.ErrChanged
			}
		}
	}
	desired, target := aws.ToInt32(g.DesiredCapacity), max(members, aws.ToInt32(g.MinSize))
	if int(desired) != seen.Desired || target >= desired {
		return cloud.ErrChanged
	}
	return g.setDesired(ctx, target)
}
