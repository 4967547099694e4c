package soak

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/sandbox"
)

const (
	// quietPeriod is how long nothing must change for the cluster to count as steady. The groups wait at most two seconds to act.
	quietPeriod  = 3 * time.Second
	pollInterval = 200 * time.Millisecond
	timeLayout   = "15:04:05.000"
)

// run is one chaos run: a scenario, run in a test environment.
type run struct {
	*environment
	*scenario
	namespace        string
	timeout          time.Duration
	began, stoppedAt time.Time
	history          *history
	// lost holds the machines that a fault deleted.
	lost       sync.Map
	clockAhead atomic.Int64
	// heldClock, if set, is shown in place of runningClock.
	heldClock atomic.Pointer[time.Time]
	failovers atomic.Int32

	mutex      sync.Mutex
	violations violations
	notes      []string
}

type result struct {
	*scenario
	violations violations
	counts     counts
}

func (r result) String() string {
	text := fmt.Sprintf("seed %d: %q", r.seed, r.faults)
	for _, violation := range r.violations {
		text += fmt.Sprintf("\nVIOLATED: %s: %s", violation.invariant, violation.detail)
	}
	return text
}

// runScenario leaves the environment as it found it, unless an invariant was violated.
func (e *environment) runScenario(ctx context.Context, scenario *scenario, timeout time.Duration) result {
	r := &run{environment: e, scenario: scenario, namespace: fmt.Sprint("seed", scenario.seed), timeout: timeout, history: newHistory()}
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	for list, options := range map[client.ObjectList][]client.ListOption{
		&corev1.ConfigMapList{}:          {client.InNamespace(v1alpha1.DefaultNamespace), client.HasLabels{v1alpha1.LabelSimulatedGroup}},
		&appsv1.DeploymentList{}:         {client.InNamespace(r.namespace)},
		&appsv1.StatefulSetList{}:        {client.InNamespace(r.namespace)},
		newCacheList():                   {client.InNamespace(r.namespace)},
		&appsv1.DeploymentList{}:         {client.InNamespace(r.teamNamespace())},
		&discoveryv1.EndpointSliceList{}: {client.InNamespace(r.teamNamespace())},
		&corev1.PodList{}:                nil,
		&corev1.NodeList{}:               nil,
		&v1alpha1.NodeRequestList{}:      nil,
	} {
		watching.Go(func() { r.history.record(ctx, e, list, options...) })
	}
	watching.Go(func() { wait.UntilWithContext(ctx, r.speedUpNodeLifecycle, pollInterval) })
	watching.Go(func() { wait.UntilWithContext(ctx, r.taintRejectingNodes, pollInterval) })
	watching.Go(func() { wait.UntilWithContext(ctx, r.publishEndpoints, pollInterval) })
	watching.Go(func() { wait.UntilWithContext(ctx, r.hurryRetries, time.Second) })
	watching.Go(func() { wait.UntilWithContext(ctx, r.hurryRollout, time.Second) })

	for _, phase := range []func(context.Context){r.injectFaults, r.awaitConvergence, r.checkSteadyState, r.advanceToNoon, r.tearDown} {
		phase(ctx)
		if found, _ := r.checkHistory(r.history.inOrder()); len(found)+len(r.violations) > 0 {
			break
		}
	}
	cancel()
	watching.Wait()

	found, counted := r.checkHistory(r.history.inOrder())
	r.violations = append(found, r.violations...)
	r.findPanics()
	for _, write := range r.network.takeLateWrites() {
		r.violations.add(oneLeader, "%s", write)
	}
	counted[runs]++
	counted[failovers] = int(r.failovers.Load())
	for _, fault := range r.faults {
		counted["fault: "+fault.kind]++
	}
	r.writeHistory()
	return result{scenario, r.violations, counted}
}

