// Package scaling runs an autoscaler in a sandbox, and measures it from Nodes and pods alone, so that every autoscaler
// is measured by the same code.
package scaling

import (
	"context"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/bench/rig"
	"github.com/podtide/podtide/test/scene"
)

const (
	// ShortWait replaces every waiting period while a cluster settles.
	ShortWait = 3 * time.Second
	// LongWait keeps every node while a cluster scales up.
	LongWait = time.Hour
)

// Autoscaler is what a benchmark must know about the autoscaler that it measures. A value serves one cluster.
type Autoscaler interface {
	// Install offers it the groups' machines, and lets it launch them but not yet remove them. It runs until ctx ends.
	Install(ctx context.Context, c *rig.Cluster, groups []*v1alpha1.NodeGroup, boot time.Duration) error
	// SetDelays sets how long a machine boots, and how long the autoscaler waits before it removes a node.
	SetDelays(ctx context.Context, boot, wait time.Duration) error
	// Busy names a machine that is booting or being removed, or returns "".
	Busy(ctx context.Context) (string, error)
	// IsDone reports whether it has had time to look at a cluster that last changed then, and to act.
	IsDone(ctx context.Context, lastChange time.Time) (bool, error)
}

// Platform is the machines on offer, and the DaemonSets that run on each.
type Platform struct {
	Groups     []*v1alpha1.NodeGroup
	DaemonSets []*appsv1.DaemonSet
}

// NewDaemonSet returns a DaemonSet for every node. Like a real node agent, it preempts a pod that took its room.
func NewDaemonSet(name, requests string) *appsv1.DaemonSet {
	return scene.NewDaemonSet(metav1.NamespaceSystem, name, requests, scene.Tolerates(""),
		func(pod *corev1.Pod) { pod.Spec.PriorityClassName = "system-node-critical" })
}

// Setup is an autoscaler and a scheduler.
type Setup struct {
	Autoscaler Autoscaler
	Sandbox    sandbox.Options
	// Packs chooses the packing scheduler.
	Packs bool
	// SettleLimit is how long one call of Settle lets the autoscaler go on removing nodes.
	SettleLimit time.Duration
}

// Namespace returns a namespace whose pods get the setup's scheduler, and are otherwise the same in every setup.
func (s Setup) Namespace(name string) *corev1.Namespace {
	labels := map[string]string{v1alpha1.LabelInject: v1alpha1.ModeEnabled, v1alpha1.LabelPolicyPrefix + "zone": v1alpha1.ModeDisabled}
	if !s.Packs {
		labels[v1alpha1.LabelPolicyPrefix+"scheduler"] = v1alpha1.ModeDisabled
	}
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}
}

// Cluster is a sandbox in which an autoscaler runs.
type Cluster struct {
	*rig.Cluster
	Setup
	// Want is how many pods each app should have, by the label "app".
	Want map[string]int32
	// Seen gathers the machines of every snapshot, by node name.
	Seen map[string]Fleet

	platform    Platform
	disruptions disruptions
}

// With starts a cluster that has only the DaemonSets, hands it to use, and stops it.
func With(ctx context.Context, setup Setup, platform Platform, use func(context.Context, *Cluster) error) error {
	options := setup.Sandbox
	// Control planes share the host, so each runs only the controllers that are needed, and tolerates late node heartbeats.
	options.ControllerManagerArgs = []string{
		"--controllers=deployment,replicaset,daemonset,statefulset,job,persistentvolume-binder,disruption,serviceaccount,serviceaccount-token,nodelifecycle,podgc",
		"--node-monitor-grace-period=10m", "--pvclaimbinder-sync-period=2s",
	}
	return rig.With(ctx, options, cache.Options{}, func(sandboxed *rig.Cluster) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		c := &Cluster{Cluster: sandboxed, Setup: setup, Seen: map[string]Fleet{}, platform: platform}
		if err := c.disruptions.watch(ctx, c.Cache); err != nil {
			return err
		}
		for _, set := range platform.DaemonSets {
			if err := c.Create(ctx, set.DeepCopy()); err != nil {
				return err
			}
		}
		return use(ctx, c)
	})
}

// StartAutoscaler must be called before the first snapshot.
func (c *Cluster) StartAutoscaler(ctx context.Context, boot time.Duration) error {
	return c.Autoscaler.Install(ctx, c.Cluster, c.platform.Groups, boot)
}

// Until returns the first snapshot in which there is nothing to wait for.
func (c *Cluster) Until(ctx context.Context, waitingFor func(Snapshot) (string, error)) (s Snapshot, err error) {
	err = c.Await(ctx, func() (_ string, err error) {
		if s, err = c.Snapshot(ctx); err != nil {
			return "", err
		}
		maps.Copy(c.Seen, s.Machines)
		return waitingFor(s)
	})
	return s, err
}

// UntilSteady returns the first snapshot in which every pod runs, and no machine is booting or being removed.
func (c *Cluster) UntilSteady(ctx context.Context) (Snapshot, error) {
	return c.Until(ctx, func(s Snapshot) (string, error) { return s.Unsteady(), nil })
}
