package mutation

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podtide/podtide/internal/mutation/kinds"
)

var containerLists = []string{"initContainers", "containers"}

// immutableFields are those that the API server doesn't let a webhook change.
var immutableFields = [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}}

// firstNewProblem returns a reason why the API server would reject the mutated object but not the original, or "".
// Kubernetes' own validation can't be imported, so this covers the mistakes that policies commonly make.
func firstNewProblem(original, mutated map[string]any, kind kinds.Kind) string {
	problemsOf := problemsOfObject
	switch kind {
	case kinds.Pod:
		problemsOf = problemsOfPod
	case kinds.EphemeralContainers:
		problemsOf = problemsOfEphemeralContainers
	case kinds.Ingress:
		problemsOf = problemsOfIngress
	}
	for _, path := range immutableFields {
		if stringAt(original, path...) != stringAt(mutated, path...) {
			return strings.Join(path, ".") + " can't be changed"
		}
	}
	if kind == kinds.Pod && isShared(fields(mutated, "metadata"), fields(original, "metadata")) {
		mutated = map[string]any{"spec": mutated["spec"]} // Checking labels is slow.
	}
	found := problemsOf(mutated)
	if len(found) == 0 {
		return ""
	}
	preexisting := problemsOf(original)
	slices.Sort(found)
	slices.Sort(preexisting)
	for _, problem := range found {
		if _, old := slices.BinarySearch(preexisting, problem); !old {
			return problem
		}
	}
	return ""
}

// isShared reports whether a and b are the same map. The merge copies only the maps that it changes.
func isShared(a, b map[string]any) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
}

// problems are validation errors. They refer to list entries by name, not index, so they can be compared across a merge.
type problems []string

func problemsOfPod(pod map[string]any) problems {
	var p problems
	p.checkMetadata(pod)
	p.checkLabels("nodeSelector", fields(pod, "spec", "nodeSelector"))
	spec := fields(pod, "spec")
	for _, field := range []string{"schedulerName", "priorityClassName", "serviceAccountName", "runtimeClassName", "nodeName"} {
		if name := stringAt(spec, field); name != "" {
			p.addAll(field, name, validation.IsDNS1123Subdomain(name))
		}
	}
	p.oneOf("restartPolicy", stringAt(spec, "restartPolicy"), "", "Always", "OnFailure", "Never")
	p.oneOf("dnsPolicy", stringAt(spec, "dnsPolicy"), "", "ClusterFirst", "ClusterFirstWithHostNet", "Default", "None")
	p.checkContainers(spec)
	p.checkPlacement(spec)
	p.checkAffinity(spec)
	p.checkVolumes(spec)
	p.checkPodSettings(spec)
	return p
}

func (p *problems) checkMetadata(object map[string]any) {
	// This leaves space for Podtide's own annotations under the API server's 256 KiB.
	const maxAnnotations = 240 << 10
	p.checkLabels("label", fields(object, "metadata", "labels"))
	for key := range fields(object, "metadata", "annotations") {
		p.addAll("annotation", key, validation.IsQualifiedName(strings.ToLower(key)))
	}
	if annotationBytes(object) > maxAnnotations {
		p.add("the annotations are over %d KiB", maxAnnotations>>10)
	}
}

func (p *problems) checkLabels(what string, labels map[string]any) {
	for key, value := range labels {
		p.addAll(what, key, validation.IsQualifiedName(key))
		p.addAll(what+" value", stringAt(value), validation.IsValidLabelValue(stringAt(value)))
	}
}

func (p *problems) checkContainers(spec map[string]any) {
	volumes := map[string]bool{}
	for _, volume := range list(spec, "volumes") {
		name := stringAt(volume, "name")
		volumes[name] = true
		p.addAll("volume name", name, validation.IsDNS1123Label(name))
	}
	if len(list(spec, "containers")) == 0 {
		p.add("there are no containers")
	}
	if len(list(spec, "ephemeralContainers")) > 0 {
		p.add("ephemeralContainers can't be set on a new pod")
	}
	names := map[string]bool{}
	for _, kind := range containerLists {
		for _, container := range list(spec, kind) {
			name := stringAt(container, "name")
			if names[name] {
				p.add("two containers are named %s", name)
			}
			names[name] = true
			p.checkContainer(name, container, volumes)
			p.checkContainerDetails(name, container, kind == "initContainers")
		}
	}
}

