package soak

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/kube/scheme"
	"github.com/podtide/podtide/internal/mutation/policy/source/gittest"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/scene"
)

const leaseDuration = 9 * time.Second

var replicas = []string{sandbox.Controllers, sandbox.SecondControllers}

// site is a sandbox with two replicas of the controllers, a policy repository and a clock. It serves one run after another.
type site struct {
	*sandbox.Sandbox
	client.WithWatch
	dir        string
	repository *gittest.Repository
	goodCommit string
	// held counts the faults that are keeping each process down.
	held         map[string]*atomic.Int32
	stopKeeping  func()
	network      *network
	closeProxies []func()
}

// newSite's repository lasts as long as owner, while a failure to start ends only t.
func newSite(owner, t *testing.T, podtide string, env ...string) *site {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "podtide-soak-")
	must(err)
	s := &site{dir: dir, repository: gittest.New(owner), held: map[string]*atomic.Int32{}, stopKeeping: func() {}}
	s.network = &network{holders: map[string]string{}, cuts: map[string][]*cut{}, excusedUntil: map[string]time.Time{}}
	s.goodCommit = s.repository.Commit(map[string]string{policyFile: goodPolicy})
	must(s.setClock(monday))
	s.Sandbox, err = sandbox.Start(t.Context(), sandbox.Options{
		Dir: dir, Podtide: podtide, TwoReplicas: true,
		Env:  append(env, "AWS_EC2_METADATA_DISABLED=true", "GOGC=400"),
		Args: []string{"--lease-duration=" + leaseDuration.String(), "--hours-clock-file=" + s.clockFile()},
		// Processor time is what limits the number of runs, and memory is not.
		ControlPlaneEnv: []string{"GOMAXPROCS=1", "GOGC=400"},
		ControllerManagerArgs: []string{
			"--controllers=deployment,replicaset,statefulset,daemonset,disruption,nodelifecycle,taint-eviction-controller,podgc,serviceaccount",
			// A new node otherwise keeps its not-ready taint for up to 5 seconds.
			"--node-monitor-period=500ms",
		},
	})
	must(err)
	owner.Cleanup(func() { s.close(true) })
	s.WithWatch, err = client.NewWithWatch(s.Config(), client.Options{Scheme: scheme.Scheme, FieldOwner: "soak"})
	must(err)

	daemons := scene.NewDaemonSet(metav1.NamespaceDefault, "agent", "cpu=100m", scene.Tolerates(soloTaint))
	office := &v1alpha1.Schedule{ObjectMeta: metav1.ObjectMeta{Name: schedule}}
	office.Spec = v1alpha1.ScheduleSpec{TimeZone: "UTC", Awake: []string{"Daily 08:00-20:00"}, WarmUp: scene.Duration("2h")}
	credentials := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: "podtide-git"}}
	credentials.Data = map[string][]byte{"token": []byte(gittest.Token), "ca.crt": s.repository.Authority}
	must(errors.Join(s.Create(t.Context(), daemons), s.Create(t.Context(), office), s.Create(t.Context(), credentials)))
	must(s.RestartWebhook(t.Context(), "--policies="+s.repository.URL, "--policies-interval=2s", "--replace-missed-pods", "--missed-pods-interval=2s"))
	for _, replica := range replicas {
		must(s.connect(t.Context(), replica))
	}
	s.keepRunning()
	return s
}

// close may be called again. A sandbox that has been through faults owes no clean shutdown.
func (s *site) close(keepLogs bool) {
	s.stopKeeping()
	for _, process := range s.Processes() {
		process.Kill()
	}
	_ = s.Stop()
	for _, closeProxy := range s.closeProxies {
		closeProxy()
	}
	if !keepLogs {
		_ = os.RemoveAll(s.dir)
	}
}

// keepRunning does a kubelet's job: it starts again any process that has exited, as a leader does that loses its Lease.
func (s *site) keepRunning() {
	ctx, cancel := context.WithCancel(context.Background())
	var keeping sync.WaitGroup
	s.stopKeeping = func() { cancel(); keeping.Wait() }
	for _, process := range s.Processes() {
		held, needsAPI := &atomic.Int32{}, process.Name() != sandbox.Etcd && process.Name() != sandbox.APIServer
		s.held[process.Name()] = held
		keeping.Go(func() {
			wait.UntilWithContext(ctx, func(ctx context.Context) {
				if process.PID() == 0 && (!needsAPI || s.Get(ctx, client.ObjectKey{Name: metav1.NamespaceDefault}, &corev1.Namespace{}) == nil) && held.Load() == 0 {
					_ = process.Start(ctx) // A fault may end it again before it is ready.
				}
			}, 200*time.Millisecond)
		})
	}
}

// hold keeps a process from being started again until release is called.
func (s *site) hold(name string) (process *sandbox.Process, release func()) {
	s.held[name].Add(1)
	return s.Process(name), func() { s.held[name].Add(-1) }
}

// leader returns the replica that leads a component, or "".
func (s *site) leader(ctx context.Context, component string) string {
	for _, name := range replicas {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.Process(name).MetricsURL(), nil)
		if err != nil {
			continue
		}
		// A frozen replica never answers.
		response, err := (&http.Client{Timeout: 2 * time.Second}).Do(request)
		if err != nil {
			continue
		}
		metrics, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if bytes.Contains(metrics, []byte(`leader_election_master_status{name="podtide-`+component+`"} 1`)) {
			return name
		}
	}
	return ""
}

func (s *site) clockFile() string { return filepath.Join(s.dir, "clock") }

func (s *site) setClock(to time.Time) error {
	return os.WriteFile(s.clockFile(), []byte(to.Format(time.RFC3339)), 0o600)
}
