// Package nodes is the node autoscaler: it launches machines for pending pods and removes the nodes that are not needed.
// It wires together these controllers, each in its own package under internal:
//
//   - provisioner plans for the whole cluster and creates NodeRequests.
//   - disruption stores and carries out Disruptions. No other controller evicts pods.
//   - lifecycle launches, registers and terminates each NodeRequest's machine.
//   - nodegroup compares each NodeGroup with its cloud, and adopts or garbage-collects machines.
//   - interruption handles spot interruptions and rebalance recommendations.
//   - provisioningrequest, if it is turned on, serves ProvisioningRequests as part of each plan.
//   - deletioncost, if it is turned on, tells ReplicaSets which pods to delete first.
//
// A machine is only ever terminated through its NodeRequest.
package nodes

import (
	"context"
	"errors"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/deletioncost"
	"github.com/podtide/podtide/controllers/nodes/internal/disruption"
	"github.com/podtide/podtide/controllers/nodes/internal/interruption"
	"github.com/podtide/podtide/controllers/nodes/internal/inventory"
	"github.com/podtide/podtide/controllers/nodes/internal/lifecycle"
	"github.com/podtide/podtide/controllers/nodes/internal/nodegroup"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/controllers/nodes/internal/provisioner"
	"github.com/podtide/podtide/controllers/nodes/internal/provisioningrequest"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/cloud/aws"
	"github.com/podtide/podtide/internal/autoscaling/cloud/azure"
	"github.com/podtide/podtide/internal/autoscaling/cloud/simulated"
	"github.com/podtide/podtide/internal/autoscaling/drain"
	kubeevent "github.com/podtide/podtide/internal/kube/event"
)

// +kubebuilder:rbac:groups=podtide.io,resources=nodegroups,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=podtide.io,resources=noderequests,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=podtide.io,resources=nodegroups/status;noderequests/status,verbs=patch
// +kubebuilder:rbac:groups=podtide.io,resources=clusterlimits;schedules;namespaceschedules,verbs=list;watch
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=nodegroups.podtide.io;noderequests.podtide.io,verbs=get
// +kubebuilder:rbac:groups="",resources=nodes,verbs=list;watch;patch;delete
// +kubebuilder:rbac:groups="",resources=pods;namespaces;persistentvolumeclaims;persistentvolumes,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=pods/eviction,verbs=create
// +kubebuilder:rbac:groups=apps,resources=daemonsets;replicasets;statefulsets,verbs=list;watch
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=list;watch;patch
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=list;watch
// +kubebuilder:rbac:groups=storage.k8s.io,resources=storageclasses;csinodes;csidrivers,verbs=list;watch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Leader election.
// +kubebuilder:rbac:namespace=podtide-system,groups=coordination.k8s.io,resources=leases,verbs=create
// +kubebuilder:rbac:namespace=podtide-system,groups=coordination.k8s.io,resources=leases,resourceNames=podtide-nodes,verbs=get;update
// +kubebuilder:rbac:namespace=podtide-system,groups="",resources=events,verbs=create;patch

// Options are the node controllers' settings.
type Options struct {
	// Namespace is the namespace that Podtide runs in.
	Namespace string
	// Scalable and HoursNow are the working-hours controller's extra CRDs and clock, which warm-up needs too. Both are optional.
	Scalable []string
	HoursNow func() time.Time
	// ClusterName tags the machines that are in no cloud group. It must be unique in the cloud account.
	ClusterName string
	// DryRun pauses every group.
	DryRun bool
	// NoWarmUp is for a cluster without the working-hours controller, in which no Schedule wakes anything.
	NoWarmUp bool
	// AutoscalerStatus turns on writing the cluster-autoscaler-status ConfigMap.
	AutoscalerStatus bool
	// PodDeletionCost turns on annotating pods with controller.kubernetes.io/pod-deletion-cost.
	PodDeletionCost bool
	// ProvisioningRequests turns on serving the ProvisioningRequests that Kueue creates.
	ProvisioningRequests bool
}

