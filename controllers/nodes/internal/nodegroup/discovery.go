package nodegroup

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
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/inventory"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
)

// +kubebuilder:rbac:groups=podtide.io,resources=nodegroups,verbs=create;delete

func (c *Controller) reconcileDiscovery(ctx context.Context, selector *v1alpha1.NodeGroup) (ctrl.Result, error) {
	// The group has no offerings of its own, and the provisioner must not wait for any.
	c.Inventory.SetOfferings(selector, nil, nil, c.Now())
	count, err := c.discover(ctx, selector)
	if err != nil {
		return c.reportFailure(ctx, selector, err)
	}
	err = c.updateCondition(ctx, selector, ready("Discovering", fmt.Sprintf("cloud groups with these tags: %d", count)))
	return objects.RequeueOnConflict(ctrl.Result{RequeueAfter: inventory.RefreshInterval}, err)
}

// discover keeps one NodeGroup for each cloud group that has the selector's tags, unless another NodeGroup names it.
func (c *Controller) discover(ctx context.Context, selector *v1alpha1.NodeGroup) (count int, err error) {
	provider, err := c.Providers.For(selector)
	discoverer, ok := provider.(cloud.Discoverer)
	if !ok {
		return 0, errors.Join(err, errors.New("this provider cannot find groups by tags"))
	}
	found, err := discoverer.Discover(ctx, selector)
	if err != nil {
		return 0, err
	}
	var all v1alpha1.NodeGroupList
	if err := c.Client.List(ctx, &all); err != nil {
		return 0, err
	}
	desired := map[string]*v1alpha1.NodeGroup{}
	for _, f := range found {
		if !slices.ContainsFunc(all.Items, func(other v1alpha1.NodeGroup) bool {
			return strings.EqualFold(other.Spec.Provider.CloudName(), f.Name) && !metav1.IsControlledBy(&other, selector)
		}) {
			group := newDiscoveredGroup(selector, f)
			desired[group.Name] = group
		}
	}
	var errs []error
	for i := range all.Items {
		existing, want := &all.Items[i], desired[all.Items[i].Name]
		switch {
		case !metav1.IsControlledBy(existing, selector):
		case want != nil:
			_, err := objects.Patch(ctx, c.Client, existing, func(group *v1alpha1.NodeGroup) { group.Spec = want.Spec })
			errs = append(errs, objects.IgnoreConflict(err))
			delete(desired, existing.Name)
		case existing.Spec.DeletionPolicy != v1alpha1.DeletionPolicyDelete:
			errs = append(errs, objects.IgnoreConflict(c.Client.Delete(ctx, existing, client.Preconditions{ResourceVersion: &existing.ResourceVersion})))
		}
	}
	for _, group := range desired {
		if err = c.Client.Create(ctx, group); err == nil {
			c.Recorder.Event(selector, corev1.EventTypeNormal, "Discovered", "Create "+group.Name, fmt.Sprintf("%s is now NodeGroup %s", group.Spec.Provider.CloudName(), group.Name))
		}
		errs = append(errs, client.IgnoreAlreadyExists(err))
	}
	return len(found), errors.Join(errs...)
}

var invalidNameCharacters = regexp.MustCompile(`[^a-z0-9]+`)

func newDiscoveredGroup(selector *v1alpha1.NodeGroup, found cloud.DiscoveredGroup) *v1alpha1.NodeGroup {
	const maxPrefixLength = 56
	prefix, digest := invalidNameCharacters.ReplaceAllString(strings.ToLower(found.Name), "-"), sha256.Sum256([]byte(selector.Name+"/"+found.Name))
	group := &v1alpha1.NodeGroup{Spec: *selector.Spec.DeepCopy()}
	group.Name = strings.TrimLeft(fmt.Sprintf("%s-%x", prefix[:min(len(prefix), maxPrefixLength)], digest[:3]), "-")
	group.OwnerReferences = []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: "NodeGroup", Name: selector.Name, UID: selector.UID, Controller: new(true)}}
	spec := &group.Spec
	// Removing a tag or deleting the owner deletes this NodeGroup, and neither may terminate its machines.
	spec.DeletionPolicy = v1alpha1.DeletionPolicyOrphan
	if found.MaxSize >= 0 {
		spec.MaxSize = min(spec.MaxSize, found.MaxSize)
	}
	spec.MinSize = min(max(spec.MinSize, found.MinSize), spec.MaxSize)
	spec.Provider = spec.Provider.ForDiscovered(found.Name)
	return group
}
