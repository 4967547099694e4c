// Package nodes turns pending pods into machines and takes away the nodes that nobody needs.
// Five controllers share the work: one carries out the planner's plan, one evicts the pods that it moves, one follows each
// NodeRequest, one compares each NodeGroup with its cloud, and one listens for interruptions. A machine ends only through its NodeRequest.
package nodes

import (
	"context"
	"errors"
	"sync"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/cloud/aws"
	"github.com/podtide/podtide/internal/autoscaling/cloud/azure"
	"github.com/podtide/podtide/internal/autoscaling/cloud/simulated"
	"github.com/podtide/podtide/internal/autoscaling/drain"
)

// +kubebuilder:rbac:groups=podtide.io,resources=nodegroups,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=podtide.io,resources=noderequests,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=podtide.io,resources=nodegroups/status;noderequests/status,verbs=patch
// +kubebuilder:rbac:groups=podtide.io,resources=clusterlimits;schedules,verbs=list;watch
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
	// Namespace is Podtide's own.
	Namespace string
	// Scalable and HoursNow are as for working hours, whose workloads are warmed up. Both are optional.
	Scalable []string
	HoursNow func() time.Time
	// ClusterName is what the tags of machines outside any cloud group name. No other cluster in the account may have it.
	ClusterName string
	// DryRun pauses every group.
	DryRun bool
	// AutoscalerStatus keeps the cluster-autoscaler-status ConfigMap written.
	AutoscalerStatus bool
}

// Add adds the node controllers to a manager.
func Add(manager ctrl.Manager, options Options) error {
	if err := prepareCache(manager.GetCache()); err != nil {
		return err
	}
	cached, err := holdingPods(manager)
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
	e := &edges{
		options: options,
		surveys: newSurveys(),
		recheck: make(chan event.GenericEvent, 64),
		client:  cached,
		live:    manager.GetAPIReader(),
		events:  manager.GetEventRecorder(v1alpha1.FieldManager),
		providers: cloud.Providers{
			Simulated: simulator, AWSAutoScalingGroup: amazon.AutoScalingGroups(), AWSFleet: amazon.Fleet(),
			AzureScaleSet: microsoft.ScaleSets(), AzureAgentPool: microsoft.AgentPools(),
		},
		now: time.Now,
	}
	e.drainer = &drain.Drainer{
		Client: e.client, Live: e.live, Evicted: e.recordEviction,
		// A budget's refusal may carry Retry-After, which the client would otherwise sit out while pods wait for machines.
		Evict: func(ctx context.Context, eviction *policyv1.Eviction) error {
			return core.RESTClient().Post().Namespace(eviction.Namespace).Resource("pods").Name(eviction.Name).
				SubResource("eviction").MaxRetries(0).Body(eviction).Do(ctx).Error()
		},
	}
	return errors.Join(addPlanning(manager, e), addRequests(manager, e), addGroups(manager, e), addNotices(manager, e))
}

// edges are the controllers' ways to the outside.
type edges struct {
	client    client.Client
	live      client.Reader
	events    events.EventRecorder
	providers cloud.Providers
	drainer   *drain.Drainer
	now       func() time.Time
	options   Options
	surveys   *surveys
	// recheck brings a group's next census forward.
	recheck chan event.GenericEvent
	// loweredAt holds when each group's count was last lowered.
	loweredAt sync.Map
}

// edit changes a copy of the object and stores that, unless nothing changed or someone else has written since it was read.
func edit[T client.Object](ctx context.Context, c client.Client, object T, change func(T)) (T, error) {
	changed, _ := object.DeepCopyObject().(T)
	change(changed)
	if equality.Semantic.DeepEqual(object, changed) {
		return object, nil
	}
	return changed, c.Patch(ctx, changed, client.MergeFromWithOptions(object, client.MergeFromWithOptimisticLock{}))
}

// outrun turns the loss of a race into a prompt retry: the next read will show what won.
func outrun(result ctrl.Result, err error) (ctrl.Result, error) {
	if err == nil {
		return result, nil
	}
	if ignoreOutrun(err) == nil {
		return ctrl.Result{RequeueAfter: 200 * time.Millisecond}, nil
	}
	return ctrl.Result{}, err
}

var errStaleCache = errors.New("the cache is behind the API server")

func ignoreOutrun(err error) error {
	if errors.Is(err, errStaleCache) || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
