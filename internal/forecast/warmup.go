package forecast

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/internal/forecast/warmup"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/inputs"
	"github.com/podtide/podtide/internal/hours/podrecord"
	"github.com/podtide/podtide/internal/mutation"
	"github.com/podtide/podtide/internal/mutation/facts"
)

// WarmUp returns the stand-ins for the workloads that are about to wake, and says which of them get fewer than they ask for.
// Without a Mutator it uses the policies that the cluster serves. What any other webhook did is in the record of the last run.
func WarmUp(ctx context.Context, q Question, entries []inputs.Entry, cluster warmup.Cluster) (demands []warmup.Demand, warnings []string, err error) {
	var workloads []warmup.Candidate
	wakeTimes := map[*hours.Schedule]time.Time{}
	for _, entry := range entries {
		schedule := entry.Input.Schedule
		if _, known := wakeTimes[schedule]; !known {
			wakeTimes[schedule] = warmup.Opening(schedule, q.At)
		}
		if warmup.IsDue(entry.Entry, wakeTimes[schedule]) {
			workloads = append(workloads, warmup.Candidate{Entry: entry.Entry, Schedule: schedule})
		}
	}
	if len(workloads) == 0 {
		return nil, nil, nil
	}
	s := &simulation{Preview: &Preview{}, mutator: q.Mutator}
	if s.mutator == nil {
		policies, stale, err := cmp.Or(q.Served, &Served{Reader: q.Reader, Namespace: q.OwnNamespace}).loadOrFallBack(ctx)
		if err != nil {
			return nil, nil, err
		}
		warnings = stale
		source := facts.FromFiles(withoutConfigMaps{q.Reader})
		source.OwnNamespace = q.OwnNamespace
		s.mutator = &mutation.Mutator{Policies: policies, Facts: source}
	}
	if s.admission, err = readAdmission(ctx, q.Reader); err != nil {
		return nil, nil, err
	}
	var quotas corev1.ResourceQuotaList
	if err := q.Reader.List(ctx, &quotas); err != nil {
		return nil, nil, fmt.Errorf("list ResourceQuotas: %w", err)
	}
	cluster.Quotas = quotas.Items

	var admitted []warmup.Candidate
	for _, workload := range workloads {
		// One tenant's broken template must not leave everyone else's nodes cold.
		if workload.Pod, err = s.expectedPod(ctx, workload.Workload); err != nil {
			warnings = append(warnings, "not warmed up: "+err.Error())
		} else if workload.Pod != nil {
			admitted = append(admitted, workload)
		}
	}
	for _, denial := range s.Denials {
		warnings = append(warnings, "not warmed up: "+denial)
	}
	demands, capped := warmup.Demands(admitted, cluster, q.At)
	return demands, append(warnings, capped...), ctx.Err()
}

// expectedPod returns nil if a policy denies the pod.
func (s *simulation) expectedPod(ctx context.Context, w hours.Workload) (*corev1.Pod, error) {
	c := podControllerOf(w)
	pod, err := s.admit(ctx, c, c.newPod(w.Object.GetName(), c.revision(nil)))
	if record, found := podrecord.Read(w.Object); found && pod != nil {
		record.ApplyTo(pod, &w.Template.Spec)
	}
	return pod, err
}

// withoutConfigMaps spares warm-up the right to read them. Global variables have no bearing on where a pod runs.
type withoutConfigMaps struct{ client.Reader }

func (r withoutConfigMaps) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if _, isConfigMaps := list.(*corev1.ConfigMapList); isConfigMaps {
		return nil
	}
	return r.Reader.List(ctx, list, options...)
}
