package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	"github.com/podtide/podtide/internal/autoscaling/snapshot"
	podutil "github.com/podtide/podtide/internal/kube/pods"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/scene"
)

var (
	seeds       = flag.Int("seeds", 4, "how many random clusters to check against the real scheduler")
	firstSeed   = flag.Int("first-seed", 0, "the seed of the first of them")
	packingOnly = flag.Bool("packing-only", false, "give every random cluster the packing scheduler, instead of every other one")
	boundOnly   = flag.Bool("bound-only", false, "check only the pods and the cost once they are bound, which is several times as fast")
)

// clusterResult is the result for one random cluster.
type clusterResult struct {
	placed, refused int
	firstPlanEnough bool
	stoppedEarly    bool
	// The cost per hour as planned, once every pod was bound, and once consolidation had finished.
	planned, bound, consolidated float64
}

// TestTheRealSchedulerAgreesWithThePlan launches the plan for seeded random clusters, and checks that the scheduler binds the same pods.
func TestTheRealSchedulerAgreesWithThePlan(t *testing.T) {
	t.Parallel()
	const concurrency = 8
	// Eight clusters at once can stall a busy machine for longer than the usual Leases last.
	options := patientScheduler
	options.SchedulerLease, options.Args = 2*time.Minute, []string{"--lease-duration=2m"}
	c := freshClusterWith(t, options)
	var (
		mutex   sync.Mutex
		results = map[string][]clusterResult{}
		running sync.WaitGroup
	)
	slots := make(chan struct{}, concurrency)
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				rc := newRandomCluster(c.in(t).newPool(), seed)
				v := rc.check()
				mutex.Lock()
				defer mutex.Unlock()
				results[rc.scheduler] = append(results[rc.scheduler], v)
			})
		})
	}
	running.Wait()

	if !*packingOnly {
		summarize(t, corev1.DefaultSchedulerName, results[corev1.DefaultSchedulerName])
	}
	if gap := summarize(t, sandbox.PackingScheduler, results[sandbox.PackingScheduler]); gap > 0.01 {
		t.Errorf("with the packing scheduler, the clusters cost %.1f%% more than planned", 100*gap)
	}
}

// summarize logs one scheduler's results, and returns the fraction by which they cost more than planned once every pod was bound.
func summarize(t *testing.T, scheduler string, results []clusterResult) float64 {
	var sum clusterResult
	enough, stoppedEarly := 0, 0
	for _, v := range results {
		sum.placed, sum.refused, sum.planned, sum.bound, sum.consolidated = sum.placed+v.placed, sum.refused+v.refused, sum.planned+v.planned, sum.bound+v.bound, sum.consolidated+v.consolidated
		if v.firstPlanEnough {
			enough++
		}
		if v.stoppedEarly {
			stoppedEarly++
		}
	}
	t.Logf("%s: %d clusters agreed, with %d pods placed and %d refused. The first plan was enough for %d, and consolidation stopped short of the cluster's own plan in %d. Against the plan, they cost %+.1f%% once bound and %+.1f%% once consolidated.",
		scheduler, len(results), sum.placed, sum.refused, enough, stoppedEarly, 100*(sum.bound/sum.planned-1), 100*(sum.consolidated/sum.planned-1))
	return sum.bound/sum.planned - 1
}

