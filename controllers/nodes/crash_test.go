package nodes

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
)

var errCrashed = errors.New("crashed")

func (w *world) write(kind string, do func() error) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.dead {
		return errCrashed
	}
	if !w.crashing || w.crashes[kind] == 2 {
		return do()
	}
	if w.crashes[kind]++; w.crashes[kind] == 2 {
		_ = do()
	}
	w.dead = true
	return errCrashed
}

func describe(verb string, object client.Object) string {
	if request, isRequest := object.(*v1alpha1.NodeRequest); isRequest {
		return fmt.Sprint(verb, request.Status.Phase, len(request.Annotations), len(request.Finalizers))
	}
	return fmt.Sprintf("%s %T", verb, object)
}

type mortalProvider struct {
	cloud.Provider
	*world
}

func (p mortalProvider) Launch(ctx context.Context, group *v1alpha1.NodeGroup, request *v1alpha1.NodeRequest) (machine cloud.Machine, err error) {
	err = p.write("launch", func() error { machine, err = p.Provider.Launch(ctx, group, request); return err })
	return machine, err
}

func (p mortalProvider) IncreaseSize(ctx context.Context, group *v1alpha1.NodeGroup, seen cloud.TargetSize, by int, zone string) error {
	return p.write("grow", func() error { return p.Provider.(cloud.SizeIncreaser).IncreaseSize(ctx, group, seen, by, zone) })
}

func (p mortalProvider) Terminate(ctx context.Context, group *v1alpha1.NodeGroup, id string) (ended bool, err error) {
	err = p.write("terminate", func() error { ended, err = p.Provider.Terminate(ctx, group, id); return err })
	return ended, err
}

func (p mortalProvider) SetScaleInProtection(ctx context.Context, group *v1alpha1.NodeGroup, ids []string, on bool) error {
	return p.write(fmt.Sprint("protect ", on), func() error { return p.Provider.(cloud.SizeDecreaser).SetScaleInProtection(ctx, group, ids, on) })
}

func (p mortalProvider) DecreaseTargetSize(ctx context.Context, group *v1alpha1.NodeGroup, seen cloud.TargetSize) error {
	return p.write("withdraw", func() error { return p.Provider.(cloud.SizeDecreaser).DecreaseTargetSize(ctx, group, seen) })
}
