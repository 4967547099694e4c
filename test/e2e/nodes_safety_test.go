package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/sandbox"
	"github.com/podtide/podtide/test/scene"
)

// These scenarios restart Podtide or delete its CRDs, so they run one after another.
func TestMachinesAreNeitherLeakedNorTerminatedByAccident(t *testing.T) {
	t.Parallel()
	c := freshCluster(t)
	for _, scenario := range []struct {
		name string
		run  func(*pool)
	}{
		{"deleting a group leaves its machines, and creating it again adopts them", orphanAndAdopt},
		{"deleting a group with deletionPolicy Delete terminates them", deleteGroup},
		{"a crash in the middle of launching launches nothing twice", crashWhileLaunching},
		{"a restored backup loses nothing", restoredBackup},
		{"deleting the CRDs terminates no machine and hangs on no finalizer", deleteCRDs},
	} {
		if !t.Run(scenario.name, func(t *testing.T) { scenario.run(c.in(t).newPool()) }) {
			return
		}
	}
}

func (p *pool) machineNames() (names []string) {
	for _, machine := range p.machines() {
		names = append(names, machine.Name)
	}
	return names
}

func (p *pool) awaitReadyRequests(count int) {
	p.t.Helper()
	p.eventually(fmt.Sprint(count, " ready NodeRequests"), func() error {
		var phases []v1alpha1.Phase
		for _, request := range p.requests() {
			phases = append(phases, request.Status.Phase)
		}
		return same(slices.Repeat([]v1alpha1.Phase{v1alpha1.PhaseReady}, count), phases)
	})
}

// crash kills the controllers and frees their Lease, as its expiry would some seconds later.
func (p *pool) crash() {
	p.Process(sandbox.Controllers).Kill()
	p.kubectl("delete", "lease", "-n", v1alpha1.DefaultNamespace, "podtide-nodes")
}

func (p *pool) restart() { must(p.t, p.Process(sandbox.Controllers).Start(p.t.Context())) }

func orphanAndAdopt(p *pool) {
	p.group(smallMachine)
	p.deploy("web", 2, "cpu=3")
	p.running("web", 2)
	before := p.machineNames()

	p.kubectl("delete", "nodegroup", p.name)
	p.awaitReadyRequests(0)
	p.hasNodes("small", "small")

	p.group(smallMachine)
	p.awaitReadyRequests(2)
	p.waitForEvent("", p.name, "Adopted")
	must(p.t, same(before, p.machineNames()))
	p.running("web", 2)
}

func (p *pool) groupThatDeletes() {
	p.group(smallMachine, func(spec *v1alpha1.NodeGroupSpec) { spec.DeletionPolicy = v1alpha1.DeletionPolicyDelete })
	p.deploy("web", 2, "cpu=3")
	p.running("web", 2)
}

func deleteGroup(p *pool) {
	p.groupThatDeletes()
	p.kubectl("delete", "nodegroup", p.name, "--timeout", timeout.String())
	must(p.t, same([]int{0, 0, 0}, []int{len(p.machines()), len(p.nodes()), len(p.requests())}))
}

func crashWhileLaunching(p *pool) {
	const nodes = 20
	p.deploy("web", nodes, "cpu=3")
	p.group(smallMachine, withSimulated(func(s *v1alpha1.SimulatedProvider) { s.BootTime = scene.Duration("3s") }))
	p.eventually("the first machine", func() error { return same(true, len(p.machines()) > 0) })
	p.crash()
	// Simulate a crash at the worst time: after each launch, and before its status is written.
	for _, request := range p.requests() {
		p.kubectl("patch", "noderequest", request.Name, "--subresource=status", "--type=merge", `--patch={"status":null}`)
	}
	p.restart()
	p.running("web", nodes)
	p.awaitReadyRequests(nodes)
	must(p.t, same(nodes, len(p.machines())))
}

func restoredBackup(p *pool) {
	p.group(smallMachine)
	p.deploy("web", 2, "cpu=3")
	p.running("web", 2)
	p.awaitReadyRequests(2)
	before, requests := p.machineNames(), p.requests()

	p.crash()
	for i := range requests {
		p.patch(&requests[i], `{"metadata":{"finalizers":null}}`)
		must(p.t, p.Delete(p.t.Context(), &requests[i]))
	}
	// One comes back with a new UID and no status, and the other not at all.
	restored := &v1alpha1.NodeRequest{Spec: requests[0].Spec}
	restored.Name, restored.Labels, restored.Finalizers = requests[0].Name, requests[0].Labels, []string{v1alpha1.Finalizer}
	p.create(restored)
	p.restart()

	p.awaitReadyRequests(2)
	must(p.t, same(before, p.machineNames()))
	p.running("web", 2)
}

func deleteCRDs(p *pool) {
	p.groupThatDeletes()
	before := p.machineNames()
	p.kubectl("delete", "crd", "nodegroups.podtide.io", "noderequests.podtide.io", "--timeout", timeout.String())
	must(p.t, same(before, p.machineNames()))
	p.hasNodes("small", "small")
	p.running("web", 2)
}
