package revision_test

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/recorder"

	"github.com/podtide/podtide/internal/mutation/policy"
	"github.com/podtide/podtide/internal/mutation/policy/revision"
	"github.com/podtide/podtide/internal/mutation/policy/source"
)

type replica struct {
	*revision.Poller
	recorder.EventRecorder
	t         *testing.T
	directory string
	tested    int
	testErr   error
	reasons   []string
}

func newReplica(t *testing.T, cluster client.Client) *replica {
	r := &replica{t: t, directory: t.TempDir()}
	from, err := source.Parse(r.directory)
	if err != nil {
		t.Fatal(err)
	}
	r.Poller = &revision.Poller{
		Source: from, Interval: time.Hour, Namespace: "podtide-system", APIReader: cluster, Writer: cluster, Events: r, Log: logr.Discard(),
		Test: func(context.Context, policy.Files) error {
			r.tested++
			return r.testErr
		},
	}
	return r
}

func (r *replica) Eventf(_, _ runtime.Object, _, reason, _, _ string, _ ...any) {
	r.reasons = append(r.reasons, reason)
}

// poll gives the replica one policy, polls, and returns whether a policy of that name is being served.
func (r *replica) poll(name, rules string) (served bool, err error) {
	if err := os.WriteFile(filepath.Join(r.directory, "p.rego"), []byte("package podtide.policies."+name+"\n"+rules), 0o600); err != nil {
		r.t.Fatal(err)
	}
	err = r.Poll(r.t.Context())
	return r.serves(name), err
}

func (r *replica) serves(name string) bool {
	return r.Serving() != nil && slices.Contains(r.Serving().Names(), name)
}

func TestEachRevisionGetsOneTestRunAndOneEvent(t *testing.T) {
	r := newReplica(t, fake.NewFakeClient())
	for _, rules := range []string{"", "", "broken {", "broken {"} {
		if _, err := r.poll("one", rules); !r.serves("one") || (err != nil) != (rules != "") {
			t.Fatalf("after %q: serving %v, error %v", rules, r.Serving(), err)
		}
	}
	if diff := cmp.Diff([]string{"RevisionServed", "RevisionRefused"}, r.reasons); diff != "" || r.tested != 2 {
		t.Errorf("%d tests; Events (-want +got):\n%s", r.tested, diff)
	}
}

func TestAReplicaThatIsBehindAndFailingTakesTheOthersRevision(t *testing.T) {
	cluster := fake.NewFakeClient()
	behind, ahead := newReplica(t, cluster), newReplica(t, cluster)
	_, _ = behind.poll("one", "")
	_, _ = ahead.poll("two", "")
	_, _ = behind.poll("three", "broken {")
	stored, err := revision.Read(t.Context(), cluster, "podtide-system")
	if err != nil || !behind.serves("two") || stored.Revision != ahead.Serving().Revision {
		t.Errorf("it serves %v, and the cluster holds %+v; error %v", behind.Serving().Names(), stored.Status, err)
	}
}

func TestATestThatCouldNotRunIsTriedAgain(t *testing.T) {
	r := newReplica(t, fake.NewFakeClient())
	r.testErr = os.ErrPermission
	if served, err := r.poll("one", ""); served || err == nil {
		t.Fatal("an untested revision is served")
	}
	r.testErr = nil
	if served, err := r.poll("one", ""); !served {
		t.Errorf("the revision stays refused: %v", err)
	}
}

func TestTestsThatNeverFinishAreTriedLessAndLessOften(t *testing.T) {
	r := newReplica(t, fake.NewFakeClient())
	r.testErr = context.DeadlineExceeded
	var testedAt []int
	for poll := 1; poll <= 100; poll++ {
		if _, err := r.poll("one", ""); err == nil || !strings.Contains(err.Error(), "will be tried again") {
			t.Fatalf("poll %d gives %v", poll, err)
		}
		if r.tested > len(testedAt) {
			testedAt = append(testedAt, poll)
		}
	}
	if diff := cmp.Diff([]int{1, 2, 4, 8, 16, 32, 64, 96}, testedAt); diff != "" {
		t.Errorf("the polls that ran the tests (-want +got):\n%s", diff)
	}
	r.testErr = nil
	if served, err := r.poll("two", ""); !served {
		t.Errorf("a new revision has to wait: %v", err)
	}
}

func TestAFirstTestThatTimesOutDoesNotStopThePoller(t *testing.T) {
	r := newReplica(t, fake.NewFakeClient())
	if err := os.WriteFile(filepath.Join(r.directory, "p.rego"), []byte("package podtide.policies.one"), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	r.Interval = time.Millisecond
	r.Test = func(context.Context, policy.Files) error {
		if r.tested++; r.tested == 2 {
			stop()
		}
		return context.DeadlineExceeded
	}
	if err := r.Start(ctx); err != nil {
		t.Errorf("it ends after %d tests: %v", r.tested, err)
	}
}

func TestARevisionTooLargeToKeepIsRefused(t *testing.T) {
	var noise strings.Builder
	for noise.Len() < 2<<20 {
		noise.WriteString("# " + rand.Text() + "\n")
	}
	if served, err := newReplica(t, fake.NewFakeClient()).poll("one", noise.String()); served || err == nil || !strings.Contains(err.Error(), "ConfigMap") {
		t.Errorf("served is %t, and the error %v", served, err)
	}
}

func TestABrokenDirectoryWithNoFallbackStopsThePoller(t *testing.T) {
	r := newReplica(t, fake.NewFakeClient())
	_, _ = r.poll("one", "broken {")
	if err := r.Start(t.Context()); err == nil || !strings.Contains(err.Error(), "p.rego:2") {
		t.Errorf("got %v", err)
	}
}

func TestTheSourcesSettingsOverrideTheInstallsAndBothAreStored(t *testing.T) {
	for data, want := range map[string]string{"": "installs", "settings: {scheduler: {lease: teams}}": "teams"} {
		cluster := fake.NewFakeClient()
		r := newReplica(t, cluster)
		r.Settings = []byte("settings: {scheduler: {lease: installs}}")
		if err := os.WriteFile(filepath.Join(r.directory, "data.yaml"), []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := r.poll("one", ""); err != nil {
			t.Fatal(err)
		}
		stored, _ := revision.Read(t.Context(), cluster, "podtide-system")
		kept, err := stored.Policies()
		if err != nil || kept.SchedulerLease() != want || r.Serving().SchedulerLease() != want {
			t.Errorf("with the data %q, the Lease is %s, want %s here and as stored; error %v", data, r.Serving().SchedulerLease(), want, err)
		}
	}
}

func TestAWrongSettingOfTheInstallsIsNamed(t *testing.T) {
	r := newReplica(t, fake.NewFakeClient())
	r.Settings = []byte("settings:\n  wait:\n    imag: x")
	if _, err := r.poll("one", ""); err == nil || !strings.Contains(err.Error(), "--policy-settings:3: there is no setting wait.imag") {
		t.Errorf("got %v", err)
	}
}