func (rc *randomCluster) check() (v clusterResult) {
	rc.t.Cleanup(rc.cleanUp)
	// The groups are paused, so that the plan sees every pod at once.
	rc.await("the scheduler to refuse every pod", func() error {
		return same(rc.replicas, rc.count(podutil.IsUnschedulable))
	})
	planned := rc.plan()
	rc.checkGangsArePlanned(planned)
	want := maps.Clone(rc.replicas)
	for _, refused := range planned.Unschedulable {
		app := refused.Object.Labels["app"]
		if want[app]--; want[app] == 0 {
			delete(want, app)
		}
		rc.t.Logf("%s is refused: %s", refused.Pod, refused.Message)
	}
	for _, launch := range planned.Launch {
		v.placed += len(launch.Pods)
		rc.t.Logf("launch %s %s in %q for %v", launch.Group, launch.Machine, launch.Zone, launch.Pods)
	}
	v.refused, v.planned = len(planned.Unschedulable), planned.CostPerHour.After

	// Replicas are interchangeable, so only the number of running pods of each app must agree.
	asPlanned := func() error {
		return same(want, rc.count(func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning }))
	}
	rc.editGroups(`{"paused":false}`)
	rc.await("every pod that the plan placed to run", asPlanned)
	rc.checkGangsMachines()
	v.bound = planner.Provision(rc.snapshot(), time.Now()).CostPerHour.Before
	if v.firstPlanEnough = v.bound <= v.planned+1e-6; !v.firstPlanEnough {
		rc.t.Logf("with %s, it costs %.3f and not %.3f", rc.scheduler, v.bound, v.planned)
		rc.t.Log(rc.kubectl("get", "pods", "-n", rc.name, "-o", "custom-columns=POD:.metadata.name,NODE:.spec.nodeName"),
			rc.kubectl("get", "noderequests", "-o", "custom-columns=NAME:.metadata.name,TYPE:.spec.machine,ZONE:.spec.zone,AT:.metadata.creationTimestamp,PODS:.spec.pods",
				"-l", fmt.Sprintf("%s in (%[2]s-general,%[2]s-fast,%[2]s-gpu,%[2]s-dra,%[2]s-train)", v1alpha1.LabelNodeGroup, rc.name)))
	}
	if v.consolidated = v.bound; *boundOnly {
		return v
	}

	rc.editGroups(`{"scaleDown":{"emptyAfter":"1s","underusedAfter":"1s","cooldown":"1s","budgets":[{"nodes":"100%"}]}}`)
	rc.await("consolidation to finish with no unneeded node", func() error {
		planned = rc.plan()
		unfinished := rc.unfinished(planned)
		// The controller plans for all the sandbox's clusters at once. Its search for nodes to replace together is bounded, and
		// its count of fruitless moves depends on every workload, so it may rightly stop where this cluster's own plan goes on.
		v.stoppedEarly = unfinished != nil && rc.isAtRest(planned) && rc.unfinished(rc.planSandbox()) == nil
		if unfinished != nil && !v.stoppedEarly {
			return unfinished
		}
		return asPlanned()
	})
	v.consolidated = planned.CostPerHour.Before

	if v.refused > 0 {
		rc.deleteRefusedGangs()
		rc.launchEveryOffering()
		must(rc.t, asPlanned())
	}
	return v
}

// unfinished returns what the plan would still do in this cluster, whose groups and nodes have its name as a prefix.
func (rc *randomCluster) unfinished(planned plan.Plan) error {
	var steps []error
	add := func(name, verb string, reason plan.Reason) {
		if strings.HasPrefix(name, rc.name+"-") {
			steps = append(steps, fmt.Errorf("%s %s: %s", verb, name, reason.Message))
		}
	}
	for _, launch := range planned.Launch {
		add(launch.Group, "launch in", launch.Reason)
	}
	for _, removal := range planned.Remove {
		add(removal.Node, "remove", removal.Reason)
	}
	for _, move := range planned.Move {
		add(move.Node, "move pods from", move.Reason)
	}
	for _, keep := range planned.Keep {
		if keep.Code == "waiting" || keep.Code == "starting" || keep.Code == "awaits-pods" {
			add(keep.Node, "keep", keep.Reason)
		}
	}
	return errors.Join(steps...)
}

// isAtRest reports whether every machine runs pods, and the controller has marked none.
func (rc *randomCluster) isAtRest(planned plan.Plan) bool {
	var nodes corev1.NodeList
	must(rc.t, rc.List(rc.t.Context(), &nodes, client.MatchingLabels{clusterLabel: rc.name}))
	return !slices.ContainsFunc(planned.Machines, func(m plan.Machine) bool { return m.State != plan.StateReady || m.Pods == 0 }) &&
		!slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool { return plan.MarksOf(&node) != plan.Marks{} })
}

