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

func (e *env) write(kind string, do func() error) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.crashed {
		return errCrashed
	}
	if !e.crashing || e.crashes[kind] == 2 {
		return do()
	}
	if e.crashes[kind]++; e.crashes[kind] == 2 {
		_ = do()
	}
	e.crashed = true
	return errCrashed
}

func describe(verb string, object client.Object) string {
	if request, isRequest := object.(*v1alpha1.NodeRequest); isRequest {
		return fmt.Sprint(verb, request.Status.Phase, len(request.Annotations), len(request.Finalizers))
	}
	return fmt.Sprintf("%s %T", verb, object)
}

type crashingProvider struct {
	cloud.Provider
	*env
}

func (p crashingProvider) Launch(ctx context.Context, group *v1alpha1.NodeGroup, request *v1alpha1.NodeRequest) (machine cloud.Machine, err error) {
	err = p.write("launch", func() error { machine, err = p.Provider.Launch(ctx, group, request); return err })
	return machine, err
}

func (p crashingProvider) IncreaseSize(ctx context.Context, group *v1alpha1.NodeGroup, seen cloud.TargetSize, by int, zone string) error {
	return p.write("increase", func() error { return p.Provider.(cloud.SizeIncreaser).IncreaseSize(ctx, group, seen, by, zone) })
}

func (p crashingProvider) Terminate(ctx context.Context, group *v1alpha1.NodeGroup, id string) (terminated bool, err error) {
	err = p.write("terminate", func() error { terminated, err = p.Provider.Terminate(ctx, group, id); return err })
	return terminated, err
}

func (p crashingProvider) SetScaleInProtection(ctx context.Context, group *v1alpha1.NodeGroup, ids []string, on bool) error {
	return p.write(fmt.Sprint("protect ", on), func() error { return p.Provider.(cloud.SizeDecreaser).SetScaleInProtection(ctx, group, ids, on) })
}

func (p crashingProvider) DecreaseTargetSize(ctx context.Context, group *v1alpha1.NodeGroup, seen cloud.TargetSize) error {
	return p.write("decrease", func() error { return p.Provider.(cloud.SizeDecreaser).DecreaseTargetSize(ctx, group, seen) })
}
