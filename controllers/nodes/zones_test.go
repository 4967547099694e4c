package nodes

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/controllers/nodes/internal/objects"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
)

func inZone(zone string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) { spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: zone} }
}

// launchUntilDone makes the launches of plan after plan, and returns how many there were. No machine registers meanwhile.
func (e *env) launchUntilDone() (launches int) {
	e.Helper()
	e.booting = true
	e.restartAndReconcile()
	for plan := e.plan(); len(plan.Launch) > 0; plan = e.plan() {
		for _, launch := range plan.Launch {
			if launches++; launches > 8 {
				e.Fatal("the launches do not end")
			}
			e.must(e.Create(e.Context(), objects.NewRequest(launch)))
		}
		e.waitForPhases(slices.Repeat([]v1alpha1.Phase{v1alpha1.PhaseLaunched}, len(e.requests()))...)
	}
	return launches
}

func TestAZoneThatTheCloudNeverChoosesCostsThreeLaunches(t *testing.T) {
	t.Parallel()
	// Each of these puts every machine in its first zone.
	for name, c := range map[string]struct {
		fixture func(*testing.T) cloudtest.Fixture
		zone    string
	}{
		"azureAgentPool": {func(t *testing.T) cloudtest.Fixture {
			return cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{Zones: []string{"1", "2"}})
		}, "eastus-2"},
		"azureScaleSet":       {cloudtest.Kinds["azureScaleSet"], "eastus-2"},
		"awsAutoScalingGroup": {cloudtest.Kinds["awsAutoScalingGroup by count"], "us-east-1b"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := newEnv(t, c.fixture(t))
			e.booting = true
			e.addManually(1)
			e.pod("db", "cpu", "1", inZone(c.zone))
			e.same("launches", 3, e.launchUntilDone())
			e.same("machines", 4, len(e.Running()))
			unschedulable := e.plan().Unschedulable[0]
			if unschedulable.Code != "zone-missed" || !strings.Contains(unschedulable.Message, "add a group that is only in "+c.zone) {
				t.Errorf("the pod's reason is %+v", unschedulable.Reason)
			}
			e.now = e.now.Add(time.Hour)
			e.same("launches after an hour", 1, len(e.plan().Launch))
		})
	}
}

func TestAPoolThatFillsItsEmptiestZoneReachesTheOneNeeded(t *testing.T) {
	t.Parallel()
	e := newEnv(t, cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{Zones: []string{"1", "2", "3"}, Balances: true}))
	e.pod("db", "cpu", "1", inZone("eastus-3"))
	e.same("launches", 3, e.launchUntilDone())
	e.same("pods with a place", 1, len(e.plan().Placements))
	e.same("zone misses", []v1alpha1.ZoneMiss{}, e.group().Status.ZoneMisses)
}

func TestAPodThatIsTiedToNoZoneTakesAnyZonesMachine(t *testing.T) {
	t.Parallel()
	f := cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{Zones: []string{"2", "1"}})
	f.Group.Spec.Zones = []v1alpha1.LabelValue{"eastus-1"}
	e := newEnv(t, f)
	e.pod("web", "cpu", "1", nil)
	e.same("launches", 1, e.launchUntilDone())
	e.same("the machine's zone", "eastus-2", e.plan().Machines[0].Zone)
	e.same("misses", []v1alpha1.ZoneMiss{}, e.group().Status.ZoneMisses)
}
