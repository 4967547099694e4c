package serve

import (
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/leaderelection"

	"github.com/podtide/podtide/internal/kube/lease"
)

// withFence stops a component's leader election, controllers and API writes once its Lease may have expired.
func withFence(build component, fence *lease.Fence) component {
	return func(config *rest.Config, base ctrl.Options, options Options, shared *process) (ctrl.Manager, healthz.Checker, error) {
		guarded := rest.CopyConfig(config)
		guarded.Wrap(fence.Wrap)
		base.BaseContext, base.LeaderElectionResourceLockInterface = fence.Context, fence
		manager, check, err := build(guarded, base, options, shared)
		if err != nil {
			return nil, nil, err
		}
		// The lock records its Events through the manager, so it is made second.
		fence.Interface, err = leaderelection.NewResourceLock(rest.CopyConfig(config), manager, leaderelection.Options{
			LeaderElection: base.LeaderElection, LeaderElectionID: base.LeaderElectionID,
			LeaderElectionNamespace: base.LeaderElectionNamespace, RenewDeadline: *base.RenewDeadline,
		})
		return manager, check, err
	}
}
