package e2e

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	"github.com/podtide/podtide/internal/autoscaling/snapshot"
	podutil "github.com/podtide/podtide/internal/kube/pods"
	"github.com/podtide/podtide/test/scene"
)

var (
	seeds     = flag.Int("seeds", 4, "how many random clusters the real scheduler judges")
	firstSeed = flag.Int("first-seed", 0, "the seed of the first of them")
)

// verdict is what became of one random cluster.
type verdict struct {
	placed, refused int
	firstPlanEnough bool
	gaveUp          bool
	// The cost per hour as planned, once every pod was bound, and once shrinking had settled.
	planned, bound, settled float64
}

// TestTheRealSchedulerAgreesWithThePlan launches the plan for seeded random clusters, and lets the scheduler judge it.
func TestTheRealSchedulerAgreesWithThePlan(t *testing.T) {
	t.Parallel()
	const atOnce = 8
	c := freshCluster(t)
	var (
		mutex    sync.Mutex
		verdicts []verdict
		running  sync.WaitGroup
	)
	turns := make(chan struct{}, atOnce)
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		turns <- struct{}{}
		running.Go(func() {
			defer func() { <-turns }()
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				v := newTrial(c.in(t).newPool(), seed).judge()
				mutex.Lock()
				defer mutex.Unlock()
				verdicts = append(verdicts, v)
			})
		})
	}
	running.Wait()

	var sum verdict
	enough, gaveUp := 0, 0
	for _, v := range verdicts {
		sum.placed, sum.refused, sum.planned, sum.bound, sum.settled = sum.placed+v.placed, sum.refused+v.refused, sum.planned+v.planned, sum.bound+v.bound, sum.settled+v.settled
		if v.firstPlanEnough {
			enough++
		}
		if v.gaveUp {
			gaveUp++
		}
	}
	t.Logf("%d of %d clusters agreed, with %d pods placed and %d refused. The first plan was enough for %d, and shrinking gave up on %d. Against the plan, they cost %+.1f%% once bound and %+.1f%% once settled.",
		len(verdicts), *seeds, sum.placed, sum.refused, enough, gaveUp, 100*(sum.bound/sum.planned-1), 100*(sum.settled/sum.planned-1))
}

func (tr *trial) judge() (v verdict) {
	tr.t.Cleanup(tr.clear)
	// The groups are paused, so that the plan sees every pod at once.
	tr.await("the scheduler to refuse every pod", func() error {
		return same(tr.replicas, tr.count(podutil.IsUnschedulable))
	})
	planned := tr.plan()
	want := maps.Clone(tr.replicas)
	for _, refused := range planned.Unschedulable {
		app := refused.Object.Labels["app"]
		if want[app]--; want[app] == 0 {
			delete(want, app)
		}
		tr.t.Logf("%s is refused: %s", refused.Pod, refused.Message)
	}
	for _, launch := range planned.Launch {
		v.placed += len(launch.Pods)
		tr.t.Logf("launch %s %s in %q for %v", launch.Group, launch.Machine, launch.Zone, launch.Pods)
	}
	v.refused, v.planned = len(planned.Unschedulable), planned.CostPerHour.After

	// Replicas are interchangeable, so it is how many of each app are bound that must agree.
	asPlanned := func() error {
		return same(want, tr.count(func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning }))
	}
	tr.editGroups(`{"paused":false}`)
	tr.await("every pod that the plan placed to run", asPlanned)
	v.bound = tr.plan().CostPerHour.Before
	v.firstPlanEnough = v.bound <= v.planned+1e-6

	tr.editGroups(`{"scaleDown":{"emptyAfter":"1s","underusedAfter":"1s","cooldown":"1s","budgets":[{"nodes":"100%"}]}}`)
	tr.await("the cluster to settle with no needless node", func() error {
		planned = tr.plan()
		if v.gaveUp = tr.controllerGaveUp(planned); v.gaveUp {
			return asPlanned()
		}
		restless := slices.DeleteFunc(planned.Keep, func(k plan.Keep) bool {
			return k.Code != "waiting" && k.Code != "starting" && k.Code != "awaits-pods"
		})
		if len(planned.Launch)+len(planned.Remove)+len(planned.Move)+len(restless) > 0 {
			return fmt.Errorf("launch %+v, remove %+v, move %+v, keep %+v", planned.Launch, planned.Remove, planned.Move, restless)
		}
		return asPlanned()
	})
	v.settled = planned.CostPerHour.Before

	if v.refused > 0 {
		tr.offerEverything()
		must(tr.t, asPlanned())
	}
	return v
}

