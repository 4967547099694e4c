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

// SetScaleInProtection implements cloud.SizeDecreaser.
func (a AutoScalingGroups) SetScaleInProtection(ctx context.Context, group *v1alpha1.NodeGroup, providerIDs []string, on bool) error {
	const maxPerCall = 50
	named := group.Spec.Provider.AWSAutoScalingGroup
	r, err := a.region(ctx, named.Region)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(providerIDs, maxPerCall) {
		input := &autoscaling.SetInstanceProtectionInput{AutoScalingGroupName: &named.Name, ProtectedFromScaleIn: &on}
		for _, id := range batch {
			input.InstanceIds = append(input.InstanceIds, path.Base(id))
		}
		if _, err := r.scaling.SetInstanceProtection(ctx, input); errorCode(err) == "ValidationError" {
			// One of them has left the group, or is not in service yet.
			return fmt.Errorf("%w: %w", cloud.ErrConflict, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// DecreaseTargetSize implements cloud.SizeDecreaser.
func (a AutoScalingGroups) DecreaseTargetSize(ctx context.Context, group *v1alpha1.NodeGroup, seen cloud.TargetSize) error {
	// Keep the write close to the read, so that an instance which starts in between cannot have pods yet.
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
				return cloud.ErrConflict
			}
		}
	}
	desired, target := aws.ToInt32(g.DesiredCapacity), max(members, aws.ToInt32(g.MinSize))
	if int(desired) != seen.Desired || target >= desired {
		return cloud.ErrConflict
	}
	return g.setDesired(ctx, target)
}
