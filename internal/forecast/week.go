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
	// maxScaleTimes bounds the times at which a week's workloads change, since each may need a plan of its own.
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

	Findings *Preview `json:"-"`
}

// Span is the time from one instant until just before another.
type Span struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// WeekWorkload is when a workload is awake.
type WeekWorkload struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Awake     []Span `json:"awake"`
}

// WeekPeriod is a time in which no workload changes.
type WeekPeriod struct {
	Span
	Nodes       int     `json:"nodes"`
	CostPerHour float64 `json:"costPerHour"`
	// Unschedulable counts the pods that no machine would help, and that so cost nothing here.
	Unschedulable int `json:"unschedulable"`
}

// WeekTotal is what a week takes.
type WeekTotal struct {
	NodeHours float64 `json:"nodeHours"`
	Cost      float64 `json:"cost"`
}

func (t *WeekTotal) add(p WeekPeriod, length time.Duration) {
	t.NodeHours = math.Round((t.NodeHours+float64(p.Nodes)*length.Hours())*1e6) / 1e6
	t.Cost = math.Round((t.Cost+p.CostPerHour*length.Hours())*1e6) / 1e6
}

// scaleEvent is a workload's count from some time on.
type scaleEvent struct {
	entry    int
	replicas int32
}

// AnswerWeek plays the seven days from q.At, which needs a Mutator. Each period is planned from empty groups.
func AnswerWeek(ctx context.Context, q Question) (*Week, error) {
	q.Reader = withoutHelmTests{q.Reader}
	cluster, entries, err := read(ctx, q)
	if err != nil {
		return nil, err
	}
	from := q.At.UTC().Truncate(time.Second)
	w := &Week{From: from, Until: from.Add(week), Workloads: []WeekWorkload{}, Findings: &Preview{}}
	steps := map[time.Time][]scaleEvent{from: nil}
	counts := make([]int32, len(entries))
	for i, entry := range entries {
		w.Findings.addWorkload(entry)
		counts[i] = w.simulateWorkload(i, entry, steps)
		if len(steps) > maxScaleTimes {
			return nil, &ObjectError{Object: entry.Workload.Object, Field: "metadata", Message: fmt.Sprintf("with its hours, workloads change at more than %d times in the week; plan fewer of them", maxScaleTimes)}
		}
	}
	w.Findings.Warnings = slices.Concat(w.Findings.Warnings, warnOfUnplannedKinds(q.Documents, cluster.Pods, entries), inferGroupsFromNodePools(cluster))
	removeGroupNodes(cluster)

	known := map[string]WeekPeriod{}
	price := func(findings *Preview) (WeekPeriod, error) {
		key := fmt.Sprint(counts)
		if period, found := known[key]; found {
			return period, nil
		}
		period, err := findings.planFromEmptyGroups(ctx, q, *cluster, entries, counts)
		known[key] = period
		return period, err
	}
	allAwake, err := price(w.Findings)
	if err != nil {
		return nil, err
	}
	w.AlwaysOn.add(allAwake, week)
	times := append(slices.SortedFunc(maps.Keys(steps), time.Time.Compare), w.Until)
	for i, start := range times[:len(times)-1] {
		for _, s := range steps[start] {
			counts[s.entry] = s.replicas
		}
		period, err := price(&Preview{})
		if err != nil {
			return nil, err
		}
		period.Span = Span{start, times[i+1]}
		w.Periods = append(w.Periods, period)
		w.Total.add(period, period.Until.Sub(start))
	}
	return w, nil
}

// simulateWorkload carries out each decision on a workload in turn, notes its counts in steps, and returns its count if always on.
func (w *Week) simulateWorkload(index int, entry inputs.Entry, steps map[time.Time][]scaleEvent) (alwaysOn int32) {
	in, object := entry.Input, entry.Workload.Object
	row := WeekWorkload{Kind: entry.Workload.Kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName(), Awake: []Span{}}
	last := int32(-1)
	for in.Now = w.From; in.Now.Before(w.Until) && len(steps) <= maxScaleTimes; {
		d := hours.Decide(in)
		if in.ScaledObject != nil && d.State == v1alpha1.StateAsleep {
			d.Replicas = min(d.Replicas, d.AsleepReplicas)
		} else if in.ScaledObject != nil {
			d.Replicas = d.AwakeReplicas
		}
		if alwaysOn = max(alwaysOn, d.AwakeReplicas, d.Replicas); d.Replicas != last {
			steps[in.Now], last = append(steps[in.Now], scaleEvent{index, d.Replicas}), d.Replicas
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

// removeGroupNodes takes away the groups' machines, and leaves their pods waiting for others.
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

// planFromEmptyGroups plans for the given counts on a copy of the cluster.
func (p *Preview) planFromEmptyGroups(ctx context.Context, q Question, cluster plan.Snapshot, entries []inputs.Entry, counts []int32) (WeekPeriod, error) {
	cluster.Pods, cluster.Claims, cluster.StorageClasses = slices.Clone(cluster.Pods), slices.Clone(cluster.Claims), slices.Clone(cluster.StorageClasses)
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Decision.Replicas = counts[i]
	}
	if err := p.simulate(ctx, q, &cluster, entries); err != nil {
		return WeekPeriod{}, err
	}
	plan := planner.Provision(&cluster, q.At)
	return WeekPeriod{Nodes: len(plan.Launch), CostPerHour: plan.CostPerHour.After, Unschedulable: len(plan.Unschedulable)}, nil
}
