package nodes

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/autoscaling/cloud"
	"github.com/podtide/podtide/internal/autoscaling/cloud/cloudtest"
	"github.com/podtide/podtide/internal/autoscaling/offering"
)

func inZone(zone string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) { spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: zone} }
}

// launchUntilContent makes the launches of plan after plan, and returns how many there were. No machine registers meanwhile.
func (w *world) launchUntilContent() (launches int) {
	w.Helper()
	w.booting = true
	w.round()
	for plan := w.plan(); len(plan.Launch) > 0; plan = w.plan() {
		for _, launch := range plan.Launch {
			if launches++; launches > 8 {
				w.Fatal("the launches do not end")
			}
			w.must(w.Create(w.Context(), requestFor(launch)))
		}
		w.settle(slices.Repeat([]v1alpha1.Phase{v1alpha1.PhaseLaunched}, len(w.requests()))...)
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
			w := newWorld(t, c.fixture(t))
			w.booting = true
			w.byHand(1)
			w.pod("db", "cpu", "1", inZone(c.zone))
			w.same("launches", 3, w.launchUntilContent())
			w.same("machines", 4, len(w.Running()))
			refusal := w.plan().Unschedulable[0]
			if refusal.Code != "zone-missed" || !strings.Contains(refusal.Message, "add a group that is only in "+c.zone) {
				t.Errorf("the pod is told %+v", refusal.Reason)
			}
			w.now = w.now.Add(time.Hour)
			w.same("launches after an hour", 1, len(w.plan().Launch))
		})
	}
}

func TestAPoolThatFillsItsEmptiestZoneReachesTheOneNeeded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{Zones: []string{"1", "2", "3"}, Balances: true}))
	w.pod("db", "cpu", "1", inZone("eastus-3"))
	w.same("launches", 3, w.launchUntilContent())
	w.same("pods with a place", 1, len(w.plan().Placed))
	w.same("misses held against the zone", []v1alpha1.ZoneMiss{}, w.group().Status.ZoneMisses)
}

func TestAPodThatIsTiedToNoZoneTakesAnyZonesMachine(t *testing.T) {
	t.Parallel()
	f := cloudtest.StartAzure(t).AgentPool(&cloudtest.Pool{Zones: []string{"2", "1"}})
	f.Group.Spec.Zones = []v1alpha1.LabelValue{"eastus-1"}
	w := newWorld(t, f)
	w.pod("web", "cpu", "1", nil)
	w.same("launches", 1, w.launchUntilContent())
	w.same("the machine's zone", "eastus-2", w.plan().Machines[0].Zone)
	w.same("misses", []v1alpha1.ZoneMiss{}, w.group().Status.ZoneMisses)
}

func TestAMachineGoesToTheRequestThatNeedsItsZone(t *testing.T) {
	request := func(name, zone string, needsZone bool) *v1alpha1.NodeRequest {
		return &v1alpha1.NodeRequest{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.NodeRequestSpec{Zone: zone, NeedsZone: needsZone}}
	}
	c := &census{Inventory: &cloud.Inventory{Machines: []cloud.Machine{{ProviderID: "in-c", Key: offering.Key{Zone: "c"}}, {ProviderID: "in-a", Key: offering.Key{Zone: "a"}}}}}
	matches, left := c.matches([]*v1alpha1.NodeRequest{request("needs-b", "b", true), request("any", "a", false), request("needs-a", "a", true)})
	got := map[string]string{left[0].Name: ""}
	for _, m := range matches {
		got[m.request.Name] = m.machine.ProviderID
	}
	(&world{T: t}).same("machines by request", map[string]string{"needs-a": "in-a", "any": "in-c", "needs-b": ""}, got)
}
