package forecast

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/podtide/podtide/internal/mutation"
	"github.com/podtide/podtide/internal/mutation/facts"
	"github.com/podtide/podtide/internal/mutation/policy"
)

func TestLayout(t *testing.T) {
	node := func(name, labels string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {%s}}, status: {allocatable: {cpu: "4", memory: 8Gi}}}`, name, labels)
	}
	pod := func(name, node, cpu, more string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: shop, labels: {app: %[1]s},
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %[1]s, uid: u, controller: true}]},
  spec: {nodeName: %q, containers: [{name: a, image: a, resources: {requests: {cpu: %q}}}], %s}}`, name, node, cpu, more)
	}
	const (
		general = "podtide.io/node-group: general, node.kubernetes.io/instance-type: small, topology.kubernetes.io/zone: a"
		daemon  = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: logs, namespace: kube-system}, spec: {selector: {matchLabels: {app: logs}},
  template: {metadata: {labels: {app: logs}}, spec: {nodeSelector: {podtide.io/node-group: general}, containers: [{name: a, image: a}]}}}}`
		starting = `{apiVersion: podtide.io/v1alpha1, kind: NodeRequest, metadata: {name: soon},
  spec: {group: general, machine: small, zone: a, allocatable: {cpu: "4", memory: 8Gi, pods: "20"}}}`
	)
	web := strings.Replace(fmt.Sprintf(sleepingWeb, ""), "replicas: 0", "replicas: 1", 1)
	for name, test := range map[string]struct{ objects, want []string }{
		"nothing": {nil, nil},
		"a new node gets its DaemonSets": {
			[]string{daemon, node("own", ""), pod("full", "own", "4", ""), pod("a", "", "1", "")},
			[]string{"launch new node 1: | logs daemon a new", "unmanaged own: full stays | full stays"},
		},
		"a pod that goes to sleep is shown only before": {
			[]string{daemon, node("n1", general), web, pod("web", "n1", "1", "")},
			[]string{"remove n1: logs daemon web stops |"},
		},
		"a moved pod lands only where it may": {
			[]string{
				node("n1", general+", disk: ssd"), node("fuller", ""), node("ssd", "disk: ssd"),
				pod("a", "n1", "1", "nodeSelector: {disk: ssd}"), pod("b", "fuller", "2", ""),
			},
			[]string{"unmanaged fuller: b stays | b stays", "remove n1: a moves to ssd |", "unmanaged ssd: | a moves to ssd"},
		},
		"a tight plan is drawn node by node": {
			[]string{
				node("n1", general), node("n2", general), node("x", ""), node("z", ""), pod("x", "x", "3", ""), pod("z", "z", "3", ""),
				pod("a", "n1", "400m", ""), pod("b", "n1", "300m", ""), pod("c", "n1", "300m", ""), pod("d", "n2", "400m", ""), pod("e", "n2", "300m", ""), pod("f", "n2", "300m", ""),
			},
			[]string{
				"remove n1: a moves to x b moves to x c moves to x |", "remove n2: d moves to z e moves to z f moves to z |",
				"unmanaged x: x stays | x stays a moves to x b moves to x c moves to x", "unmanaged z: z stays | z stays d moves to z e moves to z f moves to z",
			},
		},
		"a starting machine is drawn": {[]string{starting, pod("a", "", "1", "")}, []string{"keep soon: | a new"}},
	} {
		t.Run(name, func(t *testing.T) {
			policies, err := policy.LoadBuiltIn()
			if err != nil {
				t.Fatal(err)
			}
			files := readerOf(t, append(test.objects, sleepingShop)...)
			p, err := Run(t.Context(), Options{
				Reader: files, At: time.Date(2027, 3, 15, 22, 0, 0, 0, time.UTC), WithLayout: true, Mutator: &mutation.Mutator{Policies: policies, Facts: facts.FromFiles(files)},
			})
			if err != nil {
				t.Fatal(err)
			}
			list := func(pods []PodLayout) (text string) {
				for _, pod := range pods {
					if text += fmt.Sprint(" ", pod.Name, " ", pod.Action); pod.To != "" {
						text += " to " + pod.To
					}
				}
				return text
			}
			got := p.Layout.Unplaced
			for _, n := range p.Layout.Nodes {
				got = append(got, fmt.Sprintf("%s %s:%s |%s", n.Action, n.Name, list(n.Before), list(n.After)))
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}
