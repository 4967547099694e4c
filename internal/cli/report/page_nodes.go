package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podtide/podtide/internal/forecast"
	podutil "github.com/podtide/podtide/internal/kube/pods"
)

type nodeView struct {
	Name, Why string
	Facts     []string
	Fate      forecast.Fate
	Verdict   string
	// Before is nil for a node that is launched, and After for one that is removed.
	Before, After *box
}

// box is a node at one moment. Its width stands for all of the node's scarcest resource.
type box struct {
	Blocks []block
	// Scarcest is the use of that resource, and Others that of the rest.
	Scarcest, Others string
}

// block is a pod, or several that have one role.
type block struct {
	Role         forecast.Role
	Label, Title string
	Percent      float64
}

var (
	verdicts = map[forecast.Fate]string{forecast.FateLaunch: "+ Launch", forecast.FateRemove: "− Remove", forecast.FateKeep: "= Keep", forecast.FateUnmanaged: "Not managed"}
	marks    = map[forecast.Role]string{forecast.RoleMoves: "→ ", forecast.RoleNew: "+ ", forecast.RoleStops: "× "}
	doings   = map[forecast.Role]string{
		forecast.RoleDaemon: "belongs to the node", forecast.RoleStays: "stays", forecast.RoleMoves: "moves", forecast.RoleNew: "is new", forecast.RoleStops: "is put to sleep",
	}
)

// addNodes draws what changes first. Where there are too many nodes, each kind gets an equal share of the boxes.
func (v *pageView) addNodes(nodes []forecast.NodeLayout) {
	var kinds [5][]forecast.NodeLayout
	for _, n := range nodes {
		kinds[kindOf(n)] = append(kinds[kindOf(n)], n)
	}
	var shares [len(kinds)]int
	for left, kind := min(len(nodes), mostBoxes), 0; left > 0; kind = (kind + 1) % len(kinds) {
		if shares[kind] < len(kinds[kind]) {
			shares[kind]++
			left--
		}
	}
	var undrawn []forecast.NodeLayout
	for kind, alike := range kinds {
		if len(alike) > 0 && alike[0].Fate != forecast.FateLaunch {
			slices.SortStableFunc(alike, func(a, b forecast.NodeLayout) int { return cmp.Compare(a.Name, b.Name) })
		}
		for _, n := range alike[:shares[kind]] {
			v.Nodes = append(v.Nodes, viewNode(n))
		}
		undrawn = append(undrawn, alike[shares[kind]:]...)
	}
	if len(undrawn) > 0 {
		v.NodesNote = fmt.Sprintf("%d of the %d nodes are drawn, some of each kind. The others are listed below them.", mostBoxes, len(nodes))
	}
	v.Undrawn = list("Nodes that are not drawn", []string{"Node", "Plan", "Machine", "Pods", "Why"}, undrawn, func(n forecast.NodeLayout) []string {
		return []string{n.Name, verdicts[n.Fate], joined(nodeFacts(n)...), fmt.Sprintf("%d → %d", len(n.Before), len(n.After)), paused(n.Why, n.Paused)}
	})
}

func kindOf(n forecast.NodeLayout) int {
	changes := func(pod forecast.Occupant) bool { return marks[pod.Role] != "" }
	switch {
	case n.Fate == forecast.FateRemove:
		return 0
	case n.Fate == forecast.FateLaunch:
		return 1
	case slices.ContainsFunc(n.Before, changes) || slices.ContainsFunc(n.After, changes):
		return 2
	case n.Fate == forecast.FateKeep:
		return 3
	}
	return 4
}

// nodeFacts gives two short lines.
func nodeFacts(n forecast.NodeLayout) []string {
	if n.Fate == forecast.FateUnmanaged {
		return []string{n.Machine, n.Zone}
	}
	return []string{joined(n.Group, n.Machine, price(n.PricePerHour)+"/h"), joined(n.Zone, string(n.CapacityType))}
}

func why(n forecast.NodeLayout) string {
	// The planner saw the node after working hours had acted, and the box shows it before.
	if n.Fate == forecast.FateRemove && slices.ContainsFunc(n.Before, func(pod forecast.Occupant) bool { return pod.Role == forecast.RoleStops }) {
		return paused(n.Why+" (without the pods that are put to sleep)", n.Paused)
	}
	return paused(n.Why, n.Paused)
}

