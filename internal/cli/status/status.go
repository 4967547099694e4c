// Package status gathers the state of a cluster for `podtide status` and `podtide explain`. It changes nothing.
package status

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/plan"
	"github.com/podtide/podtide/internal/autoscaling/planner"
	"github.com/podtide/podtide/internal/autoscaling/snapshot"
	"github.com/podtide/podtide/internal/forecast"
	"github.com/podtide/podtide/internal/hours"
)

// Status is the result of `podtide status`. Its JSON form is public contract.
type Status struct {
	Groups        []Group              `json:"groups"`
	Machines      []plan.Machine       `json:"machines"`
	Overdue       []plan.Overdue       `json:"overdue"`
	Drifted       []plan.Drifted       `json:"drifted"`
	Unschedulable []plan.Unschedulable `json:"unschedulable"`
	CostPerHour   float64              `json:"costPerHour"`
	Schedules     []Schedule           `json:"schedules"`
	Hours         Hours                `json:"hours"`
}

// Group is a NodeGroup's size, cost and health.
type Group struct {
	Name        string  `json:"name"`
	MinSize     int32   `json:"minSize"`
	MaxSize     int32   `json:"maxSize"`
	Machines    int     `json:"machines"`
	ReadyNodes  int     `json:"readyNodes"`
	CostPerHour float64 `json:"costPerHour"`
	// Problems say why the group cannot launch some or all of its machine types.
	Problems []string `json:"problems"`
}

// Schedule is a Schedule's state as its controller last wrote it.
type Schedule struct {
	Name       string         `json:"name"`
	State      v1alpha1.State `json:"state"`
	NextChange time.Time      `json:"nextChange,omitzero"`
	Zone       *time.Location `json:"-"`
}

// Read returns the status at a time.
func Read(ctx context.Context, reader client.Reader, ownNamespace string, now time.Time) (*Status, error) {
	ownNamespace = cmp.Or(ownNamespace, v1alpha1.DefaultNamespace)
	cluster, err := readCluster(ctx, reader, ownNamespace, now)
	if err != nil {
		return nil, err
	}
	plan := planner.Decide(cluster, now)
	s := &Status{Groups: []Group{}, Machines: plan.Machines, Overdue: plan.Overdue, Drifted: plan.Drifted, Unschedulable: plan.Unschedulable, CostPerHour: plan.CostPerHour.Before, Schedules: []Schedule{}}
	for _, summary := range plan.Groups {
		s.Groups = append(s.Groups, Group{
			Name: summary.Group.Name, MinSize: summary.Group.Spec.MinSize, MaxSize: summary.Group.Spec.MaxSize,
			Machines: summary.Machines, ReadyNodes: summary.ReadyNodes, CostPerHour: summary.CostPerHour,
			Problems: problems(summary.Group, cluster.Requests, plan.Shortfalls, now),
		})
	}
	for _, schedule := range cluster.Schedules {
		entry := Schedule{Name: schedule.Name, State: schedule.Status.State, Zone: hours.NewSchedule(&schedule).Zone()}
		if next := schedule.Status.NextChange; next != nil {
			entry.NextChange = next.UTC()
		}
		s.Schedules = append(s.Schedules, entry)
	}
	s.Hours, err = readHours(ctx, reader, cluster, plan.Machines, ownNamespace, now)
	return s, err
}

func readCluster(ctx context.Context, reader client.Reader, ownNamespace string, now time.Time) (*plan.Snapshot, error) {
	cluster, err := snapshot.ReadStored(ctx, reader, ownNamespace)
	if err == nil {
		_, err = forecast.AddProvisioningRequests(ctx, forecast.Options{Reader: reader, OwnNamespace: ownNamespace, At: now}, cluster)
	}
	return cluster, err
}

func problems(group *v1alpha1.NodeGroup, requests []v1alpha1.NodeRequest, shortfalls []plan.Shortfall, now time.Time) []string {
	found := []string{}
	switch ready := meta.FindStatusCondition(group.Status.Conditions, v1alpha1.ConditionReady); {
	case ready == nil:
		found = append(found, "no controller has reconciled this group; is `podtide serve` running with the nodes component?")
	case ready.Status != "True":
		found = append(found, ready.Message)
	}
	if stopped := meta.FindStatusCondition(group.Status.Conditions, v1alpha1.ConditionRolloutStopped); stopped != nil {
		found = append(found, stopped.Message)
	}
	for _, request := range requests {
		if failure := request.Status.Failure; failure != nil && request.Spec.Group == group.Name && failure.SetAsideUntil.After(now) {
			problem := request.Spec.Machine + " is in back-off: " + failure.Message
			if !slices.Contains(found, problem) {
				found = append(found, problem)
			}
		}
	}
	for _, shortfall := range shortfalls {
		if shortfall.Group == group.Name {
			found = append(found, shortfall.Message)
		}
	}
	return found
}
