package doctor

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Rival is a running workload that does one of Podtide's jobs.
type Rival struct {
	// Object is its kind, namespace and name.
	Object string
	tool   *tool
}

type tool struct {
	name string
	// images are the last parts of its images' repositories, which a mirror keeps.
	images    []string
	against   part
	harm, fix string
}

const (
	undoesNodes = "will undo Podtide's work on any group that both scale"
	splitNodes  = "give each group to one of them; `podtide import` converts the other's configuration"
	undoesHours = "will fight Podtide over any workload that both scale"
)

var tools = []tool{
	{"Cluster Autoscaler", []string{"cluster-autoscaler"}, nodes, undoesNodes, splitNodes},
	{"Karpenter", []string{"karpenter", "karpenter/controller", "karpenter-controller"}, nodes, "will buy nodes for the same pending pods", "remove it, or keep its pods and Podtide's apart with taints"},
	{"the descheduler", []string{"descheduler"}, nodes, "may spread the pods that Podtide packs", "remove it and use spec.rebalance, or switch off its LowNodeUtilization and RemoveDuplicates"},
	{"kube-downscaler", []string{"kube-downscaler", "py-kube-downscaler", "gokubedownscaler"}, hours, undoesHours, "remove it; Podtide reads its annotations"},
	{"Another Autoscaler", []string{"another-autoscaler"}, hours, undoesHours, "remove it; Podtide reads its annotations"},
	{"kube-green", []string{"kube-green"}, hours, undoesHours, "give each namespace to one of them"},
}

func rivalsIn(object string, pod *corev1.PodSpec) (rivals []Rival) {
	for i := range tools {
		if slices.ContainsFunc(pod.Containers, tools[i].runsIn) {
			rivals = append(rivals, Rival{Object: object, tool: &tools[i]})
		}
	}
	return rivals
}

func (t *tool) runsIn(container corev1.Container) bool {
	repository, _ := splitImage(container.Image)
	repository = strings.TrimSuffix(strings.TrimSuffix(repository, "-amd64"), "-arm64")
	return slices.ContainsFunc(t.images, func(image string) bool { return strings.HasSuffix("/"+repository, "/"+image) })
}

// noRivalRuns only warns, since two tools may have been given different groups or namespaces.
func noRivalRuns(in *Input) (findings []Finding) {
	switch {
	case in.stateOf(nodes) == off && in.stateOf(hours) == off:
		return nil
	case in.Rivals.Lacks != "":
		return forbidden(in.Rivals.Lacks).alone()
	}
	for _, rival := range in.Rivals.Value {
		if tool := rival.tool; in.stateOf(tool.against) != off {
			findings = append(findings, found(Warning, "%s runs %s, which %s", rival.Object, tool.name, tool.harm).fix("%s", tool.fix))
		}
	}
	return orPassed(findings, "no known autoscaler, descheduler or downscaler runs in the cluster")
}
