// Package forecast says what Podtide would do: it applies working hours, creates in its head the pods that
// workloads lack, shapes them and plans for them. It calls the same cores as the controllers, and only reads.
package forecast

import (
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	"github.com/podtide/podtide/internal/autoscaling/snapshot"
	"github.com/podtide/podtide/internal/forecast/warmup"
	"github.com/podtide/podtide/internal/hours/inputs"
	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/mutation"
)

// Preview is the result of `podtide plan`. Its JSON form is public contract.
type Preview struct {
	plan.Plan
	Workloads []Workload `json:"workloads"`

	// Layout is set if the question asked for it.
	Layout   *Layout  `json:"-"`
	Warnings []string `json:"-"`
	// Denials are the workloads whose pods a policy refuses. They ask for no node.
	Denials []string `json:"-"`
}

// Workload is a workload's state by its working hours.
type Workload struct {
	Kind       string         `json:"kind"`
	Namespace  string         `json:"namespace"`
	Name       string         `json:"name"`
	State      v1alpha1.State `json:"state"`
	Replicas   int32          `json:"replicas"`
	NextChange time.Time      `json:"nextChange,omitzero"`
	plan.Reason
}

// Question is what to preview.
type Question struct {
	Reader client.Reader
	// OwnNamespace is Podtide's.
	OwnNamespace string
	At           time.Time
	// Scalable names the CRDs of further resources that working hours apply to.
	Scalable []string
	// Documents are the files behind Reader, if it reads files. They are searched for workloads of kinds that cannot be planned.
	Documents []manifest.Document
	// Mutator, if set, makes the question a hypothetical one: workloads get the pods they would have at that time,
	// and waiting periods count as over. Otherwise the answer is what the controllers would do now.
	Mutator *mutation.Mutator
	// Served gives warm-up its policies where there is no Mutator. The default reads them through Reader.
	Served *Served
	// WithLayout asks for every node's pods, before and after.
	WithLayout bool
	// HasStatus, if set, tells an object that was written with a status from one whose status is all zeros.
	HasStatus func(client.Object) bool
}

// ObjectError is a fault in one object of the input.
type ObjectError struct {
	Object         client.Object
	Field, Message string
}

func (e *ObjectError) Error() string {
	return client.ObjectKeyFromObject(e.Object).String() + ": " + e.Field + ": " + e.Message
}

// Answer makes the preview.
func Answer(ctx context.Context, q Question) (*Preview, error) {
	q.Reader = withoutHelmTests{q.Reader}
	cluster, entries, err := read(ctx, q)
	if err != nil {
		return nil, err
	}
	p, before := &Preview{Workloads: []Workload{}}, cluster.Pods
	for _, entry := range entries {
		p.addWorkload(entry)
	}
	p.Warnings = append(p.Warnings, warnOfUnplannedKinds(q.Documents, cluster.Pods, entries)...)
	if q.Mutator != nil {
		if err := p.simulate(ctx, q, cluster, entries); err != nil {
			return nil, err
		}
	}
	demands, warnings, err := WarmUp(ctx, q, entries, warmup.Cluster{Pods: cluster.Pods, Claims: cluster.Claims})
	if err != nil {
		return nil, err
	}
	placeholders, _ := warmup.Placeholders(demands, cluster.Pods, q.At)
	cluster.Pods = append(slices.Clip(cluster.Pods), placeholders...)
	p.Warnings = slices.Concat(p.Warnings, warnings, warnOfGroupsWithoutOfferings(cluster), inferGroupsFromNodePools(cluster))
	p.Plan = planner.Decide(cluster, q.At)
	if q.WithLayout {
		p.Layout = buildLayout(cluster, before, &p.Plan)
	}
	return p, nil
}

func read(ctx context.Context, q Question) (*plan.Snapshot, []inputs.Entry, error) {
	cluster, err := snapshot.Read(ctx, q.Reader, snapshot.Listed)
	if err != nil {
		return nil, nil, err
	}
	kinds, err := inputs.KindsWith(ctx, q.Reader, q.Scalable)
	if err != nil {
		return nil, nil, err
	}
	entries, err := inputs.Read(ctx, inputs.Query{Reader: q.Reader, Kinds: kinds, Pods: cluster.Pods, OwnNamespace: q.OwnNamespace, Now: q.At})
	if q.Mutator != nil {
		applyAutoscalers(entries)
	}
	return cluster, entries, err
}

func (p *Preview) addWorkload(entry inputs.Entry) {
	object, decision := entry.Workload.Object, entry.Decision
	p.Workloads = append(p.Workloads, Workload{
		Kind: entry.Workload.Kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName(),
		State: decision.State, Replicas: decision.Replicas, NextChange: decision.NextChange.UTC(),
		Reason: plan.Reason{Code: string(decision.Reason.Code), Message: decision.Reason.Message},
	})
	for _, warning := range decision.Warnings {
		p.Warnings = append(p.Warnings, title(entry.Workload.Kind.Kind, object)+": "+warning.Message)
	}
}

func title(kind string, object client.Object) string {
	return kind + " " + object.GetNamespace() + "/" + object.GetName()
}