func (p *problems) checkContainer(name string, container any, volumes map[string]bool) {
	p.addAll("container name", name, validation.IsDNS1123Label(name))
	if strings.TrimSpace(stringAt(container, "image")) == "" {
		p.add("container %s has no image", name)
	}
	p.oneOf("imagePullPolicy", stringAt(container, "imagePullPolicy"), "", "Always", "IfNotPresent", "Never")
	for _, mount := range list(container, "volumeMounts") {
		if volume := stringAt(mount, "name"); !volumes[volume] {
			p.add("container %s mounts volume %q, which the pod lacks", name, volume)
		}
	}
	for _, variable := range list(container, "env") {
		if strings.Contains(stringAt(variable, "name"), "=") || stringAt(variable, "value") != "" && lookup(variable, "valueFrom") != nil {
			p.add("variable %s of container %s needs a name without = and one of value and valueFrom", stringAt(variable, "name"), name)
		}
	}
	for _, port := range list(container, "ports") {
		number, _ := strconv.Atoi(stringAt(port, "containerPort"))
		p.addAll("containerPort", stringAt(port, "containerPort"), validation.IsValidPortNum(number))
	}
	security := fields(container, "securityContext")
	if security["privileged"] == true && security["allowPrivilegeEscalation"] == false {
		p.add("container %s is privileged, so allowPrivilegeEscalation can't be false", name)
	}
	p.checkResources(name, fields(container, "resources"))
}

// hugeExponent matches a quantity that would take minutes to compare with another.
var hugeExponent = regexp.MustCompile(`[eE][-+]?0*[1-9][0-9]{3}`)

func (p *problems) checkResources(container string, resources map[string]any) {
	for _, bound := range []string{"requests", "limits"} {
		for name, amount := range fields(resources, bound) {
			if hugeExponent.MatchString(stringAt(amount)) {
				p.add("the %s of container %s have an amount that is out of range", bound, container)
				return
			}
			quantity, _ := resource.ParseQuantity(stringAt(amount))
			switch extended := strings.Contains(name, "/"); {
			case quantity.Sign() < 0:
				p.add("the %s of container %s have a negative amount of %s", bound, container, name)
			case extended && quantity.MilliValue()%1000 != 0:
				p.add("container %s needs a whole number of %s", container, name)
			case !extended && !strings.HasPrefix(name, "hugepages-"):
				p.oneOf("resource", name, "cpu", "memory", "ephemeral-storage")
			}
		}
	}
	for name, amount := range fields(resources, "requests") {
		request, _ := resource.ParseQuantity(stringAt(amount))
		limit, err := resource.ParseQuantity(stringAt(resources, "limits", name))
		limited := err == nil
		extended := strings.Contains(name, "/") && !strings.Contains(name, "kubernetes.io/")
		switch {
		case limited && request.Cmp(limit) > 0:
			p.add("container %s requests more %s than its limit", container, name)
		case extended && (!limited || request.Cmp(limit) != 0):
			p.add("container %s needs a limit of %s equal to its request", container, name)
		}
	}
}

func (p *problems) checkPlacement(spec map[string]any) {
	for _, toleration := range list(spec, "tolerations") {
		key, operator, effect := stringAt(toleration, "key"), stringAt(toleration, "operator"), stringAt(toleration, "effect")
		p.oneOf("toleration operator", operator, "", "Equal", "Exists")
		p.oneOf("toleration effect", effect, "", "NoSchedule", "PreferNoSchedule", "NoExecute")
		if key != "" {
			p.addAll("toleration key", key, validation.IsQualifiedName(key))
		}
		if operator != "Exists" {
			p.addAll("toleration value", stringAt(toleration, "value"), validation.IsValidLabelValue(stringAt(toleration, "value")))
		}
		switch {
		case key == "" && operator != "Exists":
			p.add("a toleration with no key needs the operator Exists")
		case operator == "Exists" && stringAt(toleration, "value") != "":
			p.add("the toleration of %s has both the operator Exists and a value", key)
		case lookup(toleration, "tolerationSeconds") != nil && effect != "NoExecute":
			p.add("the toleration of %s has tolerationSeconds, which needs the effect NoExecute", key)
		}
	}
}

func (p *problems) oneOf(what, value string, allowed ...string) {
	if !slices.Contains(allowed, value) {
		p.add("%s %q must be one of %s", what, value, strings.TrimPrefix(strings.Join(allowed, ", "), ", "))
	}
}

func (p *problems) addAll(what, value string, reasons []string) {
	for _, reason := range reasons {
		p.add("%s %q: %s", what, value, reason)
	}
}

func (p *problems) add(format string, args ...any) {
	*p = append(*p, fmt.Sprintf(format, args...))
}
