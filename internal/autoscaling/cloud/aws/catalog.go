package aws

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
)

// catalogMaxAge is how long instance types and their zones are cached.
const catalogMaxAge = 6 * time.Hour

// machineType is an EC2 instance type.
type machineType struct {
	name string
	cloud.MachineSize
	spot bool
	// unsupportedAccelerator means that the standard images have no device plugin for the type's accelerator.
	unsupportedAccelerator bool
	// addresses is how many of its subnet's addresses a node takes when it starts.
	addresses int32
	// labels are Karpenter's, which pods and requirements select on.
	labels map[string]string
}

func (r *region) machineTypes(ctx context.Context) (map[string]*machineType, error) {
	return r.types.Get(struct{}{}, catalogMaxAge, func() (map[string]*machineType, error) {
		types := map[string]*machineType{}
		input := &ec2.DescribeInstanceTypesInput{MaxResults: new(int32(100))}
		for pages := ec2.NewDescribeInstanceTypesPaginator(r.ec2, input); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, err
			}
			for i := range page.InstanceTypes {
				if t := describeType(&page.InstanceTypes[i]); t != nil {
					types[t.name] = t
				}
			}
		}
		return types, nil
	})
}

var familyName = regexp.MustCompile(`^([a-z]+)(?:-\d+tb)?(\d*)`)

// describeType returns nil for a type that cannot be a Linux node.
func describeType(info *ec2types.InstanceTypeInfo) *machineType {
	if info.ProcessorInfo == nil || info.VCpuInfo == nil || info.MemoryInfo == nil || info.NetworkInfo == nil {
		return nil
	}
	t := &machineType{name: string(info.InstanceType), spot: slices.Contains(info.SupportedUsageClasses, ec2types.UsageClassTypeSpot)}
	switch architectures := info.ProcessorInfo.SupportedArchitectures; {
	case slices.Contains(architectures, ec2types.ArchitectureTypeX8664):
		t.Arch = "amd64"
	case slices.Contains(architectures, ec2types.ArchitectureTypeArm64):
		t.Arch = "arm64"
	default:
		return nil
	}
	network := info.NetworkInfo
	interfaces := aws.ToInt32(network.MaximumNetworkInterfaces)
	if len(network.NetworkCards) > 0 {
		// The VPC CNI uses only the first card.
		interfaces = cmp.Or(aws.ToInt32(network.NetworkCards[0].MaximumNetworkInterfaces), interfaces)
	}
	t.addresses = aws.ToInt32(network.Ipv4AddressesPerInterface)
	t.CPUs, t.MemoryMiB = int64(aws.ToInt32(info.VCpuInfo.DefaultVCpus)), aws.ToInt64(info.MemoryInfo.SizeInMiB)
	t.Pods = int64(interfaces*(t.addresses-1) + 2)
	t.unsupportedAccelerator = info.FpgaInfo != nil || info.InferenceAcceleratorInfo != nil || info.NeuronInfo != nil || info.MediaAcceleratorInfo != nil

	const prefix = "karpenter.k8s.aws/instance-"
	family, size, _ := strings.Cut(t.name, ".")
	t.labels = map[string]string{
		prefix + "family": family, prefix + "size": size,
		prefix + "cpu": strconv.FormatInt(t.CPUs, 10), prefix + "memory": strconv.FormatInt(t.MemoryMiB, 10),
	}
	if parts := familyName.FindStringSubmatch(family); parts != nil {
		t.labels[prefix+"category"], t.labels[prefix+"generation"] = parts[1], parts[2]
	}
	if info.Hypervisor != "" {
		t.labels[prefix+"hypervisor"] = string(info.Hypervisor)
	}
	if info.GpuInfo != nil && len(info.GpuInfo.Gpus) > 0 {
		gpu := info.GpuInfo.Gpus[0]
		maker := strings.ToLower(aws.ToString(gpu.Manufacturer))
		// EC2 reports a fractional GPU as zero, but the node advertises one.
		t.GPUs, t.GPUResource = int64(max(aws.ToInt32(gpu.Count), 1)), corev1.ResourceName(maker+".com/gpu")
		t.unsupportedAccelerator = t.unsupportedAccelerator || (maker != "nvidia" && maker != "amd")
		t.labels[prefix+"gpu-name"] = strings.ToLower(strings.ReplaceAll(aws.ToString(gpu.Name), " ", "-"))
		t.labels[prefix+"gpu-manufacturer"], t.labels[prefix+"gpu-count"] = maker, strconv.FormatInt(t.GPUs, 10)
	}
	return t
}

