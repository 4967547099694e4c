package soak

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/sandbox"
)

const (
	// stillness is how long nothing must have moved for a cluster to be at rest. The groups wait at most two seconds to act.
	stillness = 3 * time.Second
	poll      = 200 * time.Millisecond
	stamp     = "15:04:05.000"
)

// run is one scenario being played on a site.
type run struct {
	*site
	*scenario
	namespace string
	patience  time.Duration
	stoppedAt time.Time
	history   *history
	// lost holds the machines that a fault took.
	lost       sync.Map
	clockAhead atomic.Int64
	takeovers  atomic.Int32

	mutex    sync.Mutex
	breaches breaches
	journal  []string
}

type result struct {
	*scenario
	breaches breaches
	tally    tally
}

func (r result) String() string {
	text := fmt.Sprintf("seed %d: %q", r.seed, r.faults)
	for _, breach := range r.breaches {
		text += fmt.Sprintf("\nBROKEN: %s: %s", breach.promise, breach.detail)
	}
	return text
}

// play leaves the site as it found it, unless a promise was broken.
func (s *site) play(ctx context.Context, scenario *scenario, patience time.Duration) result {
	r := &run{site: s, scenario: scenario, namespace: fmt.Sprint("seed", scenario.seed), patience: patience, history: newHistory()}
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	for list, options := range map[client.ObjectList][]client.ListOption{
		&corev1.ConfigMapList{}:     {client.InNamespace(v1alpha1.DefaultNamespace), client.HasLabels{v1alpha1.LabelSimulatedGroup}},
		&appsv1.DeploymentList{}:    {client.InNamespace(r.namespace)},
		&appsv1.StatefulSetList{}:   {client.InNamespace(r.namespace)},
		&corev1.PodList{}:           nil,
		&corev1.NodeList{}:          nil,
		&v1alpha1.NodeRequestList{}: nil,
	} {
		watching.Go(func() { r.history.follow(ctx, s, list, options...) })
	}
	watching.Go(func() { wait.UntilWithContext(ctx, r.hurryControlPlane, poll) })
	watching.Go(func() { wait.UntilWithContext(ctx, r.taintRejectingNodes, poll) })

	for _, phase := range []func(context.Context){r.weatherStorm, r.comeToRest, r.keepVigil, r.seeTheMorning, r.clear} {
		phase(ctx)
		if found, _ := r.judgeHistory(r.history.inOrder()); len(found)+len(r.breaches) > 0 {
			break
		}
	}
	cancel()
	watching.Wait()

	found, deeds := r.judgeHistory(r.history.inOrder())
	r.breaches = append(found, r.breaches...)
	r.findPanics()
	for _, write := range r.network.takeLateWrites() {
		r.breaches.add(oneLeader, "%s", write)
	}
	deeds[runs]++
	deeds[takeovers] = int(r.takeovers.Load())
	for _, fault := range r.faults {
		deeds["fault: "+fault.kind]++
	}
	r.writeHistory()
	return result{scenario, r.breaches, deeds}
}

// weatherStorm lets the days pass until every step has been taken, and then stops the clock at noon or midnight.
func (r *run) weatherStorm(ctx context.Context) {
	r.insist(ctx, func() error { return r.setClock(r.start) })
	r.install(ctx)
	began := time.Now()
	clock := func() time.Time {
		return r.start.Add(time.Since(began)*(time.Hour/hourTakes) + time.Duration(r.clockAhead.Load()))
	}
	days, stopDays := context.WithCancel(ctx)
	var passing, stepping sync.WaitGroup
	passing.Go(func() { wait.UntilWithContext(days, func(context.Context) { _ = r.setClock(clock()) }, hourTakes) })

	// Steps of one kind keep their order, however long an outage holds them up.
	kinds := map[string][]step{}
	for _, s := range slices.Concat(r.churn, r.faults) {
		if s.do != nil {
			kinds[s.kind] = append(kinds[s.kind], s)
		}
	}
	for _, steps := range kinds {
		stepping.Go(func() {
			for _, s := range steps {
				pause(ctx, time.Until(began.Add(s.at)))
				r.note("begin: %s", s)
				s.do(ctx, r)
				r.note("done: %s", s)
			}
		})
	}
	pause(ctx, storm)
	stepping.Wait()
	stopDays()
	passing.Wait()

	last := clock().Truncate(24 * time.Hour).Add(24 * time.Hour)
	if !r.endsAtNight {
		last = last.Add(12 * time.Hour)
	}
	r.stopClock(ctx, last)
}

func (r *run) stopClock(ctx context.Context, at time.Time) {
	r.note("the clock stops at %s", at)
	r.stoppedAt = at
	r.insist(ctx, func() error { return r.setClock(at) })
}

// seeTheMorning wakes a cluster that came to rest at night. A storm may leave Podtide no time to wake anything.
func (r *run) seeTheMorning(ctx context.Context) {
	if r.endsAtNight {
		r.endsAtNight = false
		r.stopClock(ctx, r.stoppedAt.Add(12*time.Hour))
		r.comeToRest(ctx)
	}
}

