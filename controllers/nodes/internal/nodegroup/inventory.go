package nodes

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
)

// listingLag is how long a cloud may take to list a machine that it has launched.
const listingLag = 5 * time.Minute

// census sets a group's machines beside its requests.
type census struct {
	*cloud.Inventory
	group    *v1alpha1.NodeGroup
	provider cloud.Provider
	requests []v1alpha1.NodeRequest
	// registered holds when each machine's Node was created.
	registered map[string]time.Time
	// others holds the machines that another NodeGroup's request stands for.
	others sets.Set[string]
	// unlisted holds the requests' machines that have a Ready node and are not in the group, as after an edit of spec.provider.
	unlisted []string
}

// kopsUpdating is the taint that kops puts on a group's nodes while it replaces them.
const kopsUpdating = "kops.k8s.io/scheduled-for-update"

func (g *groups) takeCensus(ctx context.Context, group *v1alpha1.NodeGroup) (c *census, err error) {
	c = &census{group: group, registered: map[string]time.Time{}, others: sets.New[string]()}
	if c.provider, err = g.providers.For(group); err != nil {
		return nil, err
	}
	began := g.now()
	if c.Inventory, err = c.provider.Survey(ctx, group); err != nil {
		return nil, err
	}
	g.surveys.recordMachines(group, c.Machines, began)
	// Read after the machines, the requests include any that a listed machine was launched for: a launch is made from this same cache.
	var requests v1alpha1.NodeRequestList
	if err := g.client.List(ctx, &requests, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	if c.TargetSize != nil && slices.ContainsFunc(requests.Items, func(r v1alpha1.NodeRequest) bool { return r.Spec.Group == group.Name && awaitsMachine(&r) }) {
		// A cache that lacked the last claim would give one machine to two requests, or ask for another.
		requests = v1alpha1.NodeRequestList{}
		if err := g.live.List(ctx, &requests); err != nil {
			return nil, err
		}
	}
	owners := map[string]string{}
	for i := range requests.Items {
		if request := &requests.Items[i]; request.Spec.Group == group.Name {
			c.requests = append(c.requests, *request.DeepCopy())
		} else {
			owners[planner.ProviderID(request)] = request.Spec.Group
		}
	}
	for _, machine := range c.Machines {
		node, _, err := g.nodesOf(ctx, machine.ProviderID)
		if err != nil {
			return nil, err
		}
		if node != nil {
			c.registered[machine.ProviderID] = node.CreationTimestamp.Time
			c.noteKops(node)
		}
		if owner := owners[machine.ProviderID]; owner != "" {
			c.OtherAutoscaler = "NodeGroup " + owner
			c.others.Insert(machine.ProviderID)
		}
	}
	// To make room for a new machine kops detaches the old one, which the cloud then no longer lists.
	unlisted, _ := c.lost(g.now())
	for _, request := range unlisted {
		node, _, err := g.nodesOf(ctx, request.Status.ProviderID)
		if err != nil {
			return nil, err
		}
		if node == nil || (!planner.IsReady(node) && !c.mayRunElsewhere(node, g.now())) {
			continue
		}
		c.noteKops(node)
		// A listing that began before a launch says nothing of it. The launch is dated in whole seconds.
		if request.DeletionTimestamp == nil && !since(request, conditionLaunched).Add(time.Second).After(began) {
			c.unlisted = append(c.unlisted, planner.ProviderID(request))
		}
	}
	slices.Sort(c.unlisted)
	return c, nil
}

// mayRunElsewhere is true, for the group's unreadyAfter, of a node that had long been Ready without its machine being listed.
// Its silence is no sign that the machine is gone, as it is when a machine has only just left the listing.
func (c *census) mayRunElsewhere(node *corev1.Node, now time.Time) bool {
	condition := meta.FindStatusCondition(c.group.Status.Conditions, conditionUnlisted)
	return condition != nil && now.Sub(condition.LastTransitionTime.Time) > listingLag &&
		slices.Contains(c.group.Status.UnlistedMachines, offering.MachineID(node.Spec.ProviderID)) && now.Before(planner.RepairDue(c.group, node))
}

func (c *census) noteKops(node *corev1.Node) {
	if slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == kopsUpdating }) {
		c.Upgrading = "kops is rolling it"
	}
}

// unclaimed are the machines that no request stands for.
func (c *census) unclaimed() []cloud.Machine {
	known := c.others.Clone()
	for i := range c.requests {
		if request := &c.requests[i]; request.Status.Phase != v1alpha1.PhaseFailed {
			known.Insert(planner.ProviderID(request))
		}
	}
	return slices.DeleteFunc(slices.Clone(c.Machines), func(m cloud.Machine) bool { return known.Has(m.ProviderID) })
}

// mayBeFor reports whether the machine may have been launched for a request that has not recorded one.
func (c *census) mayBeFor(machine cloud.Machine, request *v1alpha1.NodeRequest) bool {
	if planner.ProviderID(request) != "" || request.Status.Phase == v1alpha1.PhaseFailed {
		return false
	}
	if machine.Request != "" {
		return machine.Request == request.Name
	}
	registered, hasNode := c.registered[machine.ProviderID]
	return !hasNode || registered.After(request.CreationTimestamp.Time)
}

// strays are the machines that no request stands for or is about to.
func (c *census) strays() []cloud.Machine {
	return slices.DeleteFunc(c.unclaimed(), func(machine cloud.Machine) bool {
		return slices.ContainsFunc(c.requests, func(r v1alpha1.NodeRequest) bool { return c.mayBeFor(machine, &r) })
	})
}

