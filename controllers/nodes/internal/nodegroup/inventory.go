package nodegroup

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/nodestate"
	"github.com/podtide/podtide/internal/autoscaling/offering"
)

// ListingLag is how long a cloud may take to list a machine that it has launched.
const ListingLag = 5 * time.Minute

// kopsUpdating is the taint that kops puts on a group's nodes while it replaces them.
const kopsUpdating = "kops.k8s.io/scheduled-for-update"

// groupState is a group's inventory, together with its NodeRequests and Nodes.
type groupState struct {
	*cloud.Inventory
	group    *v1alpha1.NodeGroup
	provider cloud.Provider
	requests []v1alpha1.NodeRequest
	// registered holds when each machine's Node was created.
	registered map[string]time.Time
	// inOtherGroups holds the machines that belong to a request of another NodeGroup.
	inOtherGroups sets.Set[string]
	// unlisted holds the requests' machines that still run but are not in the cloud group, as after an edit of spec.provider.
	unlisted []string
}

func (c *Controller) readState(ctx context.Context, group *v1alpha1.NodeGroup) (s *groupState, err error) {
	s = &groupState{group: group, registered: map[string]time.Time{}, inOtherGroups: sets.New[string]()}
	if s.provider, err = c.Providers.For(group); err != nil {
		return nil, err
	}
	listedAt := c.Now()
	if s.Inventory, err = s.provider.Inventory(ctx, group); err != nil {
		return nil, err
	}
	c.Inventory.SetMachines(group, s.Machines, listedAt)
	// Launches are made from the same cache, so reading it after the machines finds the request of every listed machine.
	if err := c.readRequests(ctx, s); err != nil {
		return nil, err
	}
	if err := c.readNodes(ctx, s); err != nil {
		return nil, err
	}
	if err := c.findUnlisted(ctx, s, listedAt); err != nil {
		return nil, err
	}
	return s, nil
}

func (c *Controller) readRequests(ctx context.Context, s *groupState) error {
	var requests v1alpha1.NodeRequestList
	if err := c.Client.List(ctx, &requests, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	if s.TargetSize != nil && slices.ContainsFunc(requests.Items, func(r v1alpha1.NodeRequest) bool { return r.Spec.Group == s.group.Name && awaitsMachine(&r) }) {
		// A cache that lacked the latest binding would bind one machine to two requests, or ask the cloud for an extra one.
		requests = v1alpha1.NodeRequestList{}
		if err := c.Live.List(ctx, &requests); err != nil {
			return err
		}
	}
	owners := map[string]string{}
	for i := range requests.Items {
		if request := &requests.Items[i]; request.Spec.Group == s.group.Name {
			s.requests = append(s.requests, *request.DeepCopy())
		} else {
			owners[nodestate.ProviderID(request)] = request.Spec.Group
		}
	}
	for _, machine := range s.Machines {
		if owner := owners[machine.ProviderID]; owner != "" {
			s.OtherAutoscaler = "NodeGroup " + owner
			s.inOtherGroups.Insert(machine.ProviderID)
		}
	}
	return nil
}

func (c *Controller) readNodes(ctx context.Context, s *groupState) error {
	for _, machine := range s.Machines {
		node, _, err := objects.NodesOfMachine(ctx, c.Client, machine.ProviderID)
		if err != nil {
			return err
		}
		if node != nil {
			s.registered[machine.ProviderID] = node.CreationTimestamp.Time
			s.detectKopsUpdate(node)
		}
	}
	return nil
}

// findUnlisted finds the machines that the cloud no longer lists, but whose Nodes show that they still run.
func (c *Controller) findUnlisted(ctx context.Context, s *groupState, listedAt time.Time) error {
	missing, _ := s.missingAndFailed(c.Now())
	for _, request := range missing {
		node, _, err := objects.NodesOfMachine(ctx, c.Client, request.Status.ProviderID)
		if err != nil {
			return err
		}
		if node == nil || (!nodestate.IsReady(node) && !s.mayRunOutsideGroup(node, c.Now())) {
			continue
		}
		// kops detaches an old machine from the group before it launches the replacement.
		s.detectKopsUpdate(node)
		// A listing that began before the launch proves nothing. The launch time is rounded down to a second.
		if request.DeletionTimestamp == nil && !objects.LastTransition(request, objects.ConditionLaunched).Add(time.Second).After(listedAt) {
			s.unlisted = append(s.unlisted, nodestate.ProviderID(request))
		}
	}
	slices.Sort(s.unlisted)
	return nil
}

// mayRunOutsideGroup is true for a NotReady node that had long been Ready while unlisted, until the group's unreadyAfter has
// passed. Its kubelet may only be restarting. A node that turns NotReady just as it leaves the listing has lost its machine.
func (s *groupState) mayRunOutsideGroup(node *corev1.Node, now time.Time) bool {
	condition := meta.FindStatusCondition(s.group.Status.Conditions, objects.ConditionUnlisted)
	return condition != nil && now.Sub(condition.LastTransitionTime.Time) > ListingLag &&
		slices.Contains(s.group.Status.UnlistedMachines, offering.NormalizeProviderID(node.Spec.ProviderID)) && now.Before(nodestate.RepairDue(s.group, node))
}

func (s *groupState) detectKopsUpdate(node *corev1.Node) {
	if slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == kopsUpdating }) {
		s.Upgrading = "kops is rolling it"
	}
}

