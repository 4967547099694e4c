package override

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/hours"
)

// related holds the other objects that affect a request, as far as the user is allowed to read them.
type related struct {
	namespaces map[string]metav1.ObjectMeta
	// The other fields are set only for sleep, which applies to a single namespace.
	schedules             map[string]*hours.Schedule
	byName, scaledObjects map[hours.Ref]*hours.Workload
}

// readRelated never fails, because a request must need no permissions beyond its workloads. It warns of what it could not read.
func readRelated(ctx context.Context, reader client.Reader, all []hours.Workload, request Request) (r *related, warnings []string) {
	r = &related{
		namespaces: map[string]metav1.ObjectMeta{}, schedules: map[string]*hours.Schedule{},
		byName: map[hours.Ref]*hours.Workload{}, scaledObjects: map[hours.Ref]*hours.Workload{},
	}
	if request.Restore {
		var namespaces corev1.NamespaceList
		if err := reader.List(ctx, &namespaces); err != nil {
			warnings = append(warnings, fmt.Sprintf("counts that kube-downscaler saved may be left unrestored, as the namespaces could not be read: %v", err))
		}
		for _, namespace := range namespaces.Items {
			r.namespaces[namespace.Name] = namespace.ObjectMeta
		}
	}
	if request.State != v1alpha1.StateAsleep {
		return r, warnings
	}
	var namespace corev1.Namespace
	if reader.Get(ctx, client.ObjectKey{Name: request.Namespace}, &namespace) != nil {
		warnings = append(warnings, fmt.Sprintf("could not read namespace %s; if it has the label %s=%s, workloads with no hours of their own stay awake",
			request.Namespace, v1alpha1.LabelSchedule, v1alpha1.ScheduleAlways))
	}
	r.namespaces[request.Namespace] = namespace.ObjectMeta
	// asleep-until overrides any Schedule. Schedules matter only because they opt a workload in to other tools' annotations.
	var schedules v1alpha1.ScheduleList
	if reader.List(ctx, &schedules) == nil {
		for i := range schedules.Items {
			r.schedules[schedules.Items[i].Name] = hours.NewSchedule(&schedules.Items[i])
		}
	}
	for _, w := range all {
		r.byName[w.Ref()] = &w
		if w.Target.Name != "" {
			r.scaledObjects[w.Target] = &w
		}
	}
	return r, warnings
}

// sleepBlocker returns why a workload would stay awake for the whole of a request to sleep, if it would.
func (r *related) sleepBlocker(w hours.Workload, request Request) (hours.Reason, bool) {
	in := hours.Input{
		Workload: w, Namespace: r.namespaces[request.Namespace], ScaledObject: r.scaledObjects[w.Ref()], Target: r.byName[w.Target],
		OwnNamespace: request.OwnNamespace, Now: request.Now,
	}
	in.Schedule = r.schedules[in.ScheduleName()]
	d := hours.Decide(in)
	switch d.Reason.Code {
	case hours.CodeAlways, hours.CodeProtectedNamespace, hours.CodeWouldDeleteClaims, hours.CodeExempt, hours.CodeInvalidAnnotation:
		return d.Reason, d.NextChange.IsZero() || !d.NextChange.Before(request.Until)
	}
	return d.Reason, false
}