// injectFaults advances the working-hours clock until every step has run, and then stops it at noon or midnight.
func (r *run) injectFaults(ctx context.Context) {
	r.retry(ctx, func() error { return r.setClock(r.start) })
	r.install(ctx)
	r.began = time.Now()
	days, stopDays := context.WithCancel(ctx)
	var ticking, stepping sync.WaitGroup
	ticking.Go(func() {
		wait.UntilWithContext(days, func(context.Context) { _ = r.setClock(*cmp.Or(r.heldClock.Load(), new(r.runningClock()))) }, simulatedHour)
	})

	// Steps of one kind run in order, however long an outage delays them.
	kinds := map[string][]step{}
	for _, s := range slices.Concat(r.churn, r.faults) {
		if s.do != nil {
			kinds[s.kind] = append(kinds[s.kind], s)
		}
	}
	for _, steps := range kinds {
		stepping.Go(func() {
			for _, s := range steps {
				pause(ctx, time.Until(r.began.Add(s.at)))
				r.note("begin: %s", s)
				s.do(ctx, r)
				r.note("done: %s", s)
			}
		})
	}
	pause(ctx, faultWindow)
	stepping.Wait()
	stopDays()
	ticking.Wait()
	// After an outage the controller manager's cache may never see a pod that speedUpNodeLifecycle deletes.
	// Its ReplicaSet would wait five minutes for that pod, and create no other.
	if slices.ContainsFunc(r.faults, func(s step) bool { return s.kind == restartAPIServer || s.kind == restartEtcd }) {
		r.kill(ctx, 0, sandbox.ControllerManager)
	}

	last := r.runningClock().Truncate(24 * time.Hour).Add(24 * time.Hour)
	if !r.endsAtNight {
		last = last.Add(12 * time.Hour)
	}
	r.stopClock(ctx, last)
}

func (r *run) runningClock() time.Time {
	return r.start.Add(time.Since(r.began)*(time.Hour/simulatedHour) + time.Duration(r.clockAhead.Load())).Truncate(time.Hour)
}

func (r *run) stopClock(ctx context.Context, at time.Time) {
	r.note("the clock stops at %s", at)
	r.stoppedAt = at
	r.retry(ctx, func() error { return r.setClock(at) })
}

// advanceToNoon wakes a cluster that converged at night. While the faults last, Podtide may get no chance to wake anything.
func (r *run) advanceToNoon(ctx context.Context) {
	if r.endsAtNight {
		r.endsAtNight = false
		r.stopClock(ctx, r.stoppedAt.Add(12*time.Hour))
		r.awaitConvergence(ctx)
	}
}

func (r *run) awaitConvergence(ctx context.Context) {
	for deadline, quietSince := time.Now().Add(r.timeout), time.Now(); time.Now().Before(deadline) && ctx.Err() == nil; pause(ctx, pollInterval) {
		if len(r.checkConverged(r.history.now())) > 0 || len(r.history.activitySince(quietSince)) > 0 {
			quietSince = time.Now()
		} else if time.Since(quietSince) >= quietPeriod {
			if len(r.checkLiveness(ctx)) == 0 && r.awaitPlan(ctx) && len(r.checkConverged(r.history.now())) == 0 {
				r.note("converged")
				return
			}
			quietSince = time.Now()
		}
	}
	found := append(r.checkConverged(r.history.now()), r.checkLiveness(ctx)...)
	if changes := r.history.activitySince(time.Now().Add(-r.timeout / 4)); len(changes) > 0 {
		found.add(converges, "still changing after %s: %s", r.timeout, changes[len(changes)-1])
	} else if len(found) == 0 {
		found.add(converges, "never steady for %s", quietPeriod)
	}
	r.violations = append(r.violations, found...)
}

// awaitPlan prompts a plan and waits for its writes. Podtide spaces plans by nine times their duration, so on a busy machine
// the plan for the last change may come later than the quiet period.
func (r *run) awaitPlan(ctx context.Context) bool {
	asked := time.Now()
	r.patch(ctx, r.sharedGroup(), prompt())
	err := wait.PollUntilContextTimeout(ctx, pollInterval, 20*time.Second, false, func(ctx context.Context) (bool, error) { return r.plannedSince(ctx, asked), nil })
	pause(ctx, 500*time.Millisecond)
	return err == nil
}

// prompt returns a patch that only makes Podtide look at an object again.
func prompt() string {
	return fmt.Sprintf(`{"metadata": {"annotations": {"soak.podtide.io/prompted": "%d"}}}`, time.Now().UnixNano())
}

func (r *run) checkSteadyState(ctx context.Context) {
	began := time.Now()
	pause(ctx, r.observeFor)
	for _, write := range r.history.activitySince(began) {
		r.violations.add(converges, "%s", write)
	}
}

