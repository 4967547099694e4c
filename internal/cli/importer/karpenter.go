package importer

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/kube/manifest"
)

// The fields of Karpenter's resources that are carried over.
type (
	nodeSpec struct {
		Requirements  []requirement    `json:"requirements"`
		Taints        []v1alpha1.Taint `json:"taints"`
		StartupTaints []v1alpha1.Taint `json:"startupTaints"`
	}
	requirement struct {
		Key      string               `json:"key"`
		Operator string               `json:"operator"`
		Values   []intstr.IntOrString `json:"values"`
	}
	kubelet struct {
		MaxPods int32 `json:"maxPods"`
	}
	limits struct {
		CPU    *resource.Quantity `json:"cpu"`
		Memory *resource.Quantity `json:"memory"`
		GPUs   *resource.Quantity `json:"nvidia.com/gpu"`
	}
	reference struct {
		APIVersion string `json:"apiVersion"`
		Group      string `json:"group"`
		Kind       string `json:"kind"`
		Name       string `json:"name"`
	}
	provisioner struct {
		nodeSpec
		Labels  map[string]v1alpha1.LabelValue `json:"labels"`
		Weight  int32                          `json:"weight"`
		Kubelet kubelet                        `json:"kubeletConfiguration"`
		Limits  struct {
			Resources limits `json:"resources"`
		} `json:"limits"`
		Consolidation struct {
			Enabled bool `json:"enabled"`
		} `json:"consolidation"`
		AfterEmpty   *int64     `json:"ttlSecondsAfterEmpty"`
		UntilExpired *int64     `json:"ttlSecondsUntilExpired"`
		Provider     *nodeClass `json:"provider"`
		ProviderRef  reference  `json:"providerRef"`
	}
	nodePool struct {
		Template struct {
			Metadata struct {
				Labels map[string]v1alpha1.LabelValue `json:"labels"`
			} `json:"metadata"`
			Spec struct {
				nodeSpec
				NodeClassRef reference `json:"nodeClassRef"`
				Kubelet      kubelet   `json:"kubelet"`
				ExpireAfter  string    `json:"expireAfter"`
			} `json:"spec"`
		} `json:"template"`
		Disruption struct {
			Policy           string `json:"consolidationPolicy"`
			ConsolidateAfter string `json:"consolidateAfter"`
			ExpireAfter      string `json:"expireAfter"`
			Budgets          []struct {
				Nodes    intstr.IntOrString `json:"nodes"`
				Schedule string             `json:"schedule"`
				Duration string             `json:"duration"`
				Reasons  []string           `json:"reasons"`
			} `json:"budgets"`
		} `json:"disruption"`
		Limits limits `json:"limits"`
		Weight int32  `json:"weight"`
	}
)

// pool is what Provisioners and NodePools have in common.
type pool struct {
	nodeSpec
	// path is where nodeSpec is in the document.
	path      string
	labels    map[string]v1alpha1.LabelValue
	nameLabel string
	class     *nodeClass
	className string
	maxPods   int32
	limits    limits
}

func (im *importer) karpenter() error {
	var all, gpuPools []limits
	for at, d := range im.documents {
		if !strings.Contains(d.GVK.Group, "karpenter.sh") {
			continue
		}
		readers := map[string]func(int, *v1alpha1.NodeGroupSpec) (pool, error){"Provisioner": im.readProvisioner, "NodePool": im.readNodePool}
		read := readers[d.GVK.Kind]
		if read == nil {
			for kind := range readers {
				if strings.EqualFold(kind, d.GVK.Kind) {
					return d.Errorf("kind", "letter case matters; write %s", kind)
				}
			}
			continue
		}
		group := im.addGroup(d.Name)
		if group.Name == "" {
			return d.Errorf("metadata.name", "gives the NodeGroup no name; use lower-case letters, digits and -, as in team-a")
		}
		p, err := read(at, &group.Spec)
		if err != nil {
			return err
		}
		spec := &group.Spec
		spec.Taints, spec.StartupTaints, spec.Labels = p.Taints, p.StartupTaints, map[string]v1alpha1.LabelValue{p.nameLabel: v1alpha1.LabelValue(d.Name)}
		for _, key := range slices.Sorted(maps.Keys(p.labels)) {
			if isOffered(key) {
				p.Requirements = append(p.Requirements, requirement{Key: key, Operator: "In", Values: []intstr.IntOrString{intstr.FromString(string(p.labels[key]))}})
			} else {
				spec.Labels[key] = p.labels[key]
			}
		}
		for i, r := range p.Requirements {
			im.require(d, fmt.Sprintf("%s.requirements[%d]", p.path, i), r, spec)
		}
		if spec.Provider.AWSFleet, err = im.fleet(d, group, p); err != nil {
			return err
		}
		if slices.ContainsFunc(spec.Provider.AWSFleet.LaunchTemplates, func(t v1alpha1.LaunchTemplate) bool { return t.GPU }) {
			gpuPools = append(gpuPools, p.limits)
		}
		if all = append(all, p.limits); p.limits != (limits{}) {
			im.warn(d, "spec.limits", "Podtide's limits apply to the whole cluster, including nodes outside these pools; a limit that every pool sets is summed into a ClusterLimit, and this group's maxSize is %d", defaultMaxSize)
		}
	}
	im.limit.CPU, im.limit.Memory = sum(all, func(l limits) *resource.Quantity { return l.CPU }), sum(all, func(l limits) *resource.Quantity { return l.Memory })
	if gpus := sum(gpuPools, func(l limits) *resource.Quantity { return l.GPUs }); gpus != nil {
		im.limit.GPUs = new(int32(gpus.Value()))
	}
	return nil
}

