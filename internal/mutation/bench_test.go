package mutation_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/podtide/podtide/internal/mutation"
)

// BenchmarkMutate takes a pod on which all five built-ins fire from JSON to its patch as JSON.
func BenchmarkMutate(b *testing.B) {
	var variables strings.Builder
	for i := range 60 {
		fmt.Fprintf(&variables, `{name: SETTING_NUMBER_%d, value: "a value of the length that settings have"},`, i)
	}
	s := testCase{
		cluster: append(bound("data", volumeAffinity("topology.ebs.csi.aws.com/zone", "us-east-1b")),
			`kind: ConfigMap, metadata: {name: logs, namespace: podtide-system, labels: {podtide.io/global-env: "true"}}`),
		metadata: `labels: {app: web, pod-template-hash: 5d9f7c}, annotations: {podtide.io/wait-for: "tcp://db:5432, http://api/healthz"}`,
		spec: `volumes: [{name: data, persistentVolumeClaim: {claimName: data}}],
			containers: [` + gpuContainer + `, {name: web, image: web, env: [` + variables.String() + `]}]`,
	}
	encoded := must(json.Marshal(s.pod()))
	for _, idle := range []int{0, 100} {
		s.rules = map[string]string{}
		for i := range idle {
			s.rules[fmt.Sprint("team", i)] = fmt.Sprintf(`defaults contains {"spec": {"priority": 1}} if {
				input.object.kind == "Pod"
				input.namespace.labels.team == "%d"
			}`, i)
		}
		mutator := s.mutator()
		b.Run(fmt.Sprintf("with %d policies that don't match", idle), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				result := must(mutator.Mutate(b.Context(), mutation.Request{Object: must(mutation.Decode(encoded)), Namespace: "shop", Defaulted: true}))
				if len(result.Applied) != 5 || len(must(json.Marshal(result.Patch))) == 0 {
					b.Fatalf("applied %v with the warnings %q", result.Applied, result.Warnings)
				}
			}
		})
	}
}
