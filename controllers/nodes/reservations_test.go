package nodes

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
	"github.com/podtide/podtide/internal/autoscaling/placement"
	"github.com/podtide/podtide/internal/autoscaling/snapshot"
	"github.com/podtide/podtide/test/scene"
)

// turnOnReservations must come before the first plan of the controllers that are to use them.
func (e *env) turnOnReservations() {
	e.must(e.Create(e.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: placement.ConfigMap}}))
}

func (e *env) reservedWorkloads() (workloads []string) {
	_, stored, err := snapshot.Reservations(e.Context(), e.Client, v1alpha1.DefaultNamespace)
	e.must(err)
	for _, n := range stored.Nodes {
		for _, r := range n.Reservations {
			workloads = append(workloads, r.Workload)
		}
	}
	return workloads
}

func TestAPlanThatLacksANodeRequestChangesNoReservation(t *testing.T) {
	t.Parallel()
	e := newScalingEnv(t, cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{}))
	e.turnOnReservations()
	e.restartAndReconcile()
	e.freeze(&v1alpha1.NodeRequest{})
	e.pendingPod("web", inOurPool)
	e.reconcile(e.controllers.provisioner, "")
	e.same("reserved by the launch", []string{"default/ReplicaSet/web"}, e.reservedWorkloads())

	// This plan would give the name of that request to a machine for the new pod.
	e.pendingPod("api", inOurPool)
	e.reconcile(e.controllers.provisioner, "")
	e.same("reserved while the cache lags", []string{"default/ReplicaSet/web"}, e.reservedWorkloads())

	e.lags = nil
	e.reconcile(e.controllers.provisioner, "")
	e.same("reserved once it has caught up", []string{"default/ReplicaSet/web", "default/ReplicaSet/api"}, e.reservedWorkloads())
}

func TestAStalePlanChangesNoReservationForAReplacementThatItWithdraws(t *testing.T) {
	t.Parallel()
	fixture := cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{})
	fixture.Group.Spec.ScaleDown.MaxAge = scene.Duration("1h")
	e := newScalingEnv(t, fixture)
	e.turnOnReservations()
	e.addManually(1)
	e.waitForReady(1)
	node := e.nodes()[0].Name
	e.pod("web", "cpu", "1", on(node))
	e.now = e.now.Add(2 * time.Hour)
	e.catchUp()
	e.lags = func(kind client.Object) bool { return kindOf(kind) == "NodeRequest" || kindOf(kind) == "Disruption" }
	e.planAndApply()
	e.same("reserved on the replacement", []string{"default/ReplicaSet/web"}, e.reservedWorkloads())

	e.pod("api", "cpu", "100m", on(node))
	e.planAndApply()
	e.same("reserved while the cache lags", []string{"default/ReplicaSet/web"}, e.reservedWorkloads())
}
