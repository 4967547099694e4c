package soak

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/test/scene"
)

// promise is an invariant.
type promise string

const (
	noLeak        promise = "no machine leaked"
	noDouble      promise = "no machine doubled"
	fewLaunches   promise = "no launches without end"
	oneLeader     promise = "no write from a former leader"
	noFalseRepair promise = "no working node repaired"
	countsKept    promise = "no replica count lost"
	budgetKept    promise = "no disruption budget broken"
	noCordon      promise = "no node left cordoned"
	podsRun       promise = "every pod runs"
	shaped        promise = "new pods are shaped"
	atRest        promise = "no further move"
	noPanic       promise = "no panic"
	// playable is the harness's own: each step of the scenario could be taken.
	playable promise = "the scenario can be played"
)

type breach struct {
	promise promise
	detail  string
}

type breaches []breach

func (b *breaches) add(p promise, format string, args ...any) {
	*b = append(*b, breach{p, fmt.Sprintf(format, args...)})
}

// judgeHistory checks the promises that hold at every moment.
func (r *run) judgeHistory(changes []change) (found breaches, deeds tally) {
	c, deeds := newCluster(), tally{}
	var soloWanted, soloLaunched int
	// A pod that went down with its machine is no disruption of Podtide's.
	excused := map[string]bool{}
	for _, write := range changes {
		servedBefore := c.serving(budgeted)
		c.apply(write)
		for name, moment := range map[string]moment{launches: launch, endings: ending, cordons: cordon, uncordons: uncordon, sleeps: sleep, wakings: waking} {
			if moment.is(write) {
				deeds[name]++
			}
		}
		switch object := write.object().(type) {
		case *corev1.ConfigMap:
			name, isSolo := nodeName(object), object.Labels[v1alpha1.LabelSimulatedGroup] == r.soloGroup().Name
			switch {
			case launch.is(write) && isSolo:
				if soloLaunched++; soloLaunched > soloWanted {
					found.add(noDouble, "%s makes %d machines for %d pods", write, soloLaunched, soloWanted)
				}
			case launch.is(write) && object.Labels[v1alpha1.LabelSimulatedGroup] == r.rejectingGroup().Name:
				if deeds[rejections]++; deeds[rejections] == mostRejected+1 {
					found.add(fewLaunches, "%s makes %d machines for one pod that can never run", write, deeds[rejections])
				}
			case ending.is(write) && r.isLost(name):
				deeds[endings]--
				deeds[losses]++
				if isSolo {
					soloLaunched--
				}
			case ending.is(write):
				for _, pod := range c.podsWhere(func(pod *corev1.Pod) bool {
					return pod.Spec.NodeName == name && isStaying(pod) && pod.Status.Phase == corev1.PodRunning
				}) {
					found.add(budgetKept, "%s under pod %s, which was never evicted", write, pod.Name)
				}
			}
		case *corev1.Pod:
			if object.Labels["app"] == budgeted && r.isLost(object.Spec.NodeName) {
				excused[object.Name] = true
			}
			if left := c.serving(budgeted); eviction.is(write) && left < servedBefore && c.workloads[budgeted] != nil {
				if deeds[evictions]++; left+len(excused) < minAvailable {
					found.add(budgetKept, "%s leaves %d of the %d that must stay", write, left, minAvailable)
				}
			}
		case *corev1.Node:
			if cordon.is(write) && object.Annotations[v1alpha1.AnnotationMarkedFor] == plan.CodeUnready && !r.isLost(strings.TrimSuffix(object.Name, deadSuffix)) {
				found.add(noFalseRepair, "%s", write)
			}
		case *v1alpha1.NodeRequest:
		default:
			want := object.GetAnnotations()[deployed]
			if strconv.Itoa(countOf(object)) != want && savedCount(object) != want {
				found.add(countsKept, "%s", write)
			}
			if object.GetName() == solo {
				soloWanted = countOf(object)
			}
		}
	}
	return found, deeds
}

// judgeNow checks the promises that hold once the faults are over and the cluster has had time.
func (r *run) judgeNow(c cluster) (found breaches) {
	for name := range c.machines {
		if c.nodes[name] == nil {
			found.add(noLeak, "machine %s has no node", name)
		} else if len(c.podsWhere(func(pod *corev1.Pod) bool { return pod.Spec.NodeName == name && c.serves(pod) })) == 0 {
			found.add(noLeak, "machine %s runs no pod", name)
		}
	}
	for name, node := range c.nodes {
		switch {
		case node.Spec.Unschedulable:
			found.add(noCordon, "node %s is cordoned: %v", name, node.Annotations)
		case c.machines[name] == nil:
			found.add(noLeak, "node %s has no machine", name)
		case slices.ContainsFunc(marks, func(mark string) bool { return node.Annotations[mark] != "" }):
			found.add(atRest, "node %s is marked for a move: %v", name, node.Annotations)
		}
	}
	for _, a := range apps {
		workload := c.workloads[a.name]
		if workload == nil {
			found.add(playable, "there is no workload %s", a.name)
			continue
		}
		count, saved := workload.GetAnnotations()[deployed], ""
		if a.sleeps && r.endsAtNight {
			count, saved = "0", count
		}
		if strconv.Itoa(countOf(workload)) != count || savedCount(workload) != saved {
			found.add(countsKept, "%s has %d replicas and saved %q, want %s and %q", a.name, countOf(workload), savedCount(workload), count, saved)
		}
		if serving := c.serving(a.name); serving != countOf(workload) {
			found.add(podsRun, "%s runs %d of %d pods", a.name, serving, countOf(workload))
		}
	}
	return found
}

// judgeService checks that Podtide is at work, since a cluster that nobody leads is still too.
func (r *run) judgeService(ctx context.Context) (found breaches) {
	for _, component := range []string{"nodes", "hours"} {
		var lease coordinationv1.Lease
		err := r.Get(ctx, client.ObjectKey{Namespace: v1alpha1.DefaultNamespace, Name: "podtide-" + component}, &lease)
		if err != nil || r.leader(ctx, component) == "" || time.Since(lease.Spec.AcquireTime.Time) < stillness {
			found.add(atRest, "%s has had no steady leader (%v)", component, err)
		}
	}
	if err := r.judgeAdmission(ctx); err != nil {
		found.add(shaped, "%v", err)
	}
	return found
}

func (r *run) judgeAdmission(ctx context.Context) error {
	pod, err := r.tryPod(ctx)
	tolerates := slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == soloTaint })
	if err == nil && (pod.Spec.SchedulerName != v1alpha1.Scheduler || !tolerates) {
		return fmt.Errorf("a new pod is shaped by %q, not by both scheduler and solo", pod.Annotations[v1alpha1.AnnotationApplied])
	}
	return err
}

// tryPod returns a pod as it would be admitted now.
func (r *run) tryPod(ctx context.Context) (*corev1.Pod, error) {
	template := scene.Template(solo, "cpu=1")
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name = r.namespace, "trial"
	return pod, r.Create(ctx, pod, client.DryRunAll)
}
