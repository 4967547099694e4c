package manifest

import (
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
)

const (
	groupFile = `apiVersion: podtide.io/v1alpha1
kind: NodeGroup
metadata:
  name: general
spec:
  maxSize: 3
  minSize: 1
  machines:
  - type: m5.large
    allocatable: {cpu: 2, memory: 7Gi}
    pricePerHour: "0.096"
  provider: {simulated: {}}
`
	scheduleFile = `apiVersion: podtide.io/v1alpha1
kind: Schedule
metadata:
  name: office
spec:
  timeZone: UTC
  awake:
  - Mon-Fri 08:00-19:00
  holidays: [2026-12-25]
status: {fromALaterRelease: true}
`
)

func TestCRDsDefaultPodtidesResources(t *testing.T) {
	var group v1alpha1.NodeGroup
	if err := mustRead(t, groupFile+"---\n"+scheduleFile).Get(t.Context(), client.ObjectKey{Name: "general"}, &group); err != nil {
		t.Fatal(err)
	}
	if got := group.Spec.Machines[0].CapacityType; got != v1alpha1.CapacityOnDemand {
		t.Errorf("got the capacity type %q, want the CRD's default", got)
	}
}

func TestCRDsValidatePodtidesResources(t *testing.T) {
	for name, test := range map[string]struct{ file, old, new, place, fix string }{
		"a rule":                  {groupFile, "minSize: 1", "minSize: 4", "f.yaml:7: spec.minSize: must not exceed maxSize", ""},
		"a rule on an item":       {scheduleFile, "08:00-19:00", "8-7", `f.yaml:8: spec.awake[0]: "Mon-Fri 8-7": hours are ambiguous`, "08:00-19:00"},
		"a rule on the name":      {scheduleFile, "office", "always", "f.yaml:4: metadata.name:", "choose another"},
		"an invalid name":         {scheduleFile, "office", "Office", "f.yaml:4: metadata.name:", "lower-case"},
		"an unknown field":        {groupFile, "pricePerHour", "price", "f.yaml:11: spec.machines[0].price: unknown field", "pricePerHour"},
		"unknown metadata":        {groupFile, "spec:", "  label: {}\nspec:", "f.yaml:5: metadata.label: unknown field", "spelling"},
		"a missing field":         {scheduleFile, "  timeZone: UTC\n", "", "f.yaml:5: spec.timeZone:", "is missing"},
		"a bound":                 {groupFile, "minSize: 1", "minSize: -1", "f.yaml:7: spec.minSize:", "greater than or equal to 0"},
		"an enum":                 {groupFile, "  provider", "    capacityType: cheap\n  provider", "f.yaml:12: spec.machines[0].capacityType:", `"spot"`},
		"an unquoted price":       {groupFile, `"0.096"`, "0.096", "f.yaml:11: spec.machines[0].pricePerHour:", "quotes"},
		"a fractional CPU":        {groupFile, "cpu: 2", "cpu: 1.5", "f.yaml:10: spec.machines[0].allocatable.cpu:", "quotes"},
		"negative spare capacity": {groupFile, "  provider", "  spare: {pods: 1, requests: {cpu: -1m}}\n  provider", "f.yaml:12: spec.spare.requests:", "negative"},
		"no time to boot":         {groupFile, "  provider", "  bootTimeout: 0s\n  provider", "f.yaml:12: spec.bootTimeout:", "above zero"},
		"a repeated key": {
			scheduleFile, "fromALaterRelease: true", "conditions: [" + strings.Repeat("{type: A, status: 'True', reason: B, message: c, lastTransitionTime: 2027-01-01T00:00:00Z},", 2) + "]",
			"f.yaml:10: status.conditions[1]:", "remove one",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := NewReader(mustParse(t, strings.Replace(test.file, test.old, test.new, 1)))
			wantError(t, err, test.place, test.fix)
		})
	}
}
