package nodes

import (
	"context"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/uuid"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/inventory"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	"github.com/podtide/podtide/internal/autoscaling/snapshot"
	"github.com/podtide/podtide/internal/kube/scheme"
)

// env calls the controllers' Reconcile methods directly, with a real provider, a fake API server and a cache that can lag.
type env struct {
	*testing.T
	cloudtest.Fixture
	client.Client
	options Options
	now     time.Time
	// booting keeps machines from registering.
	booting bool
	// allocatable is what new nodes report.
	allocatable corev1.ResourceList
	// crashing makes the process crash twice for each kind of write: first just before it, then just after it.
	crashing bool
	// lags, if set, says whether the cache fails to catch up on a kind before a reconcile.
	lags func(kind client.Object) bool
	// expectedErrors are parts of the errors that a reconcile may return. Any other fails the test.
	expectedErrors []string
	cache          *laggingCache

	mutex       sync.Mutex
	crashes     map[string]int
	crashed     bool
	deps        dependencies
	controllers controllers
	drains      workqueue.TypedRateLimitingInterface[ctrl.Request]
	hasNode     map[string]bool
	everRan     map[string]bool
}

func init() { ctrl.SetLogger(logr.Discard()) }

type indexer struct{ *fake.ClientBuilder }

func (i indexer) IndexField(_ context.Context, kind client.Object, field string, value client.IndexerFunc) error {
	i.WithIndex(kind, field, value)
	return nil
}

func newEnv(t *testing.T, fixture cloudtest.Fixture) *env {
	e := &env{T: t, Fixture: fixture, now: time.Now().Add(-time.Minute), crashes: map[string]int{}, hasNode: map[string]bool{}, everRan: map[string]bool{}}
	// The default tracker keeps managed fields, which no controller reads, and builds a REST mapper for every write.
	kinds := scheme.New()
	tracker := clienttesting.NewObjectTracker(kinds, serializer.NewCodecFactory(kinds).UniversalDecoder())
	builder := fake.NewClientBuilder().WithScheme(kinds).WithObjectTracker(tracker).WithStatusSubresource(&v1alpha1.NodeGroup{}, &v1alpha1.NodeRequest{})
	e.must(objects.AddIndexes(t.Context(), indexer{builder}))
	e.Client = builder.WithInterceptorFuncs(interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, object client.Object, _ ...client.CreateOption) error {
			object.SetUID(uuid.NewUUID())
			object.SetCreationTimestamp(metav1.NewTime(e.now))
			return c.Create(ctx, object)
		},
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
			if strings.HasSuffix(key.Name, ".podtide.io") {
				return nil // The CRDs are there.
			}
			return c.Get(ctx, key, object)
		},
	}).Build()
	e.must(e.Create(t.Context(), fixture.Group))
	e.cache, e.expectedErrors = newLaggingCache(e.Client), []string{errCrashed.Error()}
	e.must(objects.AddIndexes(t.Context(), e.cache))
	e.catchUp()
	return e
}

