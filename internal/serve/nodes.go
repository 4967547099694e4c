package serve

import (
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"

	"github.com/podtide/podtide/controllers/nodes"
)

func nodesComponent(config *rest.Config, base ctrl.Options, options Options, shared *process) (ctrl.Manager, healthz.Checker, error) {
	base.Cache, base.NewCache = nodes.CacheOptions(), shared.pods.NewCache
	manager, err := ctrl.NewManager(config, base)
	if err != nil {
		return nil, nil, err
	}
	return manager, nil, nodes.Add(manager, nodes.Options{
		Namespace: options.Namespace, ClusterName: options.ClusterName, DryRun: options.DryRun, NoWarmUp: options.NoWarmUp, AutoscalerStatus: options.AutoscalerStatus,
		PodDeletionCost: options.PodDeletionCost, ProvisioningRequests: options.ProvisioningRequests, Scalable: options.Scalable, HoursNow: shared.hoursNow,
	})
}
