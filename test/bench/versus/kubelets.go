package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/podtide/podtide/internal/autoscaling/cloud/simulated"
	"github.com/podtide/podtide/internal/kube/scheme"
	"github.com/podtide/podtide/test/bench/rig"
)

// startKubelets gives every node the kubelet that Podtide's simulated machines have, until ctx ends.
func startKubelets(ctx context.Context, c *rig.Cluster) error {
	manager, err := ctrl.NewManager(c.Config(), ctrl.Options{
		Scheme: scheme.Scheme, Metrics: metricsserver.Options{BindAddress: "0"},
		// Every cluster's controllers have the same names.
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
	if err != nil {
		return err
	}
	keepAlive := func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		var node corev1.Node
		if err := manager.GetClient().Get(ctx, request.NamespacedName, &node); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		// The kwok provider registers a node with no conditions at all.
		if len(node.Status.Conditions) == 0 {
			node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse}}
		}
		return reconcile.Result{RequeueAfter: simulated.Heartbeat}, simulated.KeepAlive(ctx, manager.GetClient(), &node)
	}
	err = errors.Join(
		manager.GetFieldIndexer().IndexField(ctx, &corev1.Pod{}, "spec.nodeName", func(pod client.Object) []string { return []string{pod.(*corev1.Pod).Spec.NodeName} }),
		simulated.AddKubelets(manager, func(*corev1.Node) bool { return true }),
		ctrl.NewControllerManagedBy(manager).Named("heartbeat").
			For(&corev1.Node{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
			WithOptions(controller.Options{MaxConcurrentReconciles: 8}).
			Complete(reconcile.Func(keepAlive)))
	if err != nil {
		return err
	}
	go func() {
		if err := manager.Start(ctx); err != nil && ctx.Err() == nil {
			fmt.Fprintln(os.Stderr, "the simulated kubelets stopped:", err)
		}
	}()
	return nil
}
