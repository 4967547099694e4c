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

// related is what bears on a request besides the workload itself, as far as the user may read it.
type related struct {
	namespaces map[string]metav1.ObjectMeta
	// The rest is read only for sleep, which is within one namespace.
	schedules             map[string]*hours.Schedule
	byName, scaledObjects map[hours.Ref]*hours.Workload
}

// readRelated never fails, since a request needs no rights beyond its workloads. It warns of what it could not see.
func readRelated(ctx context.Context, reader client.Reader, all []hours.Workload, request Request) (s *related, warnings []string) {
	s = &related{
		namespaces: map[string]metav1.ObjectMeta{}, schedules: map[string]*hours.Schedule{},
		byName: map[hours.Ref]*hours.Workload{}, scaledObjects: map[hours.Ref]*hours.Workload{},
	}
	if request.Restore {
		var namespaces corev1.NamespaceList
		if err := reader.List(ctx, &namespaces); err != nil {
			warnings = append(warnings, fmt.Sprintf("counts that kube-downscaler saved may be left unrestored, as the namespaces could not be read: %v", err))
		}
		for _, namespace := range namespaces.Items {
			s.namespaces[namespace.Name] = namespace.ObjectMeta
		}
	}
	if request.State != v1alpha1.StateAsleep {
		return s, warnings
	}
	var namespace corev1.Namespace
	if reader.Get(ctx, client.ObjectKey{Name: request.Namespace}, &namespace) != nil {
		warnings = append(warnings, fmt.Sprintf("could not read namespace %s; if it has the label %s=%s, workloads with no hours of their own stay awake",
			request.Namespace, v1alpha1.LabelSchedule, v1alpha1.ScheduleAlways))
	}
	s.namespaces[request.Namespace] = namespace.ObjectMeta
	// A request to sleep beats any Schedule, so they matter only for whether other tools' annotations count.
	var schedules v1alpha1.ScheduleList
	if reader.List(ctx, &schedules) == nil {
		for i := range schedules.Items {
			s.schedules[schedules.Items[i].Name] = hours.NewSchedule(&schedules.Items[i])
		}
	}
	for _, w := range all {
		s.byName[w.Ref()] = &w
		if w.Target.Name != "" {
			s.scaledObjects[w.Target] = &w
		}
	}
	return s, warnings
}

// sleepBlocker returns why a workload that carries a request to sleep would stay awake to the end of it.
func (s *related) sleepBlocker(w hours.Workload, request Request) (hours.Reason, bool) {
	in := hours.Input{
		Workload: w, Namespace: s.namespaces[request.Namespace], ScaledObject: s.scaledObjects[w.Ref()], Target: s.byName[w.Target],
		OwnNamespace: request.OwnNamespace, Now: request.Now,
	}
	in.Schedule = s.schedules[in.ScheduleName()]
	d := hours.Decide(in)
	switch d.Reason.Code {
	case hours.CodeAlways, hours.CodeProtectedNamespace, hours.CodeWouldDeleteClaims, hours.CodeExempt, hours.CodeInvalidAnnotation:
		return d.Reason, d.NextChange.IsZero() || !d.NextChange.Before(request.Until)
	}
	return d.Reason, false
}