// lost returns the requests whose machines the cloud no longer lists, though Podtide did not end them, and those whose machines failed to start.
func (c *census) lost(now time.Time) (unlisted, broken []*v1alpha1.NodeRequest) {
	listed := map[string]cloud.Machine{}
	for _, machine := range c.Machines {
		listed[machine.ProviderID] = machine
	}
	for i := range c.requests {
		request := &c.requests[i]
		machine, isListed := listed[planner.ProviderID(request)]
		_, hasNode := c.registered[machine.ProviderID]
		switch status := request.Status; {
		case status.ProviderID == "", status.Phase == v1alpha1.PhaseTerminating, status.Phase == v1alpha1.PhaseFailed:
		case !isListed && (status.Phase == v1alpha1.PhaseReady || status.Phase == v1alpha1.PhaseDraining || now.Sub(since(request, conditionLaunched)) > listingLag):
			unlisted = append(unlisted, request)
		case machine.Failed && !hasNode && status.Failure == nil && status.Phase == v1alpha1.PhaseLaunched && request.Spec.AdoptedProviderID == "":
			broken = append(broken, request)
		}
	}
	return unlisted, broken
}

// settleCensus adopts in a paused group too, since that changes no node or machine and plans are wrong without it.
func (g *groups) settleCensus(ctx context.Context, c *census) error {
	unlisted, broken := c.lost(g.now())
	unlisted = slices.DeleteFunc(unlisted, func(r *v1alpha1.NodeRequest) bool { return slices.Contains(c.unlisted, planner.ProviderID(r)) })
	err := errors.Join(
		each(c.strays(), func(machine cloud.Machine) error { return g.adopt(ctx, c, machine) }),
		each(unlisted, func(request *v1alpha1.NodeRequest) error { return g.writeOff(ctx, c.group, request) }),
	)
	if err != nil || g.paused(c.group) {
		return err
	}
	return errors.Join(
		each(c.unclaimed(), func(machine cloud.Machine) error { return g.reunite(ctx, c, machine) }),
		g.giveUp(ctx, c.group, broken, errors.New("the cloud failed to start the machine")),
	)
}

// reunite gives a machine to the request that it names, if the reply to its launch was lost.
// Otherwise its node would stand idle for as long as the cloud failed that call.
func (g *groups) reunite(ctx context.Context, c *census, machine cloud.Machine) (err error) {
	for i := range c.requests {
		if request := &c.requests[i]; machine.Request != "" && c.mayBeFor(machine, request) && meta.IsStatusConditionFalse(request.Status.Conditions, conditionLaunched) {
			_, err = g.bind(ctx, request, machine)
		}
	}
	return err
}

// adopt names the request after the machine, so that adopting twice makes one request.
func (g *groups) adopt(ctx context.Context, c *census, machine cloud.Machine) error {
	const longestPrefix = 52
	offered, isOffered := offering.Find(c.Offerings, machine.Key)
	if !isOffered && c.Name != "" && len(c.Offerings) > 0 {
		// A cloud group offers one shape, whatever mix it holds.
		offered.PricePerHour = c.Offerings[0].PricePerHour
	}
	request := requestFor(plan.Launch{
		Group: c.group.Name, Machine: machine.Machine, Zone: machine.Zone, CapacityType: machine.CapacityType,
		PricePerHour: offered.PricePerHour, Allocatable: offered.Allocatable,
	})
	digest := sha256.Sum256([]byte(machine.ProviderID))
	prefix := strings.TrimRight(c.group.Name[:min(len(c.group.Name), longestPrefix)], ".-")
	request.ObjectMeta = metav1.ObjectMeta{Name: fmt.Sprintf("%s-%x", prefix, digest[:5]), Labels: request.Labels, Finalizers: request.Finalizers}
	request.Spec.AdoptedProviderID = machine.ProviderID
	if err := g.client.Create(ctx, request); err != nil {
		return client.IgnoreAlreadyExists(err)
	}
	g.event(c.group, corev1.EventTypeNormal, "Adopted", "Adopt "+request.Name, fmt.Sprintf("machine %s had no NodeRequest, and now has %s", machine.ProviderID, request.Name))
	return nil
}

// writeOff removes the Node and the request of a machine that is gone. It calls no cloud, and it waits for
// the node to stop being Ready, so a wrong listing can do no harm.
func (g *groups) writeOff(ctx context.Context, group *v1alpha1.NodeGroup, request *v1alpha1.NodeRequest) error {
	node, err := g.nodeOf(ctx, request)
	if err != nil || (node != nil && (planner.IsReady(node) || g.paused(group))) {
		return err
	}
	// A machine that vanished while it booted is a failed launch. Forgotten, it would be launched again without end.
	if node == nil && request.Status.Phase == v1alpha1.PhaseLaunched && request.Spec.AdoptedProviderID == "" && request.DeletionTimestamp == nil && !g.paused(group) {
		if request.Status.Failure != nil {
			return nil
		}
		return g.giveUp(ctx, group, []*v1alpha1.NodeRequest{request}, errors.New("the machine was gone before it registered a node"))
	}
	if err := g.deleteNodes(ctx, request); err != nil {
		return err
	}
	g.event(group, corev1.EventTypeWarning, "MachineLost", "Forget "+request.Name, fmt.Sprintf("machine %s is no longer in the group", request.Status.ProviderID))
	return g.forget(ctx, request)
}