// controllerGaveUp reports whether tight moves have stopped. The trial's own plan cannot tell, since that depends on the other trials' workloads too.
func (tr *trial) controllerGaveUp(planned plan.Plan) bool {
	var nodes corev1.NodeList
	must(tr.t, tr.List(tr.t.Context(), &nodes, client.MatchingLabels{trialLabel: tr.name}))
	return slices.ContainsFunc(planned.Groups, func(g plan.GroupSummary) bool {
		return g.Group.Status.Attempts != nil && g.Group.Status.Attempts.Fruitless >= 2
	}) &&
		!slices.ContainsFunc(planned.Machines, func(m plan.Machine) bool { return m.State != plan.StateReady || m.Pods == 0 }) &&
		!slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool { return plan.MarksOf(&node) != plan.Marks{} })
}

// offerEverything checks the refusals: it brings up one empty node of every offering, and has the scheduler try each refused pod afresh.
func (tr *trial) offerEverything() {
	tr.editGroups(`{"scaleDown":{"emptyAfter":"1h","underusedAfter":"1h"}}`)
	var offered []*v1alpha1.NodeRequest
	for _, group := range tr.groups {
		for _, o := range offering.Listed(group) {
			request := &v1alpha1.NodeRequest{Spec: v1alpha1.NodeRequestSpec{Group: group.Name, Machine: o.Machine, Zone: o.Zone, Allocatable: o.Allocatable}}
			request.GenerateName = group.Name + "-"
			tr.create(request)
			offered = append(offered, request)
		}
	}
	for _, request := range offered {
		tr.await("node "+request.Name, func() error {
			must(tr.t, tr.Get(tr.t.Context(), client.ObjectKeyFromObject(request), request))
			return same(v1alpha1.PhaseReady, request.Status.Phase)
		})
	}
	// The scheduler has no rule for a DaemonSet's pod that is yet to come, so they must all be there first.
	tr.await("the DaemonSets' pods", func() error {
		var sets appsv1.DaemonSetList
		must(tr.t, tr.List(tr.t.Context(), &sets, client.InNamespace(tr.name)))
		for _, set := range sets.Items {
			if err := same(len(tr.plan().Machines), int(set.Status.NumberReady)); err != nil {
				return err
			}
		}
		return nil
	})
	for _, refused := range tr.plan().Unschedulable {
		must(tr.t, tr.Delete(tr.t.Context(), refused.Object))
	}
	tr.await("the scheduler to try the refused pods again", func() error {
		return same(tr.replicas, tr.count(func(pod *corev1.Pod) bool {
			return pod.Status.Phase == corev1.PodRunning || podutil.IsUnschedulable(pod)
		}))
	})
}

// await looks seldom, because each look lists a whole trial, and waits long, because settling takes many moves.
func (tr *trial) await(what string, check func() error) {
	tr.t.Helper()
	poll(tr.t, 700*time.Millisecond, 3*patience, what, tr.whileAlive(check))
}

func (tr *trial) count(matches func(*corev1.Pod) bool) map[string]int {
	var pods corev1.PodList
	must(tr.t, tr.List(tr.t.Context(), &pods, client.InNamespace(tr.name)))
	counts := map[string]int{}
	for i := range pods.Items {
		if pod := &pods.Items[i]; pod.DeletionTimestamp == nil && !podutil.IsOwnedByNode(pod) && matches(pod) {
			counts[pod.Labels["app"]]++
		}
	}
	return counts
}

// plan is the planner's view of this trial's part of the sandbox.
func (tr *trial) plan() plan.Plan {
	cluster, err := snapshot.Read(tr.t.Context(), ownPart{tr.Client, tr.name}, snapshot.Listed)
	must(tr.t, err)
	return planner.Decide(cluster, time.Now())
}

// ownPart lists only what belongs to one trial.
type ownPart struct {
	client.Reader
	name string
}

func (r ownPart) List(ctx context.Context, list client.ObjectList, _ ...client.ListOption) error {
	switch list.(type) {
	case *v1alpha1.NodeGroupList, *corev1.NodeList:
		return r.Reader.List(ctx, list, client.MatchingLabels{trialLabel: r.name})
	case *v1alpha1.NodeRequestList, *storagev1.CSINodeList, *corev1.PersistentVolumeList:
		return r.Reader.List(ctx, list)
	case *corev1.PodList, *appsv1.DaemonSetList, *corev1.PersistentVolumeClaimList:
		return r.Reader.List(ctx, list, client.InNamespace(r.name))
	}
	return nil
}

func (tr *trial) editGroups(spec string) {
	for _, group := range tr.groups {
		tr.patch(scene.NewGroup(group.Name), `{"spec":`+spec+`}`)
	}
}

// clear keeps a long run from filling the sandbox.
func (tr *trial) clear() {
	ctx := context.WithoutCancel(tr.t.Context())
	for _, kind := range []client.Object{&appsv1.ReplicaSet{}, &appsv1.DaemonSet{}} {
		must(tr.t, tr.DeleteAllOf(ctx, kind, client.InNamespace(tr.name)))
	}
	must(tr.t, tr.DeleteAllOf(ctx, &v1alpha1.NodeGroup{}, client.MatchingLabels{trialLabel: tr.name}))
}
