package forecast

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/inputs"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

const (
	week = 7 * 24 * time.Hour
	// maxScaleTimes limits the number of distinct times at which workloads scale in a week, since each may need its own plan.
	maxScaleTimes = 1000
)

// Week is the result of `podtide plan --week`. Its JSON form is public contract.
type Week struct {
	From      time.Time      `json:"from"`
	Until     time.Time      `json:"until"`
	Workloads []WeekWorkload `json:"workloads"`
	// Periods cover the week, each with the machines that its pods need.
	Periods  []WeekPeriod `json:"periods"`
	Total    WeekTotal    `json:"total"`
	AlwaysOn WeekTotal    `json:"alwaysOn"`

	Findings *Result `json:"-"`
}

// Span is the half-open interval [From, Until).
type Span struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// WeekWorkload lists the times when a workload is awake.
type WeekWorkload struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Awake     []Span `json:"awake"`
}

// WeekPeriod is an interval in which no workload scales.
type WeekPeriod struct {
	Span
	Nodes       int     `json:"nodes"`
	CostPerHour float64 `json:"costPerHour"`
	// Unschedulable counts the pods that fit on no machine type. They add nothing to the cost.
	Unschedulable int `json:"unschedulable"`
}

// WeekTotal is a week's node-hours and cost.
type WeekTotal struct {
	NodeHours float64 `json:"nodeHours"`
	Cost      float64 `json:"cost"`
}

func (t *WeekTotal) add(p WeekPeriod, length time.Duration) {
	t.NodeHours = math.Round((t.NodeHours+float64(p.Nodes)*length.Hours())*1e6) / 1e6
	t.Cost = math.Round((t.Cost+p.CostPerHour*length.Hours())*1e6) / 1e6
}

// scaleEvent is a change in one workload's replica count.
type scaleEvent struct {
	entry    int
	replicas int32
}

// RunWeek simulates the seven days from At, and needs a Mutator. Each period is planned as if the groups had no nodes.
func RunWeek(ctx context.Context, options Options) (*Week, error) {
	options.Reader = withoutHelmTests{options.Reader}
	cluster, entries, err := read(ctx, options)
	if err != nil {
		return nil, err
	}
	from := options.At.UTC().Truncate(time.Second)
	w := &Week{From: from, Until: from.Add(week), Workloads: []WeekWorkload{}, Findings: &Result{}}
	events := map[time.Time][]scaleEvent{from: nil}
	counts := make([]int32, len(entries))
	for i, entry := range entries {
		w.Findings.addWorkload(entry)
		counts[i] = w.simulateWorkload(i, entry, events)
		if len(events) > maxScaleTimes {
			return nil, &ObjectError{Object: entry.Workload.Object, Field: "metadata", Message: fmt.Sprintf("counting this one, workloads scale at more than %d times in the week; plan fewer workloads", maxScaleTimes)}
		}
	}
	w.Findings.Warnings = slices.Concat(w.Findings.Warnings, warnOfUnplannedKinds(options.Documents, cluster.Pods, entries), inferGroupsFromNodePools(cluster))
	removeGroupNodes(cluster)

	known, created := map[string]WeekPeriod{}, createdPods{}
	planPeriod := func(findings *Result) (WeekPeriod, error) {
		key := fmt.Sprint(counts)
		if period, found := known[key]; found {
			return period, nil
		}
		period, err := findings.planFromEmptyGroups(ctx, options, *cluster, entries, counts, created)
		known[key] = period
		return period, err
	}
	// This period goes first, since only the first creation of a pod reports its warnings and denials.
	allAwake, err := planPeriod(w.Findings)
	if err != nil {
		return nil, err
	}
	w.AlwaysOn.add(allAwake, week)
	times := append(slices.SortedFunc(maps.Keys(events), time.Time.Compare), w.Until)
	for i, start := range times[:len(times)-1] {
		for _, s := range events[start] {
			counts[s.entry] = s.replicas
		}
		period, err := planPeriod(&Result{})
		if err != nil {
			return nil, err
		}
		period.Span = Span{start, times[i+1]}
		w.Periods = append(w.Periods, period)
		w.Total.add(period, period.Until.Sub(start))
	}
	return w, nil
}

// simulateWorkload applies a week of decisions to one workload and adds its scale events to events.
// It returns the replica count that the workload would have if it never slept.
func (w *Week) simulateWorkload(index int, entry inputs.Entry, events map[time.Time][]scaleEvent) (alwaysOn int32) {
	in, object := entry.Input, entry.Workload.Object
	row := WeekWorkload{Kind: entry.Workload.Kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName(), Awake: []Span{}}
	last := int32(-1)
	for in.Now = w.From; in.Now.Before(w.Until) && len(events) <= maxScaleTimes; {
		d := hours.Decide(in)
		if in.ScaledObject != nil && d.State == v1alpha1.StateAsleep {
			d.Replicas = min(d.Replicas, d.AsleepReplicas)
		} else if in.ScaledObject != nil {
			d.Replicas = d.AwakeReplicas
		}
		if alwaysOn = max(alwaysOn, d.AwakeReplicas, d.Replicas); d.Replicas != last {
			events[in.Now], last = append(events[in.Now], scaleEvent{index, d.Replicas}), d.Replicas
		}
		until := w.Until
		if !d.RequeueAt.IsZero() && d.RequeueAt.Before(until) {
			until = d.RequeueAt.UTC()
		}
		if n := len(row.Awake); d.State == v1alpha1.StateAwake && n > 0 && row.Awake[n-1].Until.Equal(in.Now) {
			row.Awake[n-1].Until = until
		} else if d.State == v1alpha1.StateAwake {
			row.Awake = append(row.Awake, Span{in.Now, until})
		}
		in.Workload, in.Now = in.Workload.Kind.Read(in.Workload.Apply(d)), until
	}
	w.Workloads = append(w.Workloads, row)
	return alwaysOn
}

// removeGroupNodes removes the nodes of all groups, and makes their pods pending.
func removeGroupNodes(cluster *plan.Snapshot) {
	kept := map[string]bool{}
	cluster.Requests = nil
	cluster.Nodes = slices.DeleteFunc(slices.Clone(cluster.Nodes), func(node corev1.Node) bool {
		kept[node.Name] = node.Labels[v1alpha1.LabelNodeGroup] == ""
		return !kept[node.Name]
	})
	var pods []*corev1.Pod
	for _, pod := range cluster.Pods {
		if !kept[pod.Spec.NodeName] {
			if podutil.IsOwnedByNode(pod) || pod.DeletionTimestamp != nil {
				continue
			}
			pod = new(*pod)
			pod.Spec.NodeName, pod.Status.NominatedNodeName = "", ""
		}
		pods = append(pods, pod)
	}
	cluster.Pods = pods
}

// planFromEmptyGroups plans for the given replica counts, on a copy of the cluster.
func (p *Result) planFromEmptyGroups(ctx context.Context, options Options, cluster plan.Snapshot, entries []inputs.Entry, counts []int32, created createdPods) (WeekPeriod, error) {
	cluster.Pods, cluster.Claims, cluster.StorageClasses = slices.Clone(cluster.Pods), slices.Clone(cluster.Claims), slices.Clone(cluster.StorageClasses)
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Decision.Replicas = counts[i]
	}
	if err := p.simulate(ctx, options, &cluster, entries, created); err != nil {
		return WeekPeriod{}, err
	}
	plan := planner.Provision(&cluster, options.At)
	return WeekPeriod{Nodes: len(plan.Launch), CostPerHour: plan.CostPerHour.After, Unschedulable: len(plan.Unschedulable)}, nil
}