func (r *run) comeToRest(ctx context.Context) {
	for deadline, troubled := time.Now().Add(r.patience), time.Now(); time.Now().Before(deadline) && ctx.Err() == nil; pause(ctx, poll) {
		if len(r.judgeNow(r.history.now())) > 0 || len(r.history.movesSince(troubled)) > 0 {
			troubled = time.Now()
		} else if time.Since(troubled) >= stillness {
			if len(r.judgeService(ctx)) == 0 {
				r.note("at rest")
				return
			}
			troubled = time.Now()
		}
	}
	found := append(r.judgeNow(r.history.now()), r.judgeService(ctx)...)
	if moves := r.history.movesSince(time.Now().Add(-r.patience / 4)); len(moves) > 0 {
		found.add(atRest, "still moving after %s: %s", r.patience, moves[len(moves)-1])
	} else if len(found) == 0 {
		found.add(atRest, "never still for %s", stillness)
	}
	r.breaches = append(r.breaches, found...)
}

func (r *run) keepVigil(ctx context.Context) {
	began := time.Now()
	pause(ctx, r.vigil)
	for _, move := range r.history.movesSince(began) {
		r.breaches.add(atRest, "%s", move)
	}
}

// clear deletes the workloads, after which the cloud must empty.
func (r *run) clear(ctx context.Context) {
	r.mendRepository()
	remove := func(object client.Object) {
		r.insist(ctx, func() error { return client.IgnoreNotFound(r.Delete(ctx, object)) })
	}
	for _, a := range append([]app{rejected}, apps...) {
		remove(r.workload(a))
	}
	r.patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.namespace}}, `{"metadata": {"labels": null}}`)
	r.patch(ctx, r.soloGroup(), `{"spec": {"scaleDown": {"emptyAfter": "0"}}}`)
	r.expect(ctx, noLeak, func() error {
		c := r.history.now()
		if len(c.podsWhere(func(pod *corev1.Pod) bool { return isStaying(pod) })) > 0 {
			// No garbage collector runs here.
			for _, kind := range []client.Object{&appsv1.ReplicaSet{}, &corev1.Pod{}} {
				_ = r.DeleteAllOf(ctx, kind, client.InNamespace(r.namespace))
			}
		}
		if len(c.machines)+len(c.nodes)+len(c.pods) > 0 {
			return fmt.Errorf("with no workloads there are %d machines, %d nodes and %d pods", len(c.machines), len(c.nodes), len(c.pods))
		}
		return nil
	})
	remove(r.sharedGroup())
	remove(r.soloGroup())
	remove(r.rejectingGroup())
	r.expect(ctx, noLeak, func() error {
		if c := r.history.now(); len(c.requests)+len(c.machines) > 0 {
			return fmt.Errorf("with no groups there are %d requests and %d machines", len(c.requests), len(c.machines))
		}
		return nil
	})
}

// findPanics reads the logs, since a reconciler's panic is recovered and a process that dies is started again.
func (r *run) findPanics() {
	for _, name := range append([]string{sandbox.Webhook}, replicas...) {
		log, err := os.ReadFile(r.Process(name).LogPath())
		if err != nil {
			r.breaches.add(playable, "%v", err)
		}
		for line := range bytes.Lines(log) {
			if bytes.Contains(line, []byte("panic")) || bytes.HasPrefix(line, []byte("fatal error")) {
				r.breaches.add(noPanic, "%s: %.300s", name, line)
				break
			}
		}
	}
}

func (r *run) writeHistory() {
	lines := r.journal
	for _, write := range r.history.inOrder() {
		lines = append(lines, write.String())
	}
	slices.SortStableFunc(lines, func(a, b string) int { return strings.Compare(a[:len(stamp)], b[:len(stamp)]) })
	if err := os.WriteFile(filepath.Join(r.dir, r.namespace+".history"), []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		r.breaches.add(playable, "%v", err)
	}
}

func (r *run) note(format string, args ...any) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.journal = append(r.journal, time.Now().Format(stamp)+" == "+fmt.Sprintf(format, args...))
}

// expect repeats check until it passes. If it never does, the promise is broken.
func (r *run) expect(ctx context.Context, p promise, check func() error) {
	deadline := time.Now().Add(r.patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) || ctx.Err() != nil {
			r.mutex.Lock()
			defer r.mutex.Unlock()
			r.breaches.add(p, "%v", errors.Join(err, ctx.Err()))
			return
		}
		pause(ctx, poll)
	}
}

// insist repeats one of the harness's own steps through any outage.
func (r *run) insist(ctx context.Context, do func() error) { r.expect(ctx, playable, do) }

func (r *run) patch(ctx context.Context, object client.Object, patch string) {
	r.insist(ctx, func() error {
		return client.IgnoreNotFound(r.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(patch))))
	})
}

func pause(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}
