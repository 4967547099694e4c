package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/kube/scheme"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/scene"
	"github.com/podtide/podtide/test/scraper"
)

// BenchmarkHoursBoundary times 5,000 Deployments in 500 selected namespaces across a boundary, and counts Podtide's requests after it.
// The controller manager is stopped, so that the CPU goes to Podtide and the API server and not to creating pods.
func BenchmarkHoursBoundary(b *testing.B) {
	const workloads, namespaces, quiet = 5000, 500, 30 * time.Second
	s, err := sandbox.Start(b.Context(), sandbox.Options{Dir: b.TempDir(), Podtide: podtide, Clock: officeHour(12)})
	must(b, err)
	b.Cleanup(func() { must(b, errors.Join(s.Err(), s.Stop())) })
	must(b, errors.Join(s.Process(sandbox.ControllerManager).Stop(), s.Process(sandbox.Controllers).Stop()))
	admin, err := client.New(s.Config(), client.Options{Scheme: scheme.Scheme})
	must(b, err)
	must(b, admin.Create(b.Context(), &v1alpha1.Schedule{
		ObjectMeta: metav1.ObjectMeta{Name: "office"},
		Spec:       v1alpha1.ScheduleSpec{TimeZone: "Europe/Berlin", Awake: []string{"Mon-Fri 08:00-19:00"}, NamespaceSelector: scene.Selector("env=dev"), AllowNamespaceHours: true},
	}))
	var creating errgroup.Group
	creating.SetLimit(16)
	for n := range namespaces {
		creating.Go(func() error { return createTeam(b, admin, fmt.Sprint("team-", n), workloads/namespaces) })
	}
	must(b, creating.Wait())

	metrics := func() scraper.Metrics { return scrape(b, s.Process(sandbox.Controllers)) }
	changed := func() float64 { return metrics().Sum("podtide_hours_actions_total") }
	cross := func(boundary time.Time, unit string) {
		must(b, s.SetClock(b.Context(), boundary.Add(-15*time.Second)))
		for changed() < workloads {
			if s.Now().Sub(boundary) > 5*time.Minute {
				b.Fatalf("only %v workloads changed in five minutes", changed())
			}
			time.Sleep(250 * time.Millisecond)
		}
		b.ReportMetric(s.Now().Sub(boundary).Seconds(), unit)
	}
	cross(officeHour(24+19), "s-to-sleep")
	cross(officeHour(48+8), "s-to-wake")

	// Leases are renewed with PUT, which Podtide uses for nothing else. Events lag behind the writes, so the loop waits for them.
	requests := func() float64 {
		now := metrics()
		return now.Sum("rest_client_requests_total") - now.Sum("rest_client_requests_total", "method=PUT")
	}
	for last, tries := -1.0, 0; last != requests() && tries < 30; tries++ {
		last = requests()
		time.Sleep(2 * time.Second)
	}
	before := requests()
	time.Sleep(quiet)
	b.ReportMetric(before/workloads, "requests/workload")
	b.ReportMetric(requests()-before, "idle-requests/30s")
	b.ReportMetric(metrics().Sum("process_resident_memory_bytes")/(1<<20), "MiB")
	b.ReportMetric(0, "ns/op")
}

func createTeam(b *testing.B, admin client.Client, name string, deployments int) error {
	err := admin.Create(b.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"env": "dev"}}})
	// Each team has hours of its own, in a NamespaceSchedule whose status changes at each boundary.
	if err == nil {
		err = admin.Create(b.Context(), &v1alpha1.NamespaceSchedule{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: v1alpha1.NamespaceScheduleName}, Spec: v1alpha1.NamespaceScheduleSpec{Holidays: []string{"2099-12-25"}}})
	}
	for i := 0; i < deployments && err == nil; i++ {
		app := fmt.Sprint("app-", i)
		err = admin.Create(b.Context(), &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: app},
			Spec:       appsv1.DeploymentSpec{Replicas: new(int32(2)), Selector: scene.Selector("app=" + app), Template: scene.Template(app, "")},
		})
	}
	return err
}