// Add adds the node controllers to a manager.
func Add(manager ctrl.Manager, options Options) error {
	if err := prepareCache(manager.GetCache(), options); err != nil {
		return err
	}
	onDemand := objects.NewOnDemand(manager)
	watchesDevices, err := watchDevices(manager, onDemand)
	if err != nil {
		return err
	}
	cached, err := clientWithPodCache(manager, onDemand)
	if err != nil {
		return err
	}
	simulator, err := simulated.New(manager, options.Namespace)
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfigAndClient(manager.GetConfig(), manager.GetHTTPClient())
	if err != nil {
		return err
	}
	amazon, microsoft := aws.New(options.ClusterName), azure.New(azure.Options{})
	c := newControllers(options, dependencies{
		client:   cached,
		live:     manager.GetAPIReader(),
		recorder: objects.Recorder{Events: kubeevent.Distinct(manager.GetEventRecorder(v1alpha1.FieldManager))},
		evict:    disruption.EvictOnce(core.RESTClient()),
		providers: cloud.Providers{
			Simulated: simulator, AWSAutoScalingGroup: amazon.AutoScalingGroups(), AWSFleet: amazon.Fleet(),
			AzureScaleSet: microsoft.ScaleSets(), AzureAgentPool: microsoft.AgentPools(),
		},
		inventory: inventory.NewCache(),
		now:       time.Now,
	})
	c.lifecycle.WatchesSlices = watchesDevices
	if options.ProvisioningRequests {
		c.provisioner.Requests = provisioningrequest.New(cached, manager.GetAPIReader(), options.Namespace, options.DryRun)
	}
	if options.PodDeletionCost && !options.DryRun {
		err = (&deletioncost.Controller{Client: cached}).SetupWithManager(manager)
	}
	return errors.Join(
		err,
		c.disruption.SetupWithManager(manager),
		c.provisioner.SetupWithManager(manager, onDemand.Changes()),
		c.lifecycle.SetupWithManager(manager),
		c.nodeGroup.SetupWithManager(manager),
		c.interruption.SetupWithManager(manager),
	)
}

// dependencies are what the controllers are built from. Tests pass fakes.
type dependencies struct {
	// client reads from the informer cache, and live from the API server.
	client    client.Client
	live      client.Reader
	recorder  objects.Recorder
	evict     func(context.Context, *policyv1.Eviction) error
	providers cloud.Providers
	inventory *inventory.Cache
	now       func() time.Time
}

type controllers struct {
	provisioner  *provisioner.Controller
	disruption   *disruption.Controller
	lifecycle    *lifecycle.Controller
	nodeGroup    *nodegroup.Controller
	interruption *interruption.Controller
}

func newControllers(options Options, d dependencies) controllers {
	drainer := &drain.Drainer{Client: d.client, Live: d.live, Evict: d.evict, Evicted: disruption.RecordEvictions(d.recorder)}
	disrupter := disruption.New(d.client, d.recorder, drainer, d.now)
	warmUp := &provisioner.WarmUp{Client: d.client, Live: d.live, Namespace: options.Namespace, Scalable: options.Scalable, Now: options.HoursNow, Off: options.NoWarmUp}
	return controllers{
		provisioner: &provisioner.Controller{
			Client: d.client, Live: d.live, Recorder: d.recorder, Inventory: d.inventory, Disruption: disrupter, WarmUp: warmUp,
			Reservations: &provisioner.Reservations{Client: d.client, Live: d.live, Namespace: options.Namespace},
			Now:          d.now, DryRun: options.DryRun, AutoscalerStatus: options.AutoscalerStatus,
		},
		disruption: disrupter,
		lifecycle: &lifecycle.Controller{
			Client: d.client, Live: d.live, Recorder: d.recorder, Providers: d.providers, Inventory: d.inventory, Disruption: disrupter,
			Now: d.now, DryRun: options.DryRun,
		},
		nodeGroup: &nodegroup.Controller{
			Client: d.client, Live: d.live, Recorder: d.recorder, Providers: d.providers, Inventory: d.inventory,
			Now: d.now, DryRun: options.DryRun,
		},
		interruption: &interruption.Controller{
			Client: d.client, Live: d.live, Recorder: d.recorder, Providers: d.providers, Inventory: d.inventory,
			Now: d.now, DryRun: options.DryRun,
		},
	}
}
