package report

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/podtide/podtide/internal/cli/status"
	"github.com/podtide/podtide/internal/kube/manifest"
)

func TestStatusListsOverdueNodes(t *testing.T) {
	docs, err := manifest.Read([]string{"-"}, strings.NewReader(`
- apiVersion: podtide.io/v1alpha1
  kind: NodeGroup
  metadata: {name: g}
  spec: {maxSize: 2, scaleDown: {maxAge: 24h}, machines: [{type: m, pricePerHour: "1", allocatable: {cpu: 4, memory: 16Gi}}], provider: {simulated: {}}}
- {apiVersion: podtide.io/v1alpha1, kind: NodeRequest, metadata: {name: r1}, spec: {group: g, machine: m}, status: {phase: Ready, providerID: "test://1"}}
- {apiVersion: v1, kind: Node, metadata: {name: n1, creationTimestamp: "2027-03-01T00:00:00Z"}, spec: {providerID: "test://1"}}
- {apiVersion: v1, kind: Pod, metadata: {name: shell}, spec: {nodeName: n1}}
`))
	if err != nil {
		t.Fatal(err)
	}
	reader, err := manifest.NewReader(docs)
	if err != nil {
		t.Fatal(err)
	}
	s, err := status.Read(t.Context(), reader, "podtide-system", time.Date(2027, 3, 15, 0, 0, 0, 0, time.UTC))
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	New(&out).Status(s)
	if !regexp.MustCompile(`n1 +g +2027-03-02T00:00:00Z +none +pod default/shell has no controller.*maxAgeGracePeriod`).MatchString(out.String()) {
		t.Errorf("n1 is not listed as overdue:\n%s", &out)
	}
}