func (e *env) must(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

func (e *env) same(what string, want, got any) {
	e.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		e.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// restart replaces the controllers with new ones, which remember nothing.
func (e *env) restart() {
	crashingClient := interceptor.NewClient(e.Client.(client.WithWatch), interceptor.Funcs{
		Get: func(ctx context.Context, _ client.WithWatch, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
			return e.cache.Get(ctx, key, o)
		},
		List: func(ctx context.Context, _ client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			return e.cache.List(ctx, list, options...)
		},
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.CreateOption) error {
			return e.write(describe("create", o), func() error { return c.Create(ctx, o) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.DeleteOption) error {
			return e.write(describe("delete", o), func() error { return c.Delete(ctx, o, options...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, _ ...client.PatchOption) error {
			return e.write(describe("patch", o), func() error { return c.Patch(ctx, o, patch) })
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, _ string, o client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
			return e.write(describe("status", o), func() error { return c.Status().Patch(ctx, o, patch) })
		},
	})
	p := e.Provider()
	if e.crashing {
		p = crashingProvider{p, e}
	}
	e.crashed, e.deps = false, dependencies{
		client: crashingClient, live: e.Client, recorder: objects.Recorder{Events: &events.FakeRecorder{}}, now: func() time.Time { return e.now }, inventory: inventory.NewCache(),
		providers: cloud.Providers{AWSAutoScalingGroup: p, AWSFleet: p, AzureScaleSet: p, AzureAgentPool: p},
		evict: func(ctx context.Context, eviction *policyv1.Eviction) error {
			return crashingClient.Delete(ctx, &corev1.Pod{ObjectMeta: eviction.ObjectMeta})
		},
	}
	e.controllers, e.drains = newControllers(e.options, e.deps), newQueue(e.T)
	e.must(e.controllers.disruption.Start(e.Context(), e.drains))
}

func (e *env) catchUp() {
	for _, kind := range cachedKinds(Options{}) {
		if e.lags == nil || !e.lags(kind) {
			e.must(e.cache.catchUp(e.Context(), kind))
		}
	}
}

// freeze keeps the cache's view of one kind as it is now.
func (e *env) freeze(frozen client.Object) {
	e.catchUp()
	e.lags = func(kind client.Object) bool { return kindOf(kind) == kindOf(frozen) }
}

// lagAtRandom has each kind fall behind by a few reconciles at a time.
func (e *env) lagAtRandom(seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	e.lags = func(client.Object) bool { return random.IntN(3) > 0 }
}

func (e *env) expectError(part string) { e.expectedErrors = append(e.expectedErrors, part) }

func (e *env) reconcile(r reconcile.Reconciler, name string) {
	e.Helper()
	e.catchUp()
	_, err := r.Reconcile(e.Context(), ctrl.Request{NamespacedName: client.ObjectKey{Name: name}})
	if err != nil && !slices.ContainsFunc(e.expectedErrors, func(part string) bool { return strings.Contains(err.Error(), part) }) {
		e.Errorf("%T failed on %s: %v", r, name, err)
	}
}

// reconcileAll advances the clock a second, reconciles the group and each request once, and registers new machines.
func (e *env) reconcileAll() {
	e.now = e.now.Add(time.Second)
	e.reconcile(e.controllers.nodeGroup, e.Group.Name)
	for _, request := range e.requests() {
		e.reconcile(e.controllers.lifecycle, request.Name)
	}
	e.runDrains(e.controllers, e.drains)
	e.registerNewMachines()
}

// planAndApply runs a new provisioner once, and then one step of each drain that it planned.
func (e *env) planAndApply() {
	c, queue := newControllers(e.options, e.deps), newQueue(e.T)
	e.must(c.disruption.Start(e.Context(), queue))
	e.reconcile(c.provisioner, "")
	e.runDrains(c, queue)
}

func (e *env) runDrains(c controllers, queue workqueue.TypedInterface[ctrl.Request]) {
	for queue.Len() > 0 {
		node, _ := queue.Get()
		e.reconcile(c.disruption, node.Name)
		queue.Done(node)
	}
}

func (e *env) restartAndReconcile() {
	e.restart()
	e.reconcileAll()
}

// registerNewMachines gives each new machine a Node, once. An Azure provider ID gets another letter case than the cloud
// reports.
func (e *env) registerNewMachines() {
	for _, id := range e.Running() {
		if e.everRan[id] = true; !e.booting && !e.hasNode[id] {
			e.hasNode[id] = true
			e.register("node-"+path.Base(id), id)
		}
	}
}

func (e *env) register(name, id string) {
	e.must(e.Create(e.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: strings.Replace(id, "mc_test", "MC_TEST", 1)},
		Status: corev1.NodeStatus{Allocatable: e.allocatable},
	}))
}

func (e *env) setUnreachable(node *corev1.Node) {
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: metav1.NewTime(e.now)}}
	e.must(e.Status().Update(e.Context(), node))
}

func (e *env) requests() []v1alpha1.NodeRequest {
	var list v1alpha1.NodeRequestList
	e.must(e.List(e.Context(), &list))
	return list.Items
}

func (e *env) nodes() []corev1.Node {
	var list corev1.NodeList
	e.must(e.List(e.Context(), &list))
	return list.Items
}

// waitForPhases restarts and reconciles until the requests are in these phases.
func (e *env) waitForPhases(want ...v1alpha1.Phase) {
	e.Helper()
	for range 60 {
		e.restartAndReconcile()
		if slices.EqualFunc(e.requests(), want, func(r v1alpha1.NodeRequest, phase v1alpha1.Phase) bool { return r.Status.Phase == phase }) {
			return
		}
	}
	e.Fatalf("want the phases %v; the group is %+v and its requests %+v", want, e.group().Status.Conditions, e.requests())
}

func (e *env) waitForReady(count int) {
	e.Helper()
	e.waitForPhases(slices.Repeat([]v1alpha1.Phase{v1alpha1.PhaseReady}, count)...)
}

func (e *env) createRequest() *v1alpha1.NodeRequest {
	listed, err := e.Provider().Inventory(e.Context(), e.Group)
	e.must(err)
	request := cloudtest.Request(e.Group, listed.Offerings[0].Key)
	e.must(e.Create(e.Context(), request))
	return request
}

func (e *env) addManually(count int) (ids []string) {
	for range count {
		ids = append(ids, e.AddManually())
	}
	e.registerNewMachines()
	return ids
}

func (e *env) group() *v1alpha1.NodeGroup {
	group := &v1alpha1.NodeGroup{}
	e.must(e.Get(e.Context(), client.ObjectKeyFromObject(e.Group), group))
	return group
}

func (e *env) condition(conditionType string) metav1.Condition {
	if found := meta.FindStatusCondition(e.group().Status.Conditions, conditionType); found != nil {
		return *found
	}
	return metav1.Condition{}
}

// plan plans as `podtide plan` does for files: without calling a cloud, and as if every delay had passed.
func (e *env) plan() plan.Plan {
	cluster, err := snapshot.Read(e.Context(), e.Client, snapshot.StoredOfferings)
	e.must(err)
	cluster.FromFiles = true
	return planner.Decide(cluster, e.now)
}

func launched(plan plan.Plan) (keys []offering.Key) {
	for _, launch := range plan.Launch {
		keys = append(keys, offering.Key{Machine: launch.Machine, Zone: launch.Zone, CapacityType: launch.CapacityType})
	}
	return keys
}

func inEveryCloud(t *testing.T, scenario func(*env)) {
	t.Parallel()
	for name, fixture := range cloudtest.Kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(newEnv(t, fixture(t)))
		})
	}
}
