package provisioning

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/podtide/podtide/internal/autoscaling/internal/lists"
	"github.com/podtide/podtide/internal/autoscaling/planner/simulation"
	"github.com/podtide/podtide/internal/autoscaling/scheduling"
	"github.com/podtide/podtide/internal/kube/gang"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

// gangState is one plan's view of a gang.
type gangState struct {
	gang.Key
	gang.Spec
	// request is set for a ProvisioningRequest that is being served.
	request *gang.Request
	// members are the pods that have not finished, and the placeholders. pending are those for which room is to be found.
	members, pending []*scheduling.Pod
	// present are the pods that count towards the minimum already: they have a node, or have succeeded.
	present []*corev1.Pod
	// machines were launched for the gang. held are those that have yet to be opened to its pods.
	machines, held []*simulation.Node
	// shared were launched for some of its unscheduled pods, and are open to others too.
	shared   []*simulation.Node
	priority int32
	created  time.Time

	// wantsRoom means that the gang's scheduler has failed to place it, so that its pods are planned for together.
	wantsRoom bool
	// placed is nil until the gang has room.
	placed *gangPlacement
	// gaveUp, if set, says why this plan releases the part that the cloud delivered, and tries nothing else.
	gaveUp string
	// refused means that one of its launches has failed.
	refused bool
	// movesOn means that this plan releases that part to make room for another attempt.
	movesOn bool
}

// findGangs sorts pods and machines into their gangs.
func (p *Provisioner) findGangs() {
	found := map[gang.Key]*gangState{}
	for i := range p.Snapshot.ProvisioningRequests {
		request := &p.Snapshot.ProvisioningRequests[i]
		found[request.Key] = &gangState{Key: request.Key, request: request, created: request.Created}
	}
	p.podsOfRequest = map[gang.Key]int{}
	placeholders := lists.Filter(p.Pending, func(pod *scheduling.Pod) bool { return pod.Demand == scheduling.DemandGang })
	for _, pod := range slices.Concat(p.Live, placeholders) {
		if key, named := gangKeyOf(pod.Pod, found); named && pod.DeletionTimestamp == nil && !podutil.IsOwnedByNode(pod.Pod) {
			if request, consumes := gang.RequestOf(pod.Pod); consumes {
				p.podsOfRequest[request]++
			}
			if found[key] == nil {
				found[key] = &gangState{Key: key, created: pod.CreationTimestamp.Time}
			}
			found[key].members = append(found[key].members, pod)
		}
	}
	if len(found) == 0 {
		return
	}
	podGroups := map[gang.Key]*gang.PodGroup{}
	for i := range p.Snapshot.PodGroups {
		podGroups[p.Snapshot.PodGroups[i].Key] = &p.Snapshot.PodGroups[i]
	}
	p.gangOf, p.holds, p.launchedFor = map[*scheduling.Pod]*gangState{}, map[*simulation.Node]Hold{}, map[*simulation.Node]*gangState{}
	byName := map[string]*gangState{}
	for key, g := range found {
		g.Spec = gang.SpecOf(key, objectsOf(g.members), podGroups[key])
		// Once a request has ended its pods have no minimum, but those with GPUs still belong in one zone.
		ended := key.Kind == gang.KindRequest && g.request == nil
		if ended {
			g.Min, g.MinIsAllPods = 1, false
		}
		if g.IsGang() || g.request != nil || (ended && g.isAccelerated()) {
			byName[key.String()] = g
			p.addMembers(g)
		}
	}
	p.addSucceeded(found)
	for _, n := range p.Nodes {
		if n.Request == nil || n.Stage == simulation.Terminating {
			continue
		}
		if g := byName[n.Request.Spec.Gang]; g != nil {
			if g.machines = append(g.machines, n); isHeld(n) {
				g.held = append(g.held, n)
			}
		}
	}
	for i := range p.Snapshot.Requests {
		if request := &p.Snapshot.Requests[i]; request.Status.Failure != nil {
			for _, name := range append([]string{request.Spec.Gang}, request.Spec.Workloads...) {
				if g := byName[name]; g != nil {
					g.refused = true
				}
			}
		}
	}
	p.findSharedMachines()
	p.nodesInZone = p.countByZone()
	p.gangs = slices.SortedFunc(maps.Values(byName), compareGangs)
	for _, g := range p.gangs {
		// A gang's scheduler may mark only the pod at which it gave up.
		g.wantsRoom = g.request != nil || slices.ContainsFunc(g.members, func(pod *scheduling.Pod) bool {
			return pod.Spec.NodeName == "" && g.priority >= p.MinPodPriority() && (p.Snapshot.FromFiles || len(g.held) > 0 || podutil.IsUnschedulable(pod.Pod))
		})
	}
}

