package planner_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/podtide/podtide/test/scene"
)

func TestEveryKindOfSelectorFindsItsPods(t *testing.T) {
	for selector, matches := range map[string]bool{
		"":                       true,
		"app=web":                true,
		"app in (api, web)":      true,
		"app in (api, db)":       false,
		"app":                    true,
		"tier":                   false,
		"!tier":                  true,
		"app notin (api)":        true,
		"app notin (web)":        false,
		"app in (web), tier":     false,
		"app, !tier, app=web":    true,
		"app in (web, web), app": true,
	} {
		t.Run(selector, func(t *testing.T) {
			s := &Scene{}
			s.Group("g", small)
			s.Node("n0", "g", "small", "")
			s.Node("n1", "g", "small", "")
			s.App("web", 1, "cpu=1", On("n0"))
			s.App("other", 1, "cpu=2", On("n1"), In("other"), OwnedBy("Job"))
			parsed, err := metav1.ParseToLabelSelector(selector)
			if err != nil {
				t.Fatal(err)
			}
			// A budget that is counted twice would block the drain even when it allows a disruption.
			s.Budget("web", 1).Spec.Selector = parsed
			if p := decideWithoutWaiting(s); len(p.Remove) != 1 {
				t.Errorf("with a disruption allowed, the plan keeps %+v", p.Keep)
			}
			s.PDBs[0].Status.DisruptionsAllowed = 0
			if p := decideWithoutWaiting(s); (len(p.Remove) == 0) != matches {
				t.Errorf("with none allowed, the plan removes %+v", p.Remove)
			}
		})
	}
}
