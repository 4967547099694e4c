package chart

import (
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// nodeControllersGet returns the controllers' flags, and each resource that they have a permission for.
func nodeControllersGet(t *testing.T, values string) sets.Set[string] {
	all := render(t, "--no-hooks", "--set=hours.enabled=false,"+values)
	got := sets.New(podOf(t, all, "controllers").Spec.Containers[0].Args...)
	for key, object := range all {
		if !strings.HasSuffix(object.GetKind(), "RoleBinding") {
			continue
		}
		binding := decode[rbacv1.RoleBinding](t, all, key)
		if !slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return s.Name == "podtide-controllers" }) {
			continue
		}
		for _, rule := range decode[rbacv1.Role](t, all, binding.RoleRef.Kind+" "+binding.Namespace+"/"+binding.RoleRef.Name).Rules {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					got.Insert(verb + " " + resource)
				}
			}
		}
	}
	return got
}

func TestANodeFeatureThatIsOffCostsNoPermission(t *testing.T) {
	const off = "nodes.provisioningRequests=false,nodes.podDeletionCost=false,nodes.deviceClaims=false,nodes.podGroups=false"
	least := nodeControllersGet(t, off)
	podGroups := []string{"list podgroups", "watch podgroups"}
	devices := []string{
		"get deviceclasses", "get resourceclaims", "get resourceclaimtemplates",
		"list deviceclasses", "list resourceclaims", "list resourceclaimtemplates", "list resourceslices",
		"watch deviceclasses", "watch resourceclaims", "watch resourceclaimtemplates", "watch resourceslices",
	}
	for value, want := range map[string][]string{
		"nodes.provisioningRequests=true": {
			"--provisioning-requests", "get podtemplates", "list limitranges", "list priorityclasses", "list provisioningrequests", "list resourcequotas",
			"list runtimeclasses", "patch provisioningrequests/status", "watch provisioningrequests", "watch resourcequotas",
		},
		"nodes.podDeletionCost=true": {"--pod-deletion-cost", "patch pods/status"},
		"nodes.deviceClaims=true":    devices,
		"nodes.podGroups=true":       podGroups,
		// An upgrade with --reuse-values leaves these unset.
		"nodes.deviceClaims=null": devices,
		"nodes.podGroups=null":    podGroups,
	} {
		expect(t, "what "+value+" adds", want, sets.List(nodeControllersGet(t, off+","+value).Difference(least)))
	}
}

func TestWarmUpIsOffWithWorkingHoursAndCostsNoPermission(t *testing.T) {
	got := nodeControllersGet(t, "hours.scalable={clonesets.apps.kruise.io}")
	want := sets.New("--no-warm-up", "list clonesets", "list horizontalpodautoscalers", "list namespaceschedules", "list notebooks", "list rollouts", "list scaledobjects")
	expect(t, "of warm-up's flag and permissions, what is left", []string{"--no-warm-up"}, sets.List(got.Intersection(want)))
}