// unbound returns the machines that no request is bound to.
func (s *groupState) unbound() []cloud.Machine {
	bound := s.inOtherGroups.Clone()
	for i := range s.requests {
		if request := &s.requests[i]; request.Status.Phase != v1alpha1.PhaseFailed {
			bound.Insert(nodestate.ProviderID(request))
		}
	}
	return slices.DeleteFunc(slices.Clone(s.Machines), func(m cloud.Machine) bool { return bound.Has(m.ProviderID) })
}

// canBind reports whether the request has no machine yet, and this one may have been launched for it.
func (s *groupState) canBind(machine cloud.Machine, request *v1alpha1.NodeRequest) bool {
	if nodestate.ProviderID(request) != "" || request.Status.Phase == v1alpha1.PhaseFailed {
		return false
	}
	if machine.Request != "" {
		return machine.Request == request.Name
	}
	registered, hasNode := s.registered[machine.ProviderID]
	return !hasNode || registered.After(request.CreationTimestamp.Time)
}

// orphans returns the unbound machines that no request can be bound to.
func (s *groupState) orphans() []cloud.Machine {
	return slices.DeleteFunc(s.unbound(), func(machine cloud.Machine) bool {
		return slices.ContainsFunc(s.requests, func(r v1alpha1.NodeRequest) bool { return s.canBind(machine, &r) })
	})
}

// missingAndFailed returns the requests whose machines the cloud no longer lists, although Podtide did not terminate them,
// and the requests whose machines the cloud failed to start.
func (s *groupState) missingAndFailed(now time.Time) (missing, failed []*v1alpha1.NodeRequest) {
	listed := map[string]cloud.Machine{}
	for _, machine := range s.Machines {
		listed[machine.ProviderID] = machine
	}
	for i := range s.requests {
		request := &s.requests[i]
		machine, isListed := listed[nodestate.ProviderID(request)]
		_, hasNode := s.registered[machine.ProviderID]
		switch status := request.Status; {
		case status.ProviderID == "", status.Phase == v1alpha1.PhaseTerminating, status.Phase == v1alpha1.PhaseFailed:
		case !isListed && (status.Phase == v1alpha1.PhaseReady || status.Phase == v1alpha1.PhaseDraining || now.Sub(objects.LastTransition(request, objects.ConditionLaunched)) > ListingLag):
			missing = append(missing, request)
		case machine.Failed && !hasNode && status.Failure == nil && status.Phase == v1alpha1.PhaseLaunched && request.Spec.AdoptedProviderID == "":
			failed = append(failed, request)
		}
	}
	return missing, failed
}
