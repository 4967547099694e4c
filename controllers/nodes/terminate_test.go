package nodes

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
)

// whileAzureIsBusy runs a scenario on three machines whose deletion Azure has put off, just as it stops being busy.
// Every eviction is refused, so a pod leaves only with its machine.
func whileAzureIsBusy(t *testing.T, registered bool, scenario func(w *world, machines []string, deletions func() int)) {
	t.Parallel()
	azure := cloudtest.StartAzure(t)
	for action, fixture := range map[string]cloudtest.Fixture{
		"Microsoft.Compute/virtualMachineScaleSets/delete/action":                     azure.ScaleSet(&cloudtest.Pool{}),
		"Microsoft.ContainerService/managedClusters/agentPools/deleteMachines/action": azure.AgentPool(&cloudtest.Pool{}),
	} {
		w := newWorld(t, fixture)
		w.booting = !registered
		requests := []*v1alpha1.NodeRequest{w.request(), w.request(), w.request()}
		if registered {
			w.ready(3)
		} else {
			w.settle(slices.Repeat([]v1alpha1.Phase{v1alpha1.PhaseLaunched}, 3)...)
		}
		w.Faults.Set(action, cloudtest.Fault{Status: http.StatusConflict, Code: "OperationNotAllowed"})
		for _, request := range requests {
			w.must(w.Delete(w.Context(), request))
		}
		w.settle(slices.Repeat([]v1alpha1.Phase{v1alpha1.PhaseTerminating}, 3)...)
		w.process.drainer.Evict = func(context.Context, *policyv1.Eviction) error { return apierrors.NewTooManyRequests("budget", 1) }
		w.Faults.Reset()
		scenario(w, w.Running(), func() int { return strings.Count(strings.Join(w.Faults.Calls(), " "), action) })
	}
}

func TestAMachineThatRegistersAndTakesAPodIsLeftOutOfAzuresBatch(t *testing.T) {
	whileAzureIsBusy(t, false, func(w *world, machines []string, _ func() int) {
		w.must(w.Create(w.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "late"}, Spec: corev1.NodeSpec{ProviderID: machines[1]}}))
		w.pod("web", "cpu", "1", func(spec *corev1.PodSpec) { spec.NodeName = "late" })
		w.look()
		w.same("machines", machines[1:2], w.Running())
	})
}

func TestADrainedNodeThatTakesAPodIsDrainedAgain(t *testing.T) {
	whileAzureIsBusy(t, true, func(w *world, _ []string, _ func() int) {
		node := w.nodes()[1]
		w.pod("tolerates-the-cordon", "cpu", "1", func(spec *corev1.PodSpec) { spec.NodeName = node.Name })
		w.look()
		w.same("machines", []string{strings.ToLower(node.Spec.ProviderID)}, w.Running())
	})
}

func TestAMachineThatWasReleasedIsLeftOutOfAzuresBatch(t *testing.T) {
	whileAzureIsBusy(t, true, func(w *world, _ []string, _ func() int) {
		released := w.requests()[1]
		released.Finalizers = nil
		w.must(w.Update(w.Context(), &released))
		w.look()
		w.same("machines", []string{released.Status.ProviderID}, w.Running())
	})
}

func TestDrainedMachinesShareOneAzureOperation(t *testing.T) {
	whileAzureIsBusy(t, true, func(w *world, _ []string, deletions func() int) {
		w.look()
		w.same("machines", []string{}, w.Running())
		w.same("delete operations", 1, deletions())
	})
}
