package nodes

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
)

// +kubebuilder:rbac:groups=podtide.io,resources=nodegroups,verbs=create;delete

// isPattern reports whether the group stands for a search by tags, and so has no machines of its own.
func isPattern(group *v1alpha1.NodeGroup) bool {
	p := group.Spec.Provider
	return (p.AWSAutoScalingGroup != nil || p.AzureScaleSet != nil) && cloudName(group) == ""
}

func cloudName(group *v1alpha1.NodeGroup) string {
	switch p := group.Spec.Provider; {
	case p.AWSAutoScalingGroup != nil:
		return p.AWSAutoScalingGroup.Name
	case p.AzureScaleSet != nil:
		return p.AzureScaleSet.Name
	}
	return ""
}

// discover keeps one NodeGroup for each cloud group that has the pattern's tags, unless another NodeGroup names it.
func (g *groups) discover(ctx context.Context, pattern *v1alpha1.NodeGroup) (count int, err error) {
	provider, err := g.providers.For(pattern)
	discoverer, discovers := provider.(cloud.Discoverer)
	if !discovers {
		return 0, errors.Join(err, errors.New("this provider cannot find groups by tags"))
	}
	found, err := discoverer.Discover(ctx, pattern)
	if err != nil {
		return 0, err
	}
	var all v1alpha1.NodeGroupList
	if err := g.client.List(ctx, &all); err != nil {
		return 0, err
	}
	wanted := map[string]*v1alpha1.NodeGroup{}
	for _, f := range found {
		if !slices.ContainsFunc(all.Items, func(other v1alpha1.NodeGroup) bool {
			return strings.EqualFold(cloudName(&other), f.Name) && !metav1.IsControlledBy(&other, pattern)
		}) {
			group := discovered(pattern, f)
			wanted[group.Name] = group
		}
	}
	var errs []error
	for i := range all.Items {
		existing, want := &all.Items[i], wanted[all.Items[i].Name]
		switch {
		case !metav1.IsControlledBy(existing, pattern):
		case want != nil:
			_, err := edit(ctx, g.client, existing, func(group *v1alpha1.NodeGroup) { group.Spec = want.Spec })
			errs = append(errs, ignoreOutrun(err))
			delete(wanted, existing.Name)
		case existing.Spec.DeletionPolicy != v1alpha1.DeletionPolicyDelete:
			errs = append(errs, ignoreOutrun(g.client.Delete(ctx, existing, client.Preconditions{ResourceVersion: &existing.ResourceVersion})))
		}
	}
	for _, group := range wanted {
		if err = g.client.Create(ctx, group); err == nil {
			g.event(pattern, corev1.EventTypeNormal, "Discovered", "Create "+group.Name, fmt.Sprintf("%s is now NodeGroup %s", cloudName(group), group.Name))
		}
		errs = append(errs, client.IgnoreAlreadyExists(err))
	}
	return len(found), errors.Join(errs...)
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

func discovered(pattern *v1alpha1.NodeGroup, found cloud.DiscoveredGroup) *v1alpha1.NodeGroup {
	const longestPrefix = 56
	prefix, digest := notInNames.ReplaceAllString(strings.ToLower(found.Name), "-"), sha256.Sum256([]byte(pattern.Name+"/"+found.Name))
	group := &v1alpha1.NodeGroup{Spec: *pattern.Spec.DeepCopy()}
	group.Name = strings.TrimLeft(fmt.Sprintf("%s-%x", prefix[:min(len(prefix), longestPrefix)], digest[:3]), "-")
	group.OwnerReferences = []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "NodeGroup", Name: pattern.Name, UID: pattern.UID, Controller: new(true)}}
	spec := &group.Spec
	// Neither a removed tag nor the garbage collector may end a machine.
	spec.DeletionPolicy = v1alpha1.DeletionPolicyOrphan
	if found.MaxSize >= 0 {
		spec.MaxSize = min(spec.MaxSize, found.MaxSize)
	}
	spec.MinSize = min(max(spec.MinSize, found.MinSize), spec.MaxSize)
	if asg := spec.Provider.AWSAutoScalingGroup; asg != nil {
		asg.Name, asg.Tags = found.Name, nil
	} else {
		spec.Provider.AzureScaleSet.Name, spec.Provider.AzureScaleSet.Tags = found.Name, nil
	}
	return group
}
