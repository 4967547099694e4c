package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/scene"
)

func TestLaunchesThatDoNotHelpAreBackedOff(t *testing.T) {
	t.Parallel()
	c := freshCluster(t)
	inPools(t, c, map[string]func(*pool){
		"a policy refuses the pod's binding":      refusedBinding,
		"an agent taints each new node":           taintingAgent,
		"a claim is released from a deleted node": claimWithNoProvisioner,
	})
	t.Run("a restart keeps the back-off, which delays no other workload", func(t *testing.T) {
		p := c.in(t).newPool()
		taintingAgent(p)
		p.crash()
		p.restart()
		p.deploy("api", 1, "cpu=3")
		p.eventually("a NodeRequest", func() error { return same(true, len(p.requests()) > 0) })
		must(t, mentions(fmt.Sprint(p.requests()[0].Spec.Workloads), "/api-"))
		must(t, same(1, len(p.requests())))
	})
}

// expectBackoff waits until launches for web's pod are backed off, and checks each place where that is reported.
func (p *pool) expectBackoff(cause string) {
	p.t.Helper()
	p.waitForField("default", "nodegroup/"+p.name, `{.status.conditions[?(@.type=="BackingOff")].reason}`, "MachinesUnused")
	p.hasNodes()
	must(p.t, mentions(p.waitForEvent("", p.name, "MachinesUnused").Note, "3 launches for ReplicaSet "+p.name+"/web-", cause))
	p.eventually("explain to give the back-off", func() error {
		pods := p.pods("web")
		if len(pods) != 1 {
			return fmt.Errorf("%d pods", len(pods))
		}
		explained, _, _ := p.tryCommand("explain", "pod", "--all", pods[0].Name, "-n", p.name)
		return mentions(explained, "launches no machine for it until", cause)
	})
	findings, _, _ := p.tryCommand("doctor", "--all")
	must(p.t, mentions(findings, "NodeGroup "+p.name+": launches are backed off"))
	p.eventually("the alert's gauge", func() error {
		return same(1.0, p.metric(sandbox.Controllers, "podtide_group_problem", "group="+p.name, "condition=BackingOff"))
	})
	must(p.t, same(3, p.launched()))
}

func (p *pool) groupWithShortEmptyAfter() {
	group := scene.NewGroup(p.name, smallMachine)
	group.Spec.ScaleDown.EmptyAfter = scene.Duration("1s")
	p.create(group)
}

func refusedBinding(p *pool) {
	p.apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding]}]}
  validations: [{expression: "request.namespace != '%[1]s'", message: no node for this team}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`, p.name))
	p.eventually("the policy", func() error {
		binding := `{"apiVersion": "v1", "kind": "Binding", "metadata": {"name": "none"}, "target": {"name": "none"}}`
		_, err := p.tryKubectl(binding, "create", "--raw", "/api/v1/namespaces/"+p.name+"/pods/none/binding", "-f", "-")
		return mentions(fmt.Sprint(err), "no node for this team")
	})
	p.groupWithShortEmptyAfter()
	p.deploy("web", 1, "cpu=3")
	// Podtide gives the scheduler a minute to bind a new pod.
	p.eventually("a second launch", func() error { return same(true, p.launched() >= 2) })
	p.expectBackoff("no node for this team")
}

func taintingAgent(p *pool) {
	p.groupWithShortEmptyAfter()
	p.deploy("web", 1, "cpu=3")
	var tainted []string
	for range 3 {
		p.eventually("a ready node to taint", func() error {
			for _, request := range p.requests() {
				if node := request.Status.NodeName; request.Status.Phase == v1alpha1.PhaseReady && !slices.Contains(tainted, node) {
					tainted = append(tainted, node)
					p.kubectl("taint", "node", node, "agent=failed:NoExecute")
					return nil
				}
			}
			return errors.New("none")
		})
	}
	p.expectBackoff("the taint agent=failed:NoExecute")
}

func claimWithNoProvisioner(p *pool) {
	claim := scene.NewClaim(p.name, "data", p.name)
	p.create(scene.NewClass(p.name), claim)
	p.group(smallMachine)
	p.deploy("db", 1, "cpu=1", scene.Claims("data"))
	awaitNodeOtherThan := func(other string) (node string) {
		p.eventually("the scheduler to choose a node", func() error {
			stored := &corev1.PersistentVolumeClaim{}
			must(p.t, p.Get(p.t.Context(), client.ObjectKeyFromObject(claim), stored))
			node = stored.Annotations[volumehelper.AnnSelectedNode]
			return same(true, node != "" && node != other)
		})
		return node
	}
	first := awaitNodeOtherThan("")
	// Deleting the NodeRequest skips the 10 minutes for which the scheduler waits before the node counts as empty.
	p.kubectl("delete", "noderequest", first)
	p.waitForEvent(p.name, "data", "NodeRemoved")
	awaitNodeOtherThan(first)
}
