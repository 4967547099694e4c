package azure

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"
	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/offering"
)

// AgentPools scales AKS node pools through the AKS API.
type AgentPools struct{ *Cloud }

// AgentPools returns the provider of azureAgentPool groups.
func (c *Cloud) AgentPools() AgentPools { return AgentPools{c} }

type agentPool struct {
	*subscription
	*operations
	resourceGroup, cluster, name string
}

func (p AgentPools) find(group *v1alpha1.NodeGroup) (*agentPool, error) {
	named := group.Spec.Provider.AzureAgentPool
	s, resourceGroup, err := p.open(named.Azure)
	if err != nil {
		return nil, err
	}
	return &agentPool{s, p.operationsOn(s.id, resourceGroup, named.Cluster, named.Name), resourceGroup, named.Cluster, named.Name}, nil
}

func (a *agentPool) read(ctx context.Context) (*armcontainerservice.ManagedClusterAgentPoolProfileProperties, error) {
	reply, err := a.pools.Get(ctx, a.resourceGroup, a.cluster, a.name, nil)
	switch pool := reply.Properties; {
	case err != nil:
		return nil, explain(readPool, err)
	case pool == nil || pool.Count == nil || value(pool.Type) == armcontainerservice.AgentPoolTypeVirtualMachines:
		return nil, fmt.Errorf("pool %s is not backed by a scale set, which is all that Podtide can scale", a.name)
	}
	return reply.Properties, nil
}

func (a *agentPool) eachMachine(ctx context.Context, read func(machine *armcontainerservice.Machine, providerID string)) error {
	return each(ctx, readMachines, a.machines.NewListPager(a.resourceGroup, a.cluster, a.name, nil), func(page armcontainerservice.MachinesClientListResponse) {
		for _, machine := range page.Value {
			if id := value(machine.Properties).ResourceID; id != nil {
				read(machine, providerID(id))
			}
		}
	})
}

// joinPool adds what AKS puts on each node of a pool.
func (m *model) joinPool(name string) {
	const priority = "kubernetes.azure.com/scalesetpriority"
	m.Labels["agentpool"], m.Labels["kubernetes.azure.com/agentpool"] = name, name
	if m.spot {
		m.Labels[priority] = "spot"
		if !slices.ContainsFunc(m.Taints, func(t corev1.Taint) bool { return t.Key == priority }) {
			m.Taints = append(m.Taints, corev1.Taint{Key: priority, Value: "spot", Effect: corev1.TaintEffectNoSchedule})
		}
	}
}

func (a *agentPool) model(location string, pool *armcontainerservice.ManagedClusterAgentPoolProfileProperties) *model {
	m := &model{
		location: location, size: value(pool.VMSize), zones: pool.AvailabilityZones, Template: templateOf(pool.Tags),
		spot: value(pool.ScaleSetPriority) == armcontainerservice.ScaleSetPrioritySpot, pods: value(pool.MaxPods), diskGiB: value(pool.OSDiskSizeGB),
	}
	maps.Copy(m.Labels, plain(pool.NodeLabels))
	if pool.Mode != nil {
		m.Labels["kubernetes.azure.com/mode"] = strings.ToLower(string(*pool.Mode))
	}
	if value(pool.OSType) == armcontainerservice.OSTypeWindows {
		m.Labels[corev1.LabelOSStable] = "windows"
	}
	for _, text := range pool.NodeTaints {
		if taint, valid := cloud.ParseTaint(value(text)); valid {
			m.Taints = append(m.Taints, taint)
		}
	}
	m.joinPool(a.name)
	return m
}

