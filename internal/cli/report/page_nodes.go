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
	"github.com/podtide/podtide/internal/text"
)

type nodeView struct {
	Name, Why string
	Details   []string
	Fate      forecast.NodeAction
	Action    string
	// Before is nil for a node that is launched, and After for one that is removed.
	Before, After *box
}

// box is a node at one moment. Its full width is all of the node's scarcest resource.
type box struct {
	Blocks []block
	// Scarcest says how much of that resource is requested, and Others says the same for the other resources.
	Scarcest, Others string
}

// block is one pod, or several small pods with the same role.
type block struct {
	Role         forecast.PodAction
	Label, Title string
	Percent      float64
}

var (
	actionLabels     = map[forecast.NodeAction]string{forecast.NodeLaunched: "+ Launch", forecast.NodeRemoved: "− Remove", forecast.NodeKept: "= Keep", forecast.NodeUnmanaged: "Not managed"}
	rolePrefixes     = map[forecast.PodAction]string{forecast.PodMoves: "→ ", forecast.PodNew: "+ ", forecast.PodStops: "× "}
	roleDescriptions = map[forecast.PodAction]string{
		forecast.PodDaemon: "is a DaemonSet or static pod", forecast.PodStays: "stays", forecast.PodMoves: "moves", forecast.PodNew: "is new", forecast.PodStops: "is put to sleep",
	}
)

// addNodes draws the nodes that change first. If there are too many to draw, each category gets an equal share.
func (v *pageView) addNodes(nodes []forecast.NodeLayout) {
	var categories [5][]forecast.NodeLayout
	for _, n := range nodes {
		categories[categoryOf(n)] = append(categories[categoryOf(n)], n)
	}
	var shares [len(categories)]int
	for left, category := min(len(nodes), maxPageNodes), 0; left > 0; category = (category + 1) % len(categories) {
		if shares[category] < len(categories[category]) {
			shares[category]++
			left--
		}
	}
	var undrawn []forecast.NodeLayout
	for category, members := range categories {
		if len(members) > 0 && members[0].Action != forecast.NodeLaunched {
			slices.SortStableFunc(members, func(a, b forecast.NodeLayout) int { return cmp.Compare(a.Name, b.Name) })
		}
		for _, n := range members[:shares[category]] {
			v.Nodes = append(v.Nodes, viewNode(n))
		}
		undrawn = append(undrawn, members[shares[category]:]...)
	}
	if len(undrawn) > 0 {
		v.NodesNote = fmt.Sprintf("%d of the %d nodes are drawn, some from each category. The table below the drawing lists the others.", maxPageNodes, len(nodes))
	}
	v.Undrawn = list("Nodes that are not drawn", []string{"Node", "Plan", "Machine", "Pods", "Why"}, undrawn, func(n forecast.NodeLayout) []string {
		return []string{n.Name, actionLabels[n.Action], joinNonEmpty(nodeDetails(n)...), fmt.Sprintf("%d → %d", len(n.Before), len(n.After)), withPauseNote(n.Reason, n.Paused)}
	})
}

// categoryOf orders nodes: removed, launched, kept with pods that change, kept unchanged, and not managed.
func categoryOf(n forecast.NodeLayout) int {
	changes := func(pod forecast.PodLayout) bool { return rolePrefixes[pod.Action] != "" }
	switch {
	case n.Action == forecast.NodeRemoved:
		return 0
	case n.Action == forecast.NodeLaunched:
		return 1
	case slices.ContainsFunc(n.Before, changes) || slices.ContainsFunc(n.After, changes):
		return 2
	case n.Action == forecast.NodeKept:
		return 3
	}
	return 4
}

func nodeDetails(n forecast.NodeLayout) []string {
	if n.Action == forecast.NodeUnmanaged {
		return []string{n.Machine, n.Zone}
	}
	return []string{joinNonEmpty(n.Group, n.Machine, text.Money(n.PricePerHour)+"/h"), joinNonEmpty(n.Zone, string(n.CapacityType))}
}

func why(n forecast.NodeLayout) string {
	// The box still shows the pods that go to sleep, but the planner gave its reason without them.
	if n.Action == forecast.NodeRemoved && slices.ContainsFunc(n.Before, func(pod forecast.PodLayout) bool { return pod.Action == forecast.PodStops }) {
		return withPauseNote(n.Reason+" (without the pods that are put to sleep)", n.Paused)
	}
	return withPauseNote(n.Reason, n.Paused)
}

