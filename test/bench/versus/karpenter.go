package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/internal/sandbox/host"
	"github.com/podtide/podtide/test/bench/rig"
	"github.com/podtide/podtide/test/bench/scaling"
)

// nominationWindow is how long Karpenter leaves a node alone after it has planned a pod for it, and a second more.
const nominationWindow = 21 * time.Second

// karpenter is the real controller with its kwok provider, which creates Node objects instead of machines.
type karpenter struct {
	cluster *rig.Cluster
	pools   []string
	poked   time.Time
	pokes   int
}

func (k *karpenter) Install(ctx context.Context, c *rig.Cluster, groups []*v1alpha1.NodeGroup, boot time.Duration) error {
	k.cluster = c
	// Podtide's webhook, scheduler and extender are all that the packing scheduler needs.
	if controllers := c.Process(sandbox.Controllers); controllers != nil {
		if err := controllers.Stop(); err != nil {
			return err
		}
	}
	if err := installCRDs(ctx, c); err != nil {
		return err
	}
	if err := c.Create(ctx, newObject(nodeClassKind, nodeClassName)); err != nil {
		return err
	}
	for _, group := range groups {
		if err := c.Create(ctx, nodePool(group)); err != nil {
			return err
		}
		k.pools = append(k.pools, group.Name)
	}
	if err := errors.Join(k.SetDelays(ctx, boot, scaling.LongWait), startKubelets(ctx, c), k.start(ctx, groups)); err != nil {
		return err
	}
	return c.Await(ctx, func() (string, error) { return k.firstUnready(ctx, nodePoolKind.Kind) })
}

func (k *karpenter) start(ctx context.Context, groups []*v1alpha1.NodeGroup) error {
	if err := checkIsolation(); err != nil {
		return fmt.Errorf("refusing to start Karpenter, which listens on every interface: %w", err)
	}
	types, err := instanceTypes(groups)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp("", "instance-types-")
	if err != nil {
		return err
	}
	// Karpenter has read the file by the time it is ready.
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.Write(types)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	var ports [2]int
	for i := range ports {
		port, reservation, err := host.ReservePort()
		if err != nil {
			return err
		}
		defer reservation.Close()
		ports[i] = port
	}
	binary, err := filepath.Abs(*karpenterBinary)
	if err != nil {
		return err
	}
	args := append(strings.Fields(*karpenterFlags), "--disable-leader-election", "--instance-types-file-path="+file.Name(),
		fmt.Sprint("--health-probe-port=", ports[0]), fmt.Sprint("--metrics-port=", ports[1]))
	return k.cluster.Add(ctx, sandbox.Program{
		Name: "karpenter",
		Command: func() *exec.Cmd {
			cmd := exec.Command(binary, args...)
			cmd.Env = []string{"KUBECONFIG=" + k.cluster.Kubeconfig(), "AWS_EC2_METADATA_DISABLED=true"}
			return cmd
		},
		Ready: func(ctx context.Context) error {
			return k.cluster.Probe(ctx, fmt.Sprintf("http://127.0.0.1:%d/readyz", ports[0]))
		},
	})
}

func (k *karpenter) SetDelays(ctx context.Context, boot, wait time.Duration) error {
	return errors.Join(
		k.cluster.MergePatch(ctx, newObject(nodeClassKind, nodeClassName), `{"spec": {"nodeRegistrationDelay": "%s"}}`, boot),
		k.patchPools(ctx, `{"spec": {"disruption": {"consolidateAfter": "%s"}}}`, wait))
}

func (k *karpenter) patchPools(ctx context.Context, format string, value any) error {
	var errs []error
	for _, name := range k.pools {
		errs = append(errs, k.cluster.MergePatch(ctx, newObject(nodePoolKind, name), format, value))
	}
	return errors.Join(errs...)
}

func (k *karpenter) Busy(ctx context.Context) (string, error) {
	return k.firstUnready(ctx, "NodeClaim")
}

// firstUnready names an object of that kind that is not ready yet, or that is on its way out.
func (k *karpenter) firstUnready(ctx context.Context, kind string) (string, error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(nodePoolKind.GroupVersion().WithKind(kind + "List"))
	err := k.cluster.Cache.List(ctx, &list)
	for _, object := range list.Items {
		if !hasCondition(object, "Ready") || hasCondition(object, "DisruptionReason") || object.GetDeletionTimestamp() != nil {
			return kind + " " + object.GetName(), nil
		}
	}
	return "", err
}

func hasCondition(object unstructured.Unstructured, conditionType string) bool {
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	for _, condition := range conditions {
		if fields, _ := condition.(map[string]any); fields["type"] == conditionType {
			return fields["status"] == "True"
		}
	}
	return false
}

// IsDone waits for the quiet period. Once Karpenter has found nothing to do, it does not look again for five minutes unless
// something changes. So when no node is nominated any more, a change to a limit that is never reached makes it look again.
func (k *karpenter) IsDone(ctx context.Context, lastChange time.Time) (bool, error) {
	if time.Since(lastChange) < nominationWindow {
		return false, nil
	}
	if k.poked.Before(lastChange) {
		k.poked, k.pokes = time.Now(), k.pokes+1
		return false, k.patchPools(ctx, `{"spec": {"limits": {"cpu": "%d"}}}`, 1_000_000+k.pokes)
	}
	return time.Since(k.poked) > *karpenterQuiet-nominationWindow, nil
}
