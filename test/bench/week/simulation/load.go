package simulation

import (
	"context"
	"errors"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/test/bench/rig"
	"github.com/podtide/podtide/test/bench/scaling"
)

// begin sets the clock and the replica counts, and starts the phase's Jobs.
func (r *run) begin(ctx context.Context, last, p phase) (err error) {
	c := r.cluster
	c.Want = map[string]int32{}
	for _, w := range r.team {
		c.Want[w.name] = w.running(p, r.setup.WorkingHours)
	}
	if p.open {
		err = r.setClock(p)
	}
	err = errors.Join(err, rig.Each(ctx, len(r.team), func(i int) error {
		switch w := r.team[i]; {
		case w.namespace == batch:
			if p.batch {
				return c.Create(ctx, w.job(p))
			}
		case last == phase{}:
			return c.CreateAll(ctx, w.objects(p)...)
		case w.replicas[p.name] != w.replicas[last.name]:
			return c.MergePatch(ctx, w.deployment(), `{"spec": {"replicas": %d}}`, w.replicas[p.name])
		}
		return nil
	}))
	// Outside working hours the clock is set last. Otherwise a notebook could fall asleep just before its owner stops it, and be woken the next day.
	return errors.Join(err, r.setClock(p))
}

func (r *run) setClock(p phase) error {
	return os.WriteFile(r.clockFile, []byte(p.starts.Format(time.RFC3339)), 0o600)
}

// finishJobs reports the pods of the last phase's Jobs as succeeded, as their kubelets would.
func (r *run) finishJobs(ctx context.Context, s scaling.Snapshot) error {
	succeeded := client.RawPatch(types.StrategicMergePatchType, []byte(`{"status": {"phase": "Succeeded", "conditions": [{"type": "Ready", "status": "False"}]}}`))
	var errs []error
	for _, pod := range s.Pods {
		if pod.Namespace == batch {
			errs = append(errs, r.cluster.Status().Patch(ctx, pod.DeepCopy(), succeeded))
		}
	}
	return errors.Join(errs...)
}

// deploy restarts the phase's share of the Deployments, as `kubectl rollout restart` does, and waits for their new pods.
func (r *run) deploy(ctx context.Context, p phase) error {
	const annotation = "kubectl.kubernetes.io/restartedAt"
	c, restartedAt := r.cluster, p.starts.Format(time.RFC3339)
	if err := c.Autoscaler.SetDelays(ctx, 0, scaling.LongWait); err != nil {
		return err
	}
	deployed := map[string]bool{}
	for _, w := range r.team {
		if deployed[w.name] = w.deploys[p.name]; !deployed[w.name] {
			continue
		}
		if err := c.MergePatch(ctx, w.deployment(), `{"spec": {"template": {"metadata": {"annotations": {%q: %q}}}}}`, annotation, restartedAt); err != nil {
			return err
		}
	}
	isOld := func(pod *corev1.Pod) bool {
		return deployed[pod.Labels["app"]] && pod.Annotations[annotation] != restartedAt
	}
	_, err := c.Until(ctx, func(s scaling.Snapshot) (string, error) {
		for _, pod := range s.Pods {
			if isOld(pod) {
				return "the rollout of " + pod.Labels["app"], nil
			}
		}
		return s.Unbound, nil
	})
	return err
}
