package aws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/autoscaling/cloud"
)

// managedGroup returns the EKS managed node group that the group belongs to, or nil.
func (g *scalingGroup) managedGroup(ctx context.Context) (*ekstypes.Nodegroup, error) {
	cluster, name := g.tags["eks:cluster-name"], g.tags["eks:nodegroup-name"]
	if cluster == "" || name == "" {
		return nil, nil
	}
	reply, err := g.region.eks.DescribeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: &cluster, NodegroupName: &name})
	if err == nil && reply.Nodegroup == nil {
		err = errors.New("the reply is empty")
	}
	if _, denied := errors.AsType[*cloud.AccessDeniedError](err); denied {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("read node group %s of EKS cluster %s: %w", name, cluster, err)
	}
	return reply.Nodegroup, nil
}

var taintEffects = map[ekstypes.TaintEffect]corev1.TaintEffect{
	ekstypes.TaintEffectNoSchedule:       corev1.TaintEffectNoSchedule,
	ekstypes.TaintEffectPreferNoSchedule: corev1.TaintEffectPreferNoSchedule,
	ekstypes.TaintEffectNoExecute:        corev1.TaintEffectNoExecute,
}

// addManaged adds the labels and taints that EKS puts on each node. They override the node-template tags.
func addManaged(template *cloud.NodeTemplate, managed *ekstypes.Nodegroup) {
	maps.Copy(template.Labels, managed.Labels)
	template.Labels["eks.amazonaws.com/nodegroup"] = aws.ToString(managed.NodegroupName)
	if managed.CapacityType != "" {
		template.Labels["eks.amazonaws.com/capacityType"] = string(managed.CapacityType)
	}
	if strings.HasPrefix(string(managed.AmiType), "WINDOWS") {
		template.Labels[corev1.LabelOSStable] = "windows"
	}
	for _, t := range managed.Taints {
		if effect, known := taintEffects[t.Effect]; known {
			taint := corev1.Taint{Key: aws.ToString(t.Key), Value: aws.ToString(t.Value), Effect: effect}
			template.Taints = append(slices.DeleteFunc(template.Taints, func(other corev1.Taint) bool { return other.MatchTaint(&taint) }), taint)
		}
	}
}
