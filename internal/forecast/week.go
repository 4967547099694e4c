package forecast

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/offering"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	"github.com/podtide/podtide/internal/hours/inputs"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// Week is the result of `podtide plan --week`. Its JSON form is public contract.
type Week struct {
	Span
	Workloads []WeekWorkload `json:"workloads"`
	// Periods cover the week, each with the machines that its pods need.
	Periods  []WeekPeriod `json:"periods"`
	Total    WeekTotal    `json:"total"`
	AlwaysOn WeekTotal    `json:"alwaysOn"`
	// Today is the week on the groups' nodes as they are in the input.
	Today WeekTotal `json:"today,omitzero"`

	Findings *Result `json:"-"`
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

// RunWeek simulates the seven days from At, and needs a Mutator. Each period is planned as if the groups had no nodes.
func RunWeek(ctx context.Context, options Options) (*Week, error) {
	options.Reader = withoutHelmTests{options.Reader}
	cluster, workloads, warnings, err := read(ctx, options)
	if err != nil {
		return nil, err
	}
	entries := workloads.Entries
	timetable, err := NewTimetable(entries, options.At)
	if err != nil {
		return nil, err
	}
	w := &Week{Span: timetable.Span, Workloads: timetable.Workloads, Findings: &Result{}}
	for _, entry := range entries {
		w.Findings.addWorkload(entry)
	}
	w.Findings.Warnings = slices.Concat(w.Findings.Warnings, warnings, warnOfUnplannedKinds(options.Documents, cluster.Pods, entries), inferGroupsFromNodePools(cluster, options.catalog()))
	w.Today.add(currentNodes(cluster), week)
	removeGroupNodes(cluster)

	known, created := map[string]WeekPeriod{}, createdPods{}
	planPeriod := func(findings *Result, counts []int32) (WeekPeriod, error) {
		key := fmt.Sprint(counts)
		if period, found := known[key]; found {
			return period, nil
		}
		period, err := findings.planFromEmptyGroups(ctx, options, *cluster, entries, counts, created)
		known[key] = period
		return period, err
	}
	// This period goes first, since only the first creation of a pod reports its warnings and denials.
	allAwake, err := planPeriod(w.Findings, timetable.AlwaysOn)
	if err != nil {
		return nil, err
	}
	w.AlwaysOn.add(allAwake, week)
	for span, counts := range timetable.Periods() {
		period, err := planPeriod(&Result{}, counts)
		if err != nil {
			return nil, err
		}
		period.Span = span
		w.Periods = append(w.Periods, period)
		w.Total.add(period, span.Duration())
	}
	return w, nil
}

// currentNodes counts and prices the nodes that the groups have in the input.
func currentNodes(cluster *plan.Snapshot) (period WeekPeriod) {
	offerings := map[string][]offering.Offering{}
	for _, group := range cluster.Groups {
		offerings[group.Name] = group.Offerings
	}
	for i := range cluster.Nodes {
		if offered, inGroup := offerings[cluster.Nodes[i].Labels[v1alpha1.LabelNodeGroup]]; inGroup {
			own, _ := offering.OfNode(offered, &cluster.Nodes[i])
			period.Nodes, period.CostPerHour = period.Nodes+1, period.CostPerHour+own.PricePerHour
		}
	}
	return period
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
