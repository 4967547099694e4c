package serve

import (
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"

	"github.com/podtide/podtide/internal/autoscaling/placement/extender"
)

// Placement is the component that runs beside each replica of the packing scheduler, so it has no leader.
const Placement = "placement"

func placementComponent(config *rest.Config, base ctrl.Options, options Options, _ *process) (ctrl.Manager, healthz.Checker, error) {
	base.Cache = extender.CacheOptions(options.Namespace)
	manager, err := ctrl.NewManager(config, base)
	if err != nil {
		return nil, nil, err
	}
	check, err := extender.Add(manager, options.PlacementAddress)
	return manager, check, err
}
