package importer

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/kube/manifest"
)

// nodeClass is an EC2NodeClass, an AWSNodeTemplate, or a Provisioner's own provider.
type nodeClass struct {
	APIVersion      string            `json:"apiVersion"`
	Kind            string            `json:"kind"`
	LaunchTemplate  string            `json:"launchTemplate"`
	InstanceProfile string            `json:"instanceProfile"`
	Role            string            `json:"role"`
	Tags            map[string]string `json:"tags"`
	Kubelet         kubelet           `json:"kubelet"`
	SubnetSelector  map[string]string `json:"subnetSelector"`
	SubnetTerms     []struct {
		Tags map[string]string `json:"tags"`
	} `json:"subnetSelectorTerms"`
}

func (im *importer) findClass(d manifest.Document, p pool) (*nodeClass, error) {
	if p.class != nil || p.className == "" {
		return cmp.Or(p.class, &nodeClass{}), nil
	}
	at := slices.IndexFunc(im.documents, func(other manifest.Document) bool {
		return other.Name == p.className && (other.GVK.Kind == "EC2NodeClass" || other.GVK.Kind == "AWSNodeTemplate")
	})
	class := &nodeClass{}
	if at < 0 {
		im.warn(d, p.path, "the input has no EC2NodeClass or AWSNodeTemplate %s; pass its file too", p.className)
		return class, nil
	}
	return class, im.decodeSpec(at, class)
}

func (im *importer) fleet(d manifest.Document, group *v1alpha1.NodeGroup, p pool) (*v1alpha1.AWSFleet, error) {
	class, err := im.findClass(d, p)
	if err != nil {
		return nil, err
	}
	fleet := &v1alpha1.AWSFleet{Tags: class.Tags, SubnetTags: map[string]string{}}
	fleet.MaxPods = cmp.Or(p.maxPods, class.Kubelet.MaxPods)
	selector := class.SubnetSelector
	if len(class.SubnetTerms) > 0 {
		selector = class.SubnetTerms[0].Tags
	}
	if len(class.SubnetTerms) > 1 {
		im.warn(d, p.path, "only the first of the subnetSelectorTerms is carried over; give all the subnets one tag")
	}
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		value := selector[key]
		if first, _, several := strings.Cut(value, ","); several && class.SubnetSelector != nil && !strings.HasSuffix(key, "ids") {
			im.warn(d, p.path, "only the first value of the subnet tag %s is carried over; give all the subnets one tag", key)
			value = strings.TrimSpace(first)
		}
		if key != "aws-ids" && key != "aws::ids" {
			if fleet.SubnetTags[key] = value; value == "*" {
				fleet.SubnetTags[key] = ""
			}
		}
	}
	if len(fleet.SubnetTags) == 0 {
		fleet.SubnetTags["podtide.io/discovery"] = ""
		im.warn(d, p.path, "selects no subnets by tag; tag them podtide.io/discovery, or change the group's subnetTags")
	}
	for _, template := range templatesNeeded(group) {
		if class.LaunchTemplate != "" && len(fleet.LaunchTemplates) == 0 {
			template.Name = class.LaunchTemplate
		} else {
			kind := template.Arch
			if template.GPU {
				kind += " GPU"
			}
			identity := "the nodes' instance profile"
			if named := cmp.Or(class.InstanceProfile, class.Role); named != "" {
				identity = "the instance profile for " + named
			}
			im.warn(d, p.path, "create the launch template %s, with an %s image, %s, security groups and user data that joins the cluster", template.Name, kind, identity)
		}
		fleet.LaunchTemplates = append(fleet.LaunchTemplates, template)
	}
	return fleet, nil
}

var gpuType = regexp.MustCompile(`^(g[rf]?|p)(\d|$)`)

// templatesNeeded includes GPU templates only if the pool asks for GPU machines by name, or is tainted for them.
func templatesNeeded(group *v1alpha1.NodeGroup) (templates []v1alpha1.LaunchTemplate) {
	architectures := []v1alpha1.LabelValue{"amd64"}
	nonGPU, gpu := true, slices.ContainsFunc(group.Spec.Taints, func(t v1alpha1.Taint) bool { return strings.HasSuffix(string(t.Key), "/gpu") })
	isGPU := func(value v1alpha1.LabelValue) bool { return gpuType.MatchString(string(value)) }
	for _, r := range group.Spec.Requirements {
		switch key := string(r.Key); {
		case strings.HasPrefix(key, instanceLabel+"gpu-") && r.Operator != corev1.NodeSelectorOpDoesNotExist && r.Operator != corev1.NodeSelectorOpNotIn:
			nonGPU, gpu = false, true
		case r.Operator != corev1.NodeSelectorOpIn:
		case strings.HasSuffix(key, "/arch"):
			architectures = r.Values
		case strings.HasSuffix(key, "/instance-type"), key == instanceLabel+"family", key == instanceLabel+"category":
			gpu = slices.ContainsFunc(r.Values, isGPU)
			nonGPU = nonGPU && slices.ContainsFunc(r.Values, func(value v1alpha1.LabelValue) bool { return !isGPU(value) })
		}
	}
	for _, arch := range slices.Compact(slices.Sorted(slices.Values(architectures))) {
		name := group.Name + "-" + string(arch)
		if nonGPU || !gpu {
			templates = append(templates, v1alpha1.LaunchTemplate{Name: name, Arch: string(arch)})
		}
		if gpu {
			templates = append(templates, v1alpha1.LaunchTemplate{Name: name + "-gpu", Arch: string(arch), GPU: true})
		}
	}
	return templates
}