// sum returns nil if any pool is unlimited.
func sum(all []limits, of func(limits) *resource.Quantity) (total *resource.Quantity) {
	for _, l := range all {
		if of(l) == nil {
			return nil
		}
		total = cmp.Or(total, &resource.Quantity{})
		total.Add(*of(l))
	}
	return total
}

// noDisruption is a disruption budget that evicts no pod, so that only empty nodes are removed.
var noDisruption = []v1alpha1.Budget{{Nodes: intstr.FromInt32(0)}}

func (im *importer) readProvisioner(at int, spec *v1alpha1.NodeGroupSpec) (pool, error) {
	var p provisioner
	if err := im.decodeSpec(at, &p); err != nil {
		return pool{}, err
	}
	spec.Priority = p.Weight
	if p.AfterEmpty != nil {
		spec.ScaleDown.EmptyAfter = seconds(*p.AfterEmpty)
	} else if !p.Consolidation.Enabled {
		spec.ScaleDown.EmptyAfter = new(never)
	}
	if p.UntilExpired != nil {
		spec.ScaleDown.MaxAge = seconds(*p.UntilExpired)
	}
	if !p.Consolidation.Enabled {
		im.onlyEmpty(im.documents[at], spec)
	}
	return pool{
		nodeSpec: p.nodeSpec, path: "spec", labels: p.Labels, nameLabel: "karpenter.sh/provisioner-name",
		class: p.Provider, className: p.ProviderRef.Name, maxPods: p.Kubelet.MaxPods, limits: p.Limits.Resources,
	}, nil
}

// duration keeps a Go duration as it was written, unless it has more digits than a NodeGroup accepts.
func duration(text string) *v1alpha1.Duration {
	if parsed, err := time.ParseDuration(text); err == nil && sixDigits.MatchString(text) {
		return seconds(int64(parsed / time.Second))
	}
	return new(v1alpha1.Duration(text))
}

var sixDigits = regexp.MustCompile(`[0-9]{6}`)

func seconds(count int64) *v1alpha1.Duration {
	var text string
	for i, part := range []int64{count / 3600, count / 60 % 60, count % 60} {
		if part != 0 {
			text += fmt.Sprintf("%d%c", part, "hms"[i])
		}
	}
	return new(v1alpha1.Duration(cmp.Or(text, "0s")))
}

func (im *importer) onlyEmpty(d manifest.Document, spec *v1alpha1.NodeGroupSpec) {
	spec.ScaleDown.Budgets = noDisruption
	if spec.ScaleDown.MaxAge != nil {
		im.warn(d, "spec", "consolidation is off, so the group's disruption budget is 0 and maxAge replaces only empty nodes; remove the budget to allow both consolidation and expiry")
	}
}

// defaultExpiry is Karpenter's default for expireAfter.
const defaultExpiry = "720h"

func (im *importer) readNodePool(at int, spec *v1alpha1.NodeGroupSpec) (pool, error) {
	var p nodePool
	if err := im.decodeSpec(at, &p); err != nil {
		return pool{}, err
	}
	d, node, down := im.documents[at], p.Template.Spec, &spec.ScaleDown
	if kind := node.NodeClassRef.Kind; kind != "" && kind != "EC2NodeClass" {
		return pool{}, d.Errorf("spec.template.spec.nodeClassRef.kind", "is %s, and only an EC2NodeClass can be imported; leave this pool out, and write a NodeGroup for each of the cloud's own groups", kind)
	}
	spec.Priority = p.Weight
	if age := cmp.Or(node.ExpireAfter, p.Disruption.ExpireAfter, defaultExpiry); age != "Never" {
		down.MaxAge = duration(age)
	}
	for i, budget := range p.Disruption.Budgets {
		if len(budget.Reasons) > 0 && !slices.Contains(budget.Reasons, "Underutilized") {
			im.warn(d, fmt.Sprintf("spec.disruption.budgets[%d]", i), "not carried over; Podtide's disruption budgets apply only to nodes that still run pods, and it does not detect drift")
			continue
		}
		if budget.Schedule != "" {
			im.warn(d, fmt.Sprintf("spec.disruption.budgets[%d]", i), "not carried over; write its hours as a Schedule, and name that Schedule in scaleDown.budgets[].during")
			continue
		}
		down.Budgets = append(down.Budgets, v1alpha1.Budget{Nodes: intstr.Parse(budget.Nodes.String())})
	}
	after := p.Disruption.ConsolidateAfter
	if after == "Never" {
		down.EmptyAfter = new(never)
	} else if after != "" {
		down.EmptyAfter = duration(after)
	}
	if after == "Never" || p.Disruption.Policy == "WhenEmpty" {
		im.onlyEmpty(d, spec)
	} else {
		down.UnderusedAfter = down.EmptyAfter
	}
	return pool{
		nodeSpec: node.nodeSpec, path: "spec.template.spec", labels: p.Template.Metadata.Labels, nameLabel: "karpenter.sh/nodepool",
		className: node.NodeClassRef.Name, maxPods: node.Kubelet.MaxPods, limits: p.Limits,
	}, nil
}
