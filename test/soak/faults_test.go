package soak

import (
	"context"
	"fmt"
	"syscall"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/mutation/certs"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/webhook"
)

const (
	restartAPIServer = "restart the API server"
	restartEtcd      = "restart etcd"
)

var faults = []struct {
	kind     string
	generate func(generator, *scenario) step
}{
	{"kill the leader", killLeader},
	{"kill Podtide", killPodtide},
	{restartAPIServer, killing(sandbox.APIServer)},
	{restartEtcd, killing(sandbox.Etcd)},
	{"throttle", throttle},
	{"lose replies", loseReplies},
	{"run out of capacity", runOutOfCapacity},
	{"lose machines", loseMachines},
	{"stop the scheduler", stopScheduler},
	{"break the repository", breakRepository},
	{"expire the certificate", expireCertificate},
	{"step the clock", stepClock},
	{"freeze the leader", freezeLeader},
	{"partition the leader", partitionLeader},
	{"lag the caches", lagCaches},
	{"register again", registerAgain},
	{"reject pods", rejectPods},
	{"kill the extender", killing(sandbox.Placement)},
	{"freeze the extender", freezeExtender},
	{"break the metrics", breakMetrics},
	{"deliver part of a gang", starveGang},
}

func (r *run) kill(ctx context.Context, downFor time.Duration, names ...string) {
	for _, name := range names {
		process, release := r.hold(name)
		defer release()
		process.Kill()
	}
	pause(ctx, downFor)
}

func killing(names ...string) func(generator, *scenario) step {
	return func(rng generator, _ *scenario) step {
		downFor := rng.between(0, 2*time.Second)
		return step{detail: fmt.Sprint("for ", downFor), do: func(ctx context.Context, r *run) { r.kill(ctx, downFor, names...) }}
	}
}

func killPodtide(rng generator, s *scenario) step {
	victims := pick(rng, []string{sandbox.Webhook}, replicas[:1], replicas, append([]string{sandbox.Webhook}, replicas...))
	fault := killing(victims...)(rng, s)
	fault.detail = fmt.Sprint(victims, " ", fault.detail)
	return fault
}

func freezeExtender(rng generator, _ *scenario) step {
	frozenFor := rng.between(time.Second, 8*time.Second)
	return step{detail: fmt.Sprint("for ", frozenFor), do: func(ctx context.Context, r *run) {
		r.freeze(sandbox.Placement, func() { pause(ctx, frozenFor) })
	}}
}

// freeze suspends a process during a function, unless another fault has killed it.
func (r *run) freeze(name string, during func()) {
	process := r.Process(name)
	pid := process.PID()
	if pid == 0 || syscall.Kill(pid, syscall.SIGSTOP) != nil {
		return
	}
	during()
	if process.PID() == pid {
		_ = syscall.Kill(pid, syscall.SIGCONT)
	}
}

func stopScheduler(rng generator, _ *scenario) step {
	downFor := rng.between(time.Second, 4*time.Second)
	return step{detail: fmt.Sprint("for ", downFor), do: func(ctx context.Context, r *run) {
		scheduler, release := r.hold(sandbox.PackingScheduler)
		defer release()
		r.expect(ctx, podsMutated, func() error {
			_ = scheduler.Stop() // At worst it is killed, and its Lease expires.
			pod, err := r.dryRunPod(ctx)
			if err == nil && pod.Spec.SchedulerName != corev1.DefaultSchedulerName {
				return fmt.Errorf("new pods still go to %s, which is stopped", pod.Spec.SchedulerName)
			}
			return err
		})
		pause(ctx, downFor)
	}}
}

const (
	policyFile = "solo.rego"
	goodPolicy = `package podtide.policies.solo

defaults contains {"spec": {"tolerations": [{"key": "solo", "operator": "Exists"}]}} if input.object.metadata.labels.app == "solo"
`
)