func viewNode(n forecast.NodeLayout) nodeView {
	view := nodeView{Name: n.Name, Details: nodeDetails(n), Why: why(n), Fate: n.Action, Action: actionLabels[n.Action]}
	before, after := usageOf(n.Allocatable, n.Before), usageOf(n.Allocatable, n.After)
	// Both boxes use the same resource, so that a pod which stays keeps its width.
	scarcest := corev1.ResourceCPU
	peak := func(name corev1.ResourceName) float64 { return max(before.total[name], after.total[name]) }
	for _, name := range slices.Sorted(maps.Keys(n.Allocatable)) {
		if peak(name) > peak(scarcest) {
			scarcest = name
		}
	}
	if n.Action != forecast.NodeLaunched {
		view.Before = before.draw(scarcest)
	}
	if n.Action != forecast.NodeRemoved {
		view.After = after.draw(scarcest)
	}
	return view
}

// shares are percentages of a node's allocatable resources.
type shares map[corev1.ResourceName]float64

type nodeUsage struct {
	pods  []forecast.PodLayout
	each  []shares
	total shares
}

func usageOf(allocatable corev1.ResourceList, pods []forecast.PodLayout) nodeUsage {
	f := nodeUsage{pods: pods, total: shares{corev1.ResourceCPU: 0, corev1.ResourceMemory: 0}}
	for _, pod := range pods {
		own, requests := shares{}, podutil.Requests(pod.Pod)
		for name, capacity := range allocatable {
			requested := requests[name]
			amount := requested.AsApproximateFloat64()
			if name == corev1.ResourcePods {
				amount = 1
			}
			// The bound keeps an absurd request finite.
			if share := min(100*amount/capacity.AsApproximateFloat64(), 1e6); capacity.Sign() > 0 && share > 0 {
				own[name] = share
				f.total[name] += share
			}
		}
		f.each = append(f.each, own)
	}
	return f
}

func (f nodeUsage) draw(scarcest corev1.ResourceName) *box {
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
	b := &box{Scarcest: use(scarcest), Others: joinNonEmpty(append(others, text.Count(len(f.pods), "pod"))...)}

	// The largest pods get a block each. The others share one block per role.
	bySize := make([]int, len(f.pods))
	for i := range bySize {
		bySize[i] = i
	}
	slices.SortStableFunc(bySize, func(i, j int) int { return cmp.Compare(f.each[j][scarcest], f.each[i][scarcest]) })
	own := bySize[:min(len(bySize), maxPodsPerBox)]
	scale, rest, restShare := 100/max(f.total[scarcest], 100), 0, 0.0
	percent := func(share float64) float64 { return math.Round(100*share*scale) / 100 }
	for i, pod := range f.pods {
		if slices.Contains(own, i) {
			b.Blocks = append(b.Blocks, block{pod.Action, rolePrefixes[pod.Action] + pod.Name, describe(pod), percent(f.each[i][scarcest])})
		} else {
			rest, restShare = rest+1, restShare+f.each[i][scarcest]
		}
		if rest > 0 && (i == len(f.pods)-1 || f.pods[i+1].Action != pod.Action) {
			title := fmt.Sprintf("%d more pods, since only the largest %d are drawn one by one. Each %s", rest, maxPodsPerBox, roleDescriptions[pod.Action])
			b.Blocks = append(b.Blocks, block{pod.Action, fmt.Sprintf("%s%d more", rolePrefixes[pod.Action], rest), title, percent(restShare)})
			rest, restShare = 0, 0
		}
	}
	return b
}

func describe(pod forecast.PodLayout) string {
	var description strings.Builder
	fmt.Fprintf(&description, "%s/%s %s", pod.Namespace, pod.Name, roleDescriptions[pod.Action])
	if pod.From != "" {
		fmt.Fprintf(&description, " from %s to %s", pod.From, cmp.Or(pod.To, "another node"))
	}
	requests := podutil.Requests(pod.Pod)
	fmt.Fprintf(&description, " (CPU %s, memory %s)", requests.Cpu(), requests.Memory())
	return description.String()
}
