package inputs

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/podrecord"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// Gatherer gathers for one workload at a time, from a cache with the Index. It is safe for concurrent use.
type Gatherer struct {
	Reader       client.Reader
	OwnNamespace string
	// Kinds returns those that the cache holds.
	Kinds func() []*hours.Kind

	// parsed holds a *workload.Schedule by name, as thousands of workloads may share one.
	parsed sync.Map
}

// Input returns what the decision on a workload depends on. If the cache has yet to see its namespace,
// the error is NotFound: to take that for a namespace without labels would wake the workload.
func (d *Gatherer) Input(ctx context.Context, w hours.Workload, now time.Time) (hours.Input, error) {
	in := hours.Input{Workload: w, Kinds: d.Kinds(), OwnNamespace: d.OwnNamespace, Now: now}
	var namespace corev1.Namespace
	if err := d.Reader.Get(ctx, client.ObjectKey{Name: w.Object.GetNamespace()}, &namespace); err != nil {
		return in, err
	}
	in.Namespace = namespace.ObjectMeta

	var pods corev1.PodList
	if err := d.Reader.List(ctx, &pods, matchingIndex(w, keyForcesUptime)...); err != nil {
		return in, err
	}
	for i := range pods.Items {
		in.ForceUptimePod = minName(in.ForceUptimePod, pods.Items[i].Name)
	}
	err := d.findAutoscalers(ctx, &in)
	if err == nil {
		in.Schedule, err = d.schedule(ctx, in.ScheduleName())
	}
	return in, err
}

// matchingIndex finds objects in a workload's namespace. They are the cache's own, and must not be changed.
func matchingIndex(w hours.Workload, key string) []client.ListOption {
	return []client.ListOption{client.InNamespace(w.Object.GetNamespace()), client.MatchingFields{Index: key}, client.UnsafeDisableDeepCopy}
}

func (d *Gatherer) findAutoscalers(ctx context.Context, in *hours.Input) error {
	w := in.Workload
	var autoscalers autoscalingv2.HorizontalPodAutoscalerList
	if err := d.Reader.List(ctx, &autoscalers, matchingIndex(w, w.Ref().String())...); err != nil {
		return err
	}
	for i := range autoscalers.Items {
		in.HPAMinReplicas = max(in.HPAMinReplicas, ptr.Deref(autoscalers.Items[i].Spec.MinReplicas, 1))
	}
	if slices.Contains(in.Kinds, hours.ScaledObjects) {
		scalers, err := List(ctx, d.Reader, hours.ScaledObjects, matchingIndex(w, w.Ref().String())...)
		if err != nil {
			return err
		}
		if len(scalers) > 0 {
			in.ScaledObject = new(hours.ScaledObjects.Read(scalers[0]))
		}
	}
	for _, kind := range in.Kinds {
		if kind.Kind != w.Target.Kind {
			continue
		}
		target := kind.New()
		if err := d.Reader.Get(ctx, client.ObjectKey{Namespace: w.Object.GetNamespace(), Name: w.Target.Name}, target); err == nil {
			in.Target = new(kind.Read(target))
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

func (d *Gatherer) schedule(ctx context.Context, name string) (*hours.Schedule, error) {
	if name == "" {
		return nil, nil
	}
	var schedule v1alpha1.Schedule
	if err := d.Reader.Get(ctx, client.ObjectKey{Name: name}, &schedule); apierrors.IsNotFound(err) {
		d.parsed.Delete(name)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if known, found := d.parsed.Load(name); found && reflect.DeepEqual(known.(*hours.Schedule).Spec, schedule.Spec) {
		return known.(*hours.Schedule), nil
	}
	fresh := hours.NewSchedule(&schedule)
	d.parsed.Store(name, fresh)
	return fresh, nil
}

// Wait is a workload that has its turn before another's write, and has not finished it.
type Wait struct {
	For hours.Ref
	// Stages counts the places in the order up to and including its own, each of which may take a time-out.
	Stages int
}

// WaitsFor returns the wait for the workload whose turn comes last, or one of no Turns if the entry may go ahead.
func (d *Gatherer) WaitsFor(ctx context.Context, e hours.Entry) (Wait, error) {
	earlier, err := d.predecessors(ctx, e)
	if err != nil {
		return Wait{}, err
	}
	orders := slices.Sorted(maps.Keys(earlier))
	if e.Decision.Action == hours.ActionSleep {
		slices.Reverse(orders)
	}
	for stage, order := range slices.Backward(orders) {
		for _, other := range earlier[order] {
			in, err := d.Input(ctx, other, e.Decision.At)
			if err != nil {
				return Wait{}, err
			}
			if (hours.Entry{Workload: other, Decision: hours.Decide(in)}).IsTransitioningTo(e.Decision.State) {
				return Wait{other.Ref(), stage + 1}, nil
			}
		}
	}
	return Wait{}, nil
}

// predecessors returns the workloads that the entry's write comes after, by their place in the order.
func (d *Gatherer) predecessors(ctx context.Context, e hours.Entry) (map[int32][]hours.Workload, error) {
	earlier := map[int32][]hours.Workload{}
	// Only a workload with a place is waited for at waking, and only one with a place waits at sleep.
	options := matchingIndex(e.Workload, keyOrdered)
	if e.Decision.Action == hours.ActionSleep {
		if _, ordered := hours.WakeOrder(e.Workload.Object); !ordered {
			return nil, nil
		}
		options = []client.ListOption{client.InNamespace(e.Workload.Object.GetNamespace()), client.UnsafeDisableDeepCopy}
	}
	for _, kind := range d.Kinds() {
		objects, err := List(ctx, d.Reader, kind, options...)
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			if !e.ComesAfter(object) || object.GetDeletionTimestamp() != nil {
				continue
			}
			// A ScaledObject and its target are one, and must not wait for each other.
			if other := kind.Read(object); other.Target != e.Workload.Ref() && e.Workload.Target != other.Ref() {
				order, _ := hours.WakeOrder(object)
				earlier[order] = append(earlier[order], other)
			}
		}
	}
	return earlier, nil
}

// PodRecord describes a workload's newest unfinished pod that has a node, and returns false if it has none.
func (d *Gatherer) PodRecord(ctx context.Context, w hours.Workload) (podrecord.Record, bool, error) {
	var pods corev1.PodList
	if err := d.Reader.List(ctx, &pods, matchingIndex(w, podrecord.Owner(w))...); err != nil || w.Template == nil {
		return podrecord.Record{}, false, err
	}
	var newest *corev1.Pod
	for i := range pods.Items {
		if pod := &pods.Items[i]; pod.Spec.NodeName != "" && !podutil.IsFinished(pod) && (newest == nil || newest.CreationTimestamp.Before(&pod.CreationTimestamp)) {
			newest = pod
		}
	}
	if newest == nil {
		return podrecord.Record{}, false, nil
	}
	var requests v1alpha1.NodeRequestList
	if err := d.Reader.List(ctx, &requests, client.MatchingFields{Index: newest.Spec.NodeName}, client.UnsafeDisableDeepCopy); err != nil {
		return podrecord.Record{}, false, err
	}
	var machine *v1alpha1.NodeRequest
	if len(requests.Items) > 0 {
		machine = &requests.Items[0]
	}
	return podrecord.Of(w, newest, machine), true, nil
}