// breakRepository leaves the policy repository broken for the rest of the run, so the last good revision must survive every other fault.
func breakRepository(rng generator, _ *scenario) step {
	const noToleration = "package podtide.policies.solo\n"
	commit := func(files map[string]string) func(context.Context, *run) {
		return func(_ context.Context, r *run) { r.repository.Commit(files) }
	}
	return pick(rng,
		step{detail: "with a failing test", do: commit(map[string]string{policyFile: noToleration, "solo_test.rego": "package solo_test\ntest_it if false\n"})},
		step{detail: "with a syntax error", do: commit(map[string]string{policyFile: noToleration + "warn contains }"})},
		step{detail: "by deleting its branch", do: func(_ context.Context, r *run) { r.repository.Git("update-ref", "-d", "refs/heads/main") }},
		step{detail: "by taking it down", do: func(_ context.Context, r *run) { r.repository.Down.Store(true) }},
	)
}

func (e *environment) fixRepository() {
	e.repository.Down.Store(false)
	e.repository.Git("reset", "--hard", e.goodCommit)
}

// expireCertificate leaves the Secret and the CA bundle as they would be after more than a year without Podtide.
func expireCertificate(rng generator, _ *scenario) step {
	whileDown := rng.IntN(2) == 0
	return step{detail: fmt.Sprintf("(webhook down: %t)", whileDown), do: func(ctx context.Context, r *run) {
		if whileDown {
			process, release := r.hold(sandbox.Webhook)
			defer release()
			process.Kill()
		}
		r.retry(ctx, func() error {
			expired, err := certs.Issue([]string{"127.0.0.1"}, time.Now().AddDate(-1, 0, -2))
			if err != nil {
				return err
			}
			secret, configuration := &corev1.Secret{}, &registrationv1.MutatingWebhookConfiguration{}
			if err := r.Get(ctx, client.ObjectKey{Namespace: v1alpha1.DefaultNamespace, Name: webhook.SecretName}, secret); err != nil {
				return err
			}
			secret.Data = map[string][]byte{corev1.TLSCertKey: expired.Certificate, corev1.TLSPrivateKeyKey: expired.Key, "ca.crt": expired.CA}
			if err := r.Update(ctx, secret); err != nil {
				return err
			}
			if err := r.Get(ctx, client.ObjectKey{Name: webhook.ConfigurationName}, configuration); err != nil {
				return err
			}
			configuration.Webhooks[0].ClientConfig.CABundle = expired.CA
			return r.Update(ctx, configuration)
		})
	}}
}

// stepClock makes the working-hours clock jump. The node controllers use the host's clock, which a test cannot change,
// so just after a cordon it shifts the timestamps that they have written in the opposite direction.
func stepClock(rng generator, _ *scenario) step {
	by := time.Duration(pick(rng, -1, -1, 1)*(1+rng.IntN(72))) * time.Hour
	return step{detail: fmt.Sprint("by ", by), do: func(ctx context.Context, r *run) {
		r.history.await(ctx, cordon)
		r.clockAhead.Add(int64(by))
		for _, node := range r.history.now().nodes {
			r.retry(ctx, func() error { return client.IgnoreNotFound(r.shiftTimestamps(ctx, node.Name, -by)) })
		}
		r.retry(ctx, func() error {
			group := r.sharedGroup()
			if err := r.Get(ctx, client.ObjectKeyFromObject(group), group); err != nil || group.Status.LastMove == nil {
				return err
			}
			group.Status.LastMove.Time = group.Status.LastMove.Add(-by)
			return r.Status().Update(ctx, group)
		})
	}}
}

var timestampAnnotations = []string{v1alpha1.AnnotationUnneededSince, v1alpha1.AnnotationDrainingSince, v1alpha1.AnnotationKeptUntil}

func (r *run) shiftTimestamps(ctx context.Context, name string, by time.Duration) error {
	node := &corev1.Node{}
	if err := r.Get(ctx, client.ObjectKey{Name: name}, node); err != nil {
		return err
	}
	for _, annotation := range timestampAnnotations {
		if at, err := time.Parse(time.RFC3339Nano, node.Annotations[annotation]); err == nil {
			node.Annotations[annotation] = at.Add(by).Format(time.RFC3339Nano)
		}
	}
	return r.Update(ctx, node)
}