// tearDown deletes the workloads and the groups, and checks that no machine is left.
func (r *run) tearDown(ctx context.Context) {
	r.fixRepository()
	for _, a := range append([]app{rejected, gang}, apps...) {
		r.remove(ctx, r.workload(a))
	}
	r.remove(ctx, r.siteService(), r.namespaceSchedule(r.team.spec))
	namespaces := []string{r.namespace, r.teamNamespace()}
	for _, namespace := range namespaces {
		r.patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, `{"metadata": {"labels": null}}`)
	}
	for _, group := range []client.Object{r.soloGroup(), r.trainGroup()} {
		r.patch(ctx, group, `{"spec": {"scaleDown": {"emptyAfter": "0"}}}`)
	}
	r.expect(ctx, noLeak, func() error {
		c := r.history.now()
		if len(c.podsWhere(func(pod *corev1.Pod) bool { return isActivePod(pod) })) > 0 {
			// No garbage collector runs here.
			for _, namespace := range namespaces {
				_ = r.DeleteAllOf(ctx, &appsv1.ReplicaSet{}, client.InNamespace(namespace))
				_ = r.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(namespace))
			}
		}
		// The DaemonSet controller ignores a node's deletion, so a pod that never got bound may stay until the next node comes.
		maps.DeleteFunc(c.pods, func(_ types.UID, pod *corev1.Pod) bool { return isDaemon(pod) && pod.Spec.NodeName == "" })
		if len(c.machines)+len(c.nodes)+len(c.pods) > 0 {
			return fmt.Errorf("with no workloads there are %d machines, %d nodes and %d pods", len(c.machines), len(c.nodes), len(c.pods))
		}
		return nil
	})
	r.remove(ctx, r.sharedGroup(), r.soloGroup(), r.trainGroup(), r.gpuGroup(), r.rejectingGroup(), r.gangGroup())
	r.retry(ctx, func() error {
		return errors.Join(r.DeleteAllOf(ctx, &resourcev1.ResourceClaim{}, client.InNamespace(r.namespace)), r.DeleteAllOf(ctx, &resourcev1.ResourceSlice{}))
	})
	r.expect(ctx, noLeak, func() error {
		if c := r.history.now(); len(c.requests)+len(c.machines) > 0 {
			return fmt.Errorf("with no groups there are %d NodeRequests and %d machines", len(c.requests), len(c.machines))
		}
		return nil
	})
}

// findPanics reads the logs, since a reconciler's panic is recovered and a process that dies is started again.
func (r *run) findPanics() {
	for _, name := range append([]string{sandbox.Webhook}, replicas...) {
		log, err := os.ReadFile(r.Process(name).LogPath())
		if err != nil {
			r.violations.add(harnessWorks, "%v", err)
		}
		for line := range bytes.Lines(log) {
			if bytes.Contains(line, []byte("panic")) || bytes.HasPrefix(line, []byte("fatal error")) {
				r.violations.add(noPanic, "%s: %.300s", name, line)
				break
			}
		}
	}
}

func (r *run) writeHistory() {
	lines := r.notes
	for _, write := range r.history.inOrder() {
		lines = append(lines, write.String())
	}
	slices.SortStableFunc(lines, func(a, b string) int { return strings.Compare(a[:len(timeLayout)], b[:len(timeLayout)]) })
	if err := os.WriteFile(filepath.Join(r.dir, r.namespace+".history"), []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		r.violations.add(harnessWorks, "%v", err)
	}
}

func (r *run) note(format string, args ...any) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.notes = append(r.notes, time.Now().Format(timeLayout)+" == "+fmt.Sprintf(format, args...))
}

// expect repeats check until it passes. If it times out, the invariant is violated.
func (r *run) expect(ctx context.Context, expected invariant, check func() error) (passed bool) {
	deadline := time.Now().Add(r.timeout)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) || ctx.Err() != nil {
			r.mutex.Lock()
			defer r.mutex.Unlock()
			r.violations.add(expected, "%v", errors.Join(err, ctx.Err()))
			return false
		}
		pause(ctx, pollInterval)
	}
	return true
}

// retry repeats one of the test's own steps until it succeeds, since the API server may be down.
func (r *run) retry(ctx context.Context, do func() error) { r.expect(ctx, harnessWorks, do) }

func (r *run) patch(ctx context.Context, object client.Object, patch string) {
	r.retry(ctx, func() error {
		return client.IgnoreNotFound(r.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(patch))))
	})
}

func pause(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}