func viewNode(n forecast.NodeLayout) nodeView {
	view := nodeView{Name: n.Name, Facts: nodeFacts(n), Why: why(n), Fate: n.Fate, Verdict: verdicts[n.Fate]}
	before, after := fill(n.Allocatable, n.Before), fill(n.Allocatable, n.After)
	// One measure for both boxes, so that a pod which stays keeps its width.
	scarcest := corev1.ResourceCPU
	peak := func(name corev1.ResourceName) float64 { return max(before.total[name], after.total[name]) }
	for _, name := range slices.Sorted(maps.Keys(n.Allocatable)) {
		if peak(name) > peak(scarcest) {
			scarcest = name
		}
	}
	if n.Fate != forecast.FateLaunch {
		view.Before = before.draw(scarcest)
	}
	if n.Fate != forecast.FateRemove {
		view.After = after.draw(scarcest)
	}
	return view
}

// shares are percentages of a node's allocatable resources.
type shares map[corev1.ResourceName]float64

type filling struct {
	pods  []forecast.Occupant
	each  []shares
	total shares
}

func fill(allocatable corev1.ResourceList, pods []forecast.Occupant) filling {
	f := filling{pods: pods, total: shares{corev1.ResourceCPU: 0, corev1.ResourceMemory: 0}}
	for _, pod := range pods {
		own, requests := shares{}, podutil.Requests(pod.Pod)
		for name, whole := range allocatable {
			asked := requests[name]
			amount := asked.AsApproximateFloat64()
			if name == corev1.ResourcePods {
				amount = 1
			}
			// The bound keeps an absurd request finite.
			if share := min(100*amount/whole.AsApproximateFloat64(), 1e6); whole.Sign() > 0 && share > 0 {
				own[name] = share
				f.total[name] += share
			}
		}
		f.each = append(f.each, own)
	}
	return f
}

func (f filling) draw(scarcest corev1.ResourceName) *box {
	use := func(name corev1.ResourceName) string {
		words := map[corev1.ResourceName]string{corev1.ResourceCPU: "CPU", corev1.ResourcePods: "pod slots"}
		return fmt.Sprintf("%s %.0f%%", cmp.Or(words[name], string(name)), f.total[name])
	}
	var others []string
	for _, name := range slices.Sorted(maps.Keys(f.total)) {
		if name != scarcest && name != corev1.ResourcePods {
			others = append(others, use(name))
		}
	}
	b := &box{Scarcest: use(scarcest), Others: joined(append(others, counted(len(f.pods), "pod"))...)}

	// The largest pods get blocks of their own, and the rest one for each role.
	bySize := make([]int, len(f.pods))
	for i := range bySize {
		bySize[i] = i
	}
	slices.SortStableFunc(bySize, func(i, j int) int { return cmp.Compare(f.each[j][scarcest], f.each[i][scarcest]) })
	own := bySize[:min(len(bySize), mostBlocks)]
	scale, rest, restShare := 100/max(f.total[scarcest], 100), 0, 0.0
	percent := func(share float64) float64 { return math.Round(100*share*scale) / 100 }
	for i, pod := range f.pods {
		if slices.Contains(own, i) {
			b.Blocks = append(b.Blocks, block{pod.Role, marks[pod.Role] + pod.Name, describe(pod), percent(f.each[i][scarcest])})
		} else {
			rest, restShare = rest+1, restShare+f.each[i][scarcest]
		}
		if rest > 0 && (i == len(f.pods)-1 || f.pods[i+1].Role != pod.Role) {
			title := fmt.Sprintf("%d more: a box draws %d pods singly. Each %s", rest, mostBlocks, doings[pod.Role])
			b.Blocks = append(b.Blocks, block{pod.Role, fmt.Sprintf("%s%d more", marks[pod.Role], rest), title, percent(restShare)})
			rest, restShare = 0, 0
		}
	}
	return b
}

func describe(pod forecast.Occupant) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s/%s %s", pod.Namespace, pod.Name, doings[pod.Role])
	if pod.From != "" {
		fmt.Fprintf(&text, " from %s to %s", pod.From, cmp.Or(pod.To, "another node"))
	}
	requests := podutil.Requests(pod.Pod)
	fmt.Fprintf(&text, " (CPU %s, memory %s)", requests.Cpu(), requests.Memory())
	return text.String()
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