// gangKeyOf puts a request that is being served first, because the machines that wait for the pod were launched under its name.
// Any other request comes last.
func gangKeyOf(pod *corev1.Pod, gangs map[gang.Key]*gangState) (key gang.Key, found bool) {
	request, consumes := gang.RequestOf(pod)
	if consumes && gangs[request] != nil && gangs[request].request != nil {
		return request, true
	}
	if key, found = gang.Of(pod); found {
		return key, true
	}
	return request, consumes
}

func (p *Provisioner) addMembers(g *gangState) {
	for i, pod := range g.members {
		p.gangOf[pod] = g
		if priority := corev1helpers.PodPriority(pod.Pod); i == 0 || priority > g.priority {
			g.priority = priority
		}
		if g.request == nil && pod.CreationTimestamp.Time.Before(g.created) {
			g.created = pod.CreationTimestamp.Time
		}
		if p.nodeOf(pod.Pod) != nil {
			g.present = append(g.present, pod.Pod)
		}
	}
}

// addSucceeded counts the pods that have done their part, so that the last pods of a Job are not too few. Those of an earlier
// Job that used the same name don't count.
func (p *Provisioner) addSucceeded(gangs map[gang.Key]*gangState) {
	type run struct {
		*gangState
		simulation.Owner
	}
	running := map[run]bool{}
	for pod, g := range p.gangOf {
		running[run{g, simulation.OwnerOf(pod.Pod)}] = !g.MinIsAllPods
	}
	for _, pod := range p.Snapshot.Pods {
		if pod.Status.Phase != corev1.PodSucceeded {
			continue
		}
		if key, _ := gangKeyOf(pod, gangs); running[run{gangs[key], simulation.OwnerOf(pod)}] {
			gangs[key].present = append(gangs[key].present, pod)
		}
	}
}

// nodeOf returns the node that a pod that has not finished runs on, or is nominated for.
func (p *Provisioner) nodeOf(pod *corev1.Pod) *simulation.Node {
	if podutil.IsFinished(pod) {
		return nil
	}
	return p.ByName[cmp.Or(pod.Spec.NodeName, pod.Status.NominatedNodeName)]
}

func (g *gangState) hasSeveralPods() bool { return g.Min > 1 || len(g.members) > 1 }

func (g *gangState) onlyChecks() bool { return g.request != nil && g.request.CheckOnly }

func (g *gangState) isWaiting() bool { return g.wantsRoom && g.placed == nil }

// isMetBy reports whether the gang has its minimum once these pods run too.
func (g *gangState) isMetBy(pods []*scheduling.Pod) bool {
	if len(g.present)+len(pods) < g.Min {
		return false
	}
	missing := g.missingPerTask()
	for _, pod := range pods {
		missing[gang.TaskOf(pod.Pod)]--
	}
	return !slices.ContainsFunc(slices.Collect(maps.Values(missing)), func(count int) bool { return count > 0 })
}

func (g *gangState) missingPerTask() map[string]int {
	missing := map[string]int{}
	if len(g.MinPerTask) > 0 {
		maps.Copy(missing, g.MinPerTask)
		for _, pod := range g.present {
			missing[gang.TaskOf(pod)]--
		}
	}
	return missing
}

func objectsOf(pods []*scheduling.Pod) []*corev1.Pod {
	objects := make([]*corev1.Pod, len(pods))
	for i, pod := range pods {
		objects[i] = pod.Pod
	}
	return objects
}

// GangOf names the gang that a pod shares with other pods, or returns "".
func (p *Provisioner) GangOf(pod *scheduling.Pod) string {
	if g := p.gangOf[pod]; g != nil && g.hasSeveralPods() {
		return g.String()
	}
	return ""
}

// LaunchedFor names the gang that a planned machine is to be held for, or returns "".
func (p *Provisioner) LaunchedFor(n *simulation.Node) string {
	if g := p.launchedFor[n]; g != nil {
		return g.String()
	}
	return ""
}
