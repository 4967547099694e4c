package mutation

import (
	"strconv"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podtide/podtide/internal/mutation/kinds"
)

// problemsOfObject checks the metadata of any kind, a workload's template and selector, and a Service's ports.
func problemsOfObject(object map[string]any) problems {
	var p problems
	p.checkMetadata(object)
	if template := Template(object); template != nil {
		p = append(p, problemsOfPod(template)...)
		for key, value := range fields(object, "spec", "selector", "matchLabels") {
			if stringAt(template, "metadata", "labels", key) != stringAt(value) {
				p.add("the selector doesn't match the template's label %s", key)
			}
		}
	}
	if KindOf(object) == kinds.Of("v1", "Service") {
		p.checkService(fields(object, "spec"))
	}
	return p
}

func (p *problems) checkService(spec map[string]any) {
	p.oneOf("type", stringAt(spec, "type"), "", "ClusterIP", "NodePort", "LoadBalancer", "ExternalName")
	p.checkLabels("selector", fields(spec, "selector"))
	ports, names := list(spec, "ports"), map[string]bool{}
	for _, port := range ports {
		number, _ := strconv.Atoi(stringAt(port, "port"))
		p.addAll("port", stringAt(port, "port"), validation.IsValidPortNum(number))
		name := stringAt(port, "name")
		if len(ports) > 1 && (name == "" || names[name]) {
			p.add("port %d needs a name of its own, since there are several", number)
		}
		names[name] = true
	}
}

func problemsOfEphemeralContainers(pod map[string]any) problems {
	var p problems
	volumes := map[string]bool{}
	for _, volume := range list(pod, "spec", "volumes") {
		volumes[stringAt(volume, "name")] = true
	}
	for _, container := range list(pod, "spec", "ephemeralContainers") {
		name := stringAt(container, "name")
		p.checkContainer(name, container, volumes)
		for _, field := range []string{"ports", "resources", "resizePolicy", "restartPolicy", "lifecycle", "livenessProbe", "readinessProbe", "startupProbe"} {
			if len(fields(container, field))+len(list(container, field))+len(stringAt(container, field)) > 0 {
				p.add("ephemeral container %s can't have %s", name, field)
			}
		}
	}
	return p
}