// sizeWith returns the type's size with the launch template's disk and the group's maxPods.
func (t *machineType) sizeWith(settings v1alpha1.AWS, template *ec2types.ResponseLaunchTemplateData) cloud.MachineSize {
	const defaultDiskGiB = 20
	size := t.MachineSize
	size.Pods = cmp.Or(int64(settings.MaxPods), size.Pods)
	for _, device := range template.BlockDeviceMappings {
		if device.Ebs != nil {
			size.DiskGiB = max(size.DiskGiB, int64(aws.ToInt32(device.Ebs.VolumeSize)))
		}
	}
	size.DiskGiB = cmp.Or(size.DiskGiB, defaultDiskGiB)
	return size
}

// zonesByType says where each type can be launched.
func (r *region) zonesByType(ctx context.Context) (map[string][]string, error) {
	return r.zones.Get(struct{}{}, catalogMaxAge, func() (map[string][]string, error) {
		zones := map[string][]string{}
		input := &ec2.DescribeInstanceTypeOfferingsInput{LocationType: ec2types.LocationTypeAvailabilityZone, MaxResults: new(int32(1000))}
		for pages := ec2.NewDescribeInstanceTypeOfferingsPaginator(r.ec2, input); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, err
			}
			for _, o := range page.InstanceTypeOfferings {
				zones[string(o.InstanceType)] = append(zones[string(o.InstanceType)], aws.ToString(o.Location))
			}
		}
		return zones, nil
	})
}

// launchTemplate reads a template by its id, or else by its name.
func (r *region) launchTemplate(ctx context.Context, id, name, version string) (*ec2types.ResponseLaunchTemplateData, error) {
	return r.templates.Get([3]string{id, name, version}, 5*time.Minute, func() (*ec2types.ResponseLaunchTemplateData, error) {
		input := &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateName: &name, Versions: []string{cmp.Or(version, "$Default")}}
		if id != "" {
			input.LaunchTemplateId, input.LaunchTemplateName = &id, nil
		}
		reply, err := r.ec2.DescribeLaunchTemplateVersions(ctx, input)
		if err != nil {
			return nil, fmt.Errorf("read launch template %s: %w", cmp.Or(name, id), err)
		}
		if len(reply.LaunchTemplateVersions) == 0 || reply.LaunchTemplateVersions[0].LaunchTemplateData == nil {
			return nil, fmt.Errorf("launch template %s has no version %s", cmp.Or(name, id), input.Versions[0])
		}
		return reply.LaunchTemplateVersions[0].LaunchTemplateData, nil
	})
}

type subnet struct {
	id   string
	free int32
}

// subnetsByZone returns, for each zone, the subnet with those tags that has the most free addresses.
func (r *region) subnetsByZone(ctx context.Context, tags map[string]string) (map[string]subnet, error) {
	return r.subnets.Get(fmt.Sprintf("%q", tags), 10*time.Second, func() (map[string]subnet, error) {
		var filters []ec2types.Filter
		for _, key := range slices.Sorted(maps.Keys(tags)) {
			if tags[key] == "" {
				filters = append(filters, filter("tag-key", key))
			} else {
				filters = append(filters, filter("tag:"+key, tags[key]))
			}
		}
		best := map[string]subnet{}
		for pages := ec2.NewDescribeSubnetsPaginator(r.ec2, &ec2.DescribeSubnetsInput{Filters: filters}); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, err
			}
			for _, s := range page.Subnets {
				zone, free := aws.ToString(s.AvailabilityZone), aws.ToInt32(s.AvailableIpAddressCount)
				if known, seen := best[zone]; !seen || free > known.free {
					best[zone] = subnet{id: aws.ToString(s.SubnetId), free: free}
				}
			}
		}
		if len(best) == 0 {
			return nil, fmt.Errorf("no subnet in %s has the subnetTags %s", r.name, labels.FormatLabels(tags))
		}
		return best, nil
	})
}
