package planning

import (
	"fmt"
	"strings"
	"testing"

	"github.com/podtide/podtide/internal/forecast"
	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/mutation"
	"github.com/podtide/podtide/internal/mutation/facts"
	"github.com/podtide/podtide/internal/mutation/policy"
	"github.com/podtide/podtide/test/scene"
)

// BenchmarkWeekGrowth does what `podtide plan --week -f` does, for 5 Schedules and 100 workloads and for ten times as many.
func BenchmarkWeekGrowth(b *testing.B) {
	for _, c := range []struct {
		name string
		// apart is the number of minutes between the times at which Schedules may open or close.
		apart int
	}{{"Schedules on the hour", 60}, {"each Schedule at its own times", 5}} {
		b.Run(c.name, func(b *testing.B) {
			var seconds [2]float64
			for i, scale := range []int{1, 10} {
				files, before := teams(5*scale, c.apart), cpuTime(b)
				const runs = 3
				for range runs {
					b.ReportMetric(planWeek(b, files).Total.Cost, "cost")
				}
				seconds[i] = (cpuTime(b) - before).Seconds() / runs
			}
			b.ReportMetric(seconds[1], "cpu-s")
			b.ReportMetric(seconds[1]/seconds[0], "growth")
		})
	}
}

// teams returns manifests in which each team has a Schedule and 20 Deployments. Teams open from 06:00 to 11:00, and close from
// 16:00 to 21:00.
func teams(count, apart int) string {
	var files strings.Builder
	files.WriteString("{apiVersion: podtide.io/v1alpha1, kind: NodeGroup, metadata: {name: all}, spec: {maxSize: 1000, zones: [a, b, c], provider: {simulated: {}}, machines: [")
	for _, m := range commonMachines() {
		fmt.Fprintf(&files, `{type: %s, pricePerHour: "%.4f", allocatable: {cpu: %dm, memory: %dMi, pods: "%d"}},`, m.name, m.price, m.allocatable[0], m.allocatable[1], m.allocatable[2])
	}
	files.WriteString("]}}")
	for team := range count {
		opens, closes := 6*60+team*apart%300, 16*60+7*team*apart%300
		fmt.Fprintf(&files, `
---
{apiVersion: podtide.io/v1alpha1, kind: Schedule, metadata: {name: team%[1]d}, spec: {timeZone: UTC, awake: ["Mon-Fri %02[2]d:%02[3]d-%02[4]d:%02[5]d"]}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: team%[1]d, labels: {podtide.io/inject: enabled, podtide.io/schedule: team%[1]d}}}`, team, opens/60, opens%60, closes/60, closes%60)
		for app := range 20 {
			cpu := []int{100, 250, 500, 1000}[app%4]
			fmt.Fprintf(&files, `
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: app%[1]d, namespace: team%[2]d}, spec: {replicas: %[3]d, selector: {matchLabels: {app: app%[1]d}},
  template: {metadata: {labels: {app: app%[1]d}}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: %[4]dm, memory: %[5]dMi}}}]}}}}`, app, team, 1+(app+team)%3, cpu, cpu<<(app%3))
		}
	}
	return files.String()
}

func planWeek(b *testing.B, files string) *forecast.Week {
	documents, err := manifest.Read([]string{"-"}, strings.NewReader("---\n"+files))
	if err != nil {
		b.Fatal(err)
	}
	reader, err := manifest.NewReader(documents)
	if err != nil {
		b.Fatal(err)
	}
	policies, err := policy.LoadBuiltIn()
	if err != nil {
		b.Fatal(err)
	}
	mutator := &mutation.Mutator{Policies: policies, Facts: facts.FromFiles(reader)}
	week, err := forecast.RunWeek(b.Context(), forecast.Options{Reader: reader, Documents: documents, At: scene.Now, Mutator: mutator})
	if err != nil {
		b.Fatal(err)
	}
	return week
}