// launchEveryOffering checks that the refused pods are really unschedulable: it launches one empty node of every offering, and has the scheduler retry them.
func (rc *randomCluster) launchEveryOffering() {
	rc.editGroups(`{"scaleDown":{"emptyAfter":"1h","underusedAfter":"1h"}}`)
	var offered []*v1alpha1.NodeRequest
	for _, group := range rc.groups {
		for _, o := range offering.FromSpec(group) {
			request := &v1alpha1.NodeRequest{Spec: v1alpha1.NodeRequestSpec{Group: group.Name, Machine: o.Machine, Zone: o.Zone, Allocatable: o.Allocatable}}
			request.GenerateName = group.Name + "-"
			rc.create(request)
			offered = append(offered, request)
		}
	}
	for _, request := range offered {
		rc.await("node "+request.Name, func() error {
			must(rc.t, rc.Get(rc.t.Context(), client.ObjectKeyFromObject(request), request))
			return same(v1alpha1.PhaseReady, request.Status.Phase)
		})
	}
	// The scheduler reserves nothing for a DaemonSet pod that does not exist yet, so they must all run first.
	rc.await("the DaemonSets' pods", func() error {
		var sets appsv1.DaemonSetList
		must(rc.t, rc.List(rc.t.Context(), &sets, client.InNamespace(rc.name)))
		for _, set := range sets.Items {
			if err := same(len(rc.plan().Machines), int(set.Status.NumberReady)); err != nil {
				return err
			}
		}
		return nil
	})
	for _, refused := range rc.plan().Unschedulable {
		must(rc.t, rc.Delete(rc.t.Context(), refused.Object))
	}
	rc.await("the scheduler to try the refused pods again", func() error {
		return same(rc.replicas, rc.count(func(pod *corev1.Pod) bool {
			return pod.Status.Phase == corev1.PodRunning || podutil.IsUnschedulable(pod)
		}))
	})
}

// await polls slowly, because each check lists a whole cluster, and has a long timeout, because consolidation takes many steps.
func (rc *randomCluster) await(what string, check func() error) {
	rc.t.Helper()
	poll(rc.t, 700*time.Millisecond, 3*timeout, what, rc.whileAlive(check))
}

func (rc *randomCluster) count(matches func(*corev1.Pod) bool) map[string]int {
	var pods corev1.PodList
	must(rc.t, rc.List(rc.t.Context(), &pods, client.InNamespace(rc.name)))
	counts := map[string]int{}
	for i := range pods.Items {
		if pod := &pods.Items[i]; pod.DeletionTimestamp == nil && !podutil.IsOwnedByNode(pod) && matches(pod) {
			counts[pod.Labels["app"]]++
		}
	}
	return counts
}

// plan runs the planner on this cluster's part of the sandbox.
func (rc *randomCluster) plan() plan.Plan { return planner.Decide(rc.snapshot(), time.Now()) }

// planSandbox runs it on the whole sandbox, as the controller does.
func (rc *randomCluster) planSandbox() plan.Plan {
	return planner.Decide(rc.read(rc.Client), time.Now())
}

func (rc *randomCluster) snapshot() *plan.Snapshot { return rc.read(scopedReader{rc.Client, rc.name}) }

func (rc *randomCluster) read(reader client.Reader) *plan.Snapshot {
	cluster, err := snapshot.ReadStored(rc.t.Context(), reader, v1alpha1.DefaultNamespace)
	must(rc.t, err)
	return cluster
}

// scopedReader lists only the objects of one random cluster.
type scopedReader struct {
	client.Reader
	name string
}

func (r scopedReader) List(ctx context.Context, list client.ObjectList, _ ...client.ListOption) error {
	switch list.(type) {
	case *v1alpha1.NodeGroupList, *corev1.NodeList:
		return r.Reader.List(ctx, list, client.MatchingLabels{clusterLabel: r.name})
	case *v1alpha1.NodeRequestList, *v1alpha1.DisruptionList, *storagev1.CSINodeList, *corev1.PersistentVolumeList,
		*resourcev1.DeviceClassList, *resourcev1.ResourceSliceList:
		return r.Reader.List(ctx, list)
	case *corev1.PodList, *appsv1.DaemonSetList, *corev1.PersistentVolumeClaimList, *resourcev1.ResourceClaimList, *resourcev1.ResourceClaimTemplateList:
		return r.Reader.List(ctx, list, client.InNamespace(r.name))
	}
	return nil
}

func (rc *randomCluster) editGroups(spec string) {
	for _, group := range rc.groups {
		rc.patch(scene.NewGroup(group.Name), `{"spec":`+spec+`}`)
	}
}

// cleanUp keeps a long run from filling the sandbox.
func (rc *randomCluster) cleanUp() {
	ctx := context.WithoutCancel(rc.t.Context())
	for _, kind := range []client.Object{&appsv1.ReplicaSet{}, &appsv1.DaemonSet{}} {
		must(rc.t, rc.DeleteAllOf(ctx, kind, client.InNamespace(rc.name)))
	}
	must(rc.t, rc.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(rc.name), client.GracePeriodSeconds(0)))
	must(rc.t, rc.DeleteAllOf(ctx, &v1alpha1.NodeGroup{}, client.MatchingLabels{clusterLabel: rc.name}))
}