// Survey implements cloud.Provider.
func (p AgentPools) Survey(ctx context.Context, group *v1alpha1.NodeGroup) (*cloud.Survey, error) {
	a, err := p.find(group)
	if err != nil {
		return nil, err
	}
	survey := &cloud.Survey{Name: a.name, Count: a.count(ctx)}
	pool, err := a.read(ctx)
	if err != nil {
		return nil, err
	}
	cluster, err := a.clusters.Get(ctx, a.resourceGroup, a.cluster, nil)
	if err != nil {
		return nil, explain(readCluster, err)
	}
	m := a.model(value(cluster.Location), pool)
	if err := a.offer(ctx, group, m, survey); err != nil {
		return nil, err
	}
	m.leaveZoneToAzure(survey)
	if err := a.eachMachine(ctx, func(machine *armcontainerservice.Machine, id string) {
		survey.Machines = append(survey.Machines, cloud.Machine{Key: m.key(machine.Zones), ProviderID: id})
	}); err != nil {
		return nil, err
	}
	// Read again, since an upgrade that began meanwhile may already have added machines to the listing.
	after, err := a.read(ctx)
	if err != nil {
		return nil, err
	}
	count, state := survey.Count, value(after.ProvisioningState)
	if strings.HasPrefix(state, "Upgrading") || (state == "Updating" && !count.Busy) {
		survey.Upgrading = "the pool's state is " + state
	} else if strings.HasPrefix(value(value(cluster.Properties).ProvisioningState), "Upgrading") {
		survey.Upgrading = "AKS is upgrading the cluster"
	}
	count.Desired, count.Version = int(*pool.Count), value(pool.ETag)
	count.Busy = count.Busy || isBusy(pool.ProvisioningState) || isBusy(after.ProvisioningState) || survey.Upgrading != ""
	if value(pool.Mode) == armcontainerservice.AgentPoolModeSystem {
		survey.MinSize = 1
	}
	if value(pool.EnableAutoScaling) {
		survey.Rival = "AKS's own autoscaler"
	}
	return survey, nil
}

// Launch implements cloud.Provider.
func (AgentPools) Launch(context.Context, *v1alpha1.NodeGroup, *v1alpha1.NodeRequest) (cloud.Machine, error) {
	return cloud.Machine{}, cloud.ErrByCount
}

// Grow implements cloud.Grower. The pool is written back whole, as just read and only if still the same.
func (p AgentPools) Grow(ctx context.Context, group *v1alpha1.NodeGroup, seen cloud.Count, by int, _ string) error {
	a, err := p.find(group)
	if err != nil {
		return err
	}
	pool, err := a.read(ctx)
	switch {
	case err != nil:
		return err
	case value(pool.EnableAutoScaling):
		return fmt.Errorf("%w: AKS's own autoscaler has pool %s; run az aks nodepool update --disable-cluster-autoscaler", cloud.ErrRefused, a.name)
	case int(*pool.Count) != seen.Desired || value(pool.ETag) != seen.Version || isBusy(pool.ProvisioningState):
		return cloud.ErrChanged
	}
	pool.Count = new(int32(seen.Desired + by))
	return a.grow(writePool, func() (step, error) {
		return follow(a.pools.BeginCreateOrUpdate(onlyOnce(ctx), a.resourceGroup, a.cluster, a.name, armcontainerservice.AgentPool{Properties: pool},
			&armcontainerservice.AgentPoolsClientBeginCreateOrUpdateOptions{IfMatch: pool.ETag}))
	})
}

// Terminate implements cloud.Provider.
func (p AgentPools) Terminate(ctx context.Context, group *v1alpha1.NodeGroup, id string) (bool, error) {
	return p.TerminateBatch(ctx, group, id, noOthers)
}

// TerminateBatch implements cloud.BatchTerminator.
func (p AgentPools) TerminateBatch(ctx context.Context, group *v1alpha1.NodeGroup, id string, drained cloud.Drained) (bool, error) {
	a, err := p.find(group)
	if err != nil {
		return false, err
	}
	// AKS names a pool's scale set after it: aks-<pool>-<number>-vmss, or aks<pool> on Windows.
	id, name := offering.MachineID(id), strings.ToLower(a.name)
	if !strings.Contains(id, "/virtualmachinescalesets/aks-"+name+"-") && !strings.Contains(id, "/virtualmachinescalesets/aks"+name+"/") {
		return false, fmt.Errorf("%s is %w", id, cloud.ErrNotOurs)
	}
	list := func() (members, error) {
		pool, err := a.read(ctx)
		if err != nil {
			return members{}, err
		}
		current := members{byID: map[string]member{}, busy: isBusy(pool.ProvisioningState)}
		return current, a.eachMachine(ctx, func(machine *armcontainerservice.Machine, id string) {
			current.byID[id] = member{handle: value(machine.Name)}
		})
	}
	return a.terminate(ctx, id, drained, deleteMachines, list, func(handles []*string) (step, error) {
		return follow(a.pools.BeginDeleteMachines(onlyOnce(ctx), a.resourceGroup, a.cluster, a.name, armcontainerservice.AgentPoolDeleteMachinesParameter{MachineNames: handles}, nil))
	})
}
