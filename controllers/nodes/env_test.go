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
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
	"github.com/podtide/podtide/internal/autoscaling/drain"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	"github.com/podtide/podtide/internal/autoscaling/snapshot"
	"github.com/podtide/podtide/internal/kube/scheme"
)

// world runs the controllers by hand, on a real provider, a fake API server and a cache of that, and starts them afresh for each round.
type world struct {
	*testing.T
	cloudtest.Fixture
	client.Client
	options Options
	now     time.Time
	// booting keeps machines from registering.
	booting bool
	// allocatable is what new nodes report.
	allocatable corev1.ResourceList
	// crashing kills the process just before each kind of write, and the next time just after it.
	crashing bool
	// lags, if set, says whether the cache fails to catch up on a kind before a reconcile.
	lags func(kind client.Object) bool
	// expectedErrors are parts of the errors that a reconcile may return. Any other fails the test.
	expectedErrors []string
	cache          *laggingCache

	mutex   sync.Mutex
	crashes map[string]int
	dead    bool
	process *edges
	hasNode map[string]bool
	everRan map[string]bool
}

func init() { ctrl.SetLogger(logr.Discard()) }

type indexer struct{ *fake.ClientBuilder }

func (i indexer) IndexField(_ context.Context, kind client.Object, field string, value client.IndexerFunc) error {
	i.WithIndex(kind, field, value)
	return nil
}

func newWorld(t *testing.T, fixture cloudtest.Fixture) *world {
	w := &world{T: t, Fixture: fixture, now: time.Now().Add(-time.Minute), crashes: map[string]int{}, hasNode: map[string]bool{}, everRan: map[string]bool{}}
	builder := fake.NewClientBuilder().WithScheme(scheme.Scheme).WithStatusSubresource(&v1alpha1.NodeGroup{}, &v1alpha1.NodeRequest{})
	w.must(addIndexes(t.Context(), indexer{builder}))
	w.Client = builder.WithInterceptorFuncs(interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, object client.Object, _ ...client.CreateOption) error {
			object.SetUID(uuid.NewUUID())
			object.SetCreationTimestamp(metav1.NewTime(w.now))
			return c.Create(ctx, object)
		},
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
			if strings.HasSuffix(key.Name, ".podtide.io") {
				return nil // The CRDs are there.
			}
			return c.Get(ctx, key, object)
		},
	}).Build()
	w.must(w.Create(t.Context(), fixture.Group))
	w.cache, w.expectedErrors = newLaggingCache(w.Client), []string{errCrashed.Error()}
	w.must(addIndexes(t.Context(), w.cache))
	w.catchUp()
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) same(what string, want, got any) {
	w.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		w.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *world) restart() {
	mortal := interceptor.NewClient(w.Client.(client.WithWatch), interceptor.Funcs{
		Get: func(ctx context.Context, _ client.WithWatch, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
			return w.cache.Get(ctx, key, o)
		},
		List: func(ctx context.Context, _ client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			return w.cache.List(ctx, list, options...)
		},
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.CreateOption) error {
			return w.write(describe("create", o), func() error { return c.Create(ctx, o) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.DeleteOption) error {
			return w.write(describe("delete", o), func() error { return c.Delete(ctx, o, options...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, _ ...client.PatchOption) error {
			return w.write(describe("patch", o), func() error { return c.Patch(ctx, o, patch) })
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, _ string, o client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
			return w.write(describe("status", o), func() error { return c.Status().Patch(ctx, o, patch) })
		},
	})
	p := w.Provider()
	if w.crashing {
		p = mortalProvider{p, w}
	}
	w.dead, w.process = false, &edges{
		client: mortal, live: w.Client, events: &events.FakeRecorder{}, now: func() time.Time { return w.now }, options: w.options, surveys: newSurveys(),
		providers: cloud.Providers{AWSAutoScalingGroup: p, AWSFleet: p, AzureScaleSet: p, AzureAgentPool: p},
	}
	w.process.drainer = &drain.Drainer{Client: mortal, Live: w.Client, Evicted: w.process.recordEviction, Evict: func(ctx context.Context, e *policyv1.Eviction) error {
		return mortal.Delete(ctx, &corev1.Pod{ObjectMeta: e.ObjectMeta})
	}}
}

func (w *world) catchUp() {
	for _, kind := range snapshot.Kinds() {
		if w.lags == nil || !w.lags(kind) {
			w.must(w.cache.catchUp(w.Context(), kind))
		}
	}
}

// freeze keeps the cache's view of one kind as it is now.
func (w *world) freeze(frozen client.Object) {
	w.catchUp()
	w.lags = func(kind client.Object) bool { return kindOf(kind) == kindOf(frozen) }
}

// lagAtRandom has each kind fall behind by a few reconciles at a time.
func (w *world) lagAtRandom(seed uint64) {
	dice := rand.New(rand.NewPCG(seed, 0))
	w.lags = func(client.Object) bool { return dice.IntN(3) > 0 }
}

func (w *world) expectError(part string) { w.expectedErrors = append(w.expectedErrors, part) }

func (w *world) reconcile(r reconcile.Reconciler, name string) {
	w.Helper()
	w.catchUp()
	_, err := r.Reconcile(w.Context(), ctrl.Request{NamespacedName: client.ObjectKey{Name: name}})
	if err != nil && !slices.ContainsFunc(w.expectedErrors, func(part string) bool { return strings.Contains(err.Error(), part) }) {
		w.Errorf("%T failed on %s: %v", r, name, err)
	}
}

// look reconciles the group and each request once.
func (w *world) look() {
	w.now = w.now.Add(time.Second)
	w.reconcile(&groups{w.process}, w.Group.Name)
	for _, request := range w.requests() {
		w.reconcile(&requests{w.process}, request.Name)
	}
	w.boot()
}

// decide makes a plan as the controller does, and carries it out, drains included.
func (w *world) decide() {
	p := newPlanning(w.process)
	w.reconcile(p, "")
	for node := range p.drains.allowed {
		w.reconcile(p.drains, node)
	}
}

func (w *world) round() {
	w.restart()
	w.look()
}

// boot registers each new machine, once, with an Azure resource group in another letter case than the cloud's.
func (w *world) boot() {
	for _, id := range w.Running() {
		if w.everRan[id] = true; !w.booting && !w.hasNode[id] {
			w.hasNode[id] = true
			w.register("node-"+path.Base(id), id)
		}
	}
}

func (w *world) register(name, id string) {
	w.must(w.Create(w.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: strings.Replace(id, "mc_test", "MC_TEST", 1)},
		Status: corev1.NodeStatus{Allocatable: w.allocatable},
	}))
}

func (w *world) silence(node *corev1.Node) {
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: metav1.NewTime(w.now)}}
	w.must(w.Status().Update(w.Context(), node))
}

func (w *world) requests() []v1alpha1.NodeRequest {
	var list v1alpha1.NodeRequestList
	w.must(w.List(w.Context(), &list))
	return list.Items
}

func (w *world) nodes() []corev1.Node {
	var list corev1.NodeList
	w.must(w.List(w.Context(), &list))
	return list.Items
}

// settle runs rounds until the requests are in these phases.
func (w *world) settle(want ...v1alpha1.Phase) {
	w.Helper()
	for range 60 {
		w.round()
		if slices.EqualFunc(w.requests(), want, func(r v1alpha1.NodeRequest, phase v1alpha1.Phase) bool { return r.Status.Phase == phase }) {
			return
		}
	}
	w.Fatalf("want the phases %v; the group is %+v and its requests %+v", want, w.group().Status.Conditions, w.requests())
}

func (w *world) ready(count int) {
	w.Helper()
	w.settle(slices.Repeat([]v1alpha1.Phase{v1alpha1.PhaseReady}, count)...)
}

func (w *world) request() *v1alpha1.NodeRequest {
	survey, err := w.Provider().Survey(w.Context(), w.Group)
	w.must(err)
	request := cloudtest.Request(w.Group, survey.Offerings[0].Key)
	w.must(w.Create(w.Context(), request))
	return request
}

func (w *world) byHand(count int) (ids []string) {
	for range count {
		ids = append(ids, w.AddManually())
	}
	w.boot()
	return ids
}

func (w *world) group() *v1alpha1.NodeGroup {
	group := &v1alpha1.NodeGroup{}
	w.must(w.Get(w.Context(), client.ObjectKeyFromObject(w.Group), group))
	return group
}

func (w *world) condition(conditionType string) metav1.Condition {
	if found := meta.FindStatusCondition(w.group().Status.Conditions, conditionType); found != nil {
		return *found
	}
	return metav1.Condition{}
}

// plan plans as the commands do, with no cloud to ask, and as if every wait were over.
func (w *world) plan() plan.Plan {
	cluster, err := snapshot.Read(w.Context(), w.Client, snapshot.Listed)
	w.must(err)
	cluster.FromFiles = true
	return planner.Decide(cluster, w.now)
}

func launched(plan plan.Plan) (keys []offering.Key) {
	for _, launch := range plan.Launch {
		keys = append(keys, offering.Key{Machine: launch.Machine, Zone: launch.Zone, CapacityType: launch.CapacityType})
	}
	return keys
}

func inEveryCloud(t *testing.T, story func(*world)) {
	t.Parallel()
	for name, fixture := range cloudtest.Kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(newWorld(t, fixture(t)))
		})
	}
}
