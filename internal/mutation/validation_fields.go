package mutation

import (
	"cmp"
	"math"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

func (p *problems) checkContainerDetails(name string, container any, isInit bool) {
	if image := stringAt(container, "image"); image != strings.TrimSpace(image) {
		p.add("the image of container %s has leading or trailing whitespace", name)
	}
	p.oneOf("terminationMessagePolicy", stringAt(container, "terminationMessagePolicy"), "", "File", "FallbackToLogsOnError")
	p.oneOf("container restartPolicy", stringAt(container, "restartPolicy"), "", "Always", "OnFailure", "Never")
	runsOnce := isInit && stringAt(container, "restartPolicy") != "Always"
	for _, field := range []string{"livenessProbe", "readinessProbe", "startupProbe", "lifecycle"} {
		switch value := fields(container, field); {
		case value == nil:
		case runsOnce:
			p.add("init container %s can't have a %s without restartPolicy Always", name, field)
		case field == "lifecycle":
			p.checkHandler(name, "postStart", fields(value, "postStart"))
			p.checkHandler(name, "preStop", fields(value, "preStop"))
		default:
			p.checkHandler(name, field, value)
			p.checkProbe(field, value)
		}
	}
	p.checkPorts(name, list(container, "ports"))
	p.checkVariableSources(name, container)
	for _, mount := range list(container, "volumeMounts") {
		if subPath := stringAt(mount, "subPath"); path.IsAbs(subPath) || slices.Contains(strings.Split(subPath, "/"), "..") {
			p.add("container %s mounts the subPath %q, which leaves its volume", name, subPath)
		}
	}
	p.checkSecurity(fields(container, "securityContext"))
}

func (p *problems) checkHandler(container, field string, handler map[string]any) {
	if handler == nil {
		return
	}
	if countOf(handler, "exec", "httpGet", "tcpSocket", "grpc", "sleep") != 1 {
		p.add("the %s of container %s needs exactly one handler", field, container)
	}
	if handler["exec"] != nil && len(list(handler, "exec", "command")) == 0 {
		p.add("the %s of container %s has no command", field, container)
	}
	for _, kind := range []string{"httpGet", "tcpSocket", "grpc"} {
		if port, isName := lookup(handler, kind, "port").(string); isName {
			p.addAll("port name", port, validation.IsValidPortName(port))
		} else if handler[kind] != nil {
			number, _ := strconv.Atoi(stringAt(handler, kind, "port"))
			p.addAll("port", stringAt(handler, kind, "port"), validation.IsValidPortNum(number))
		}
	}
	p.oneOf("scheme", stringAt(handler, "httpGet", "scheme"), "", "HTTP", "HTTPS")
}

func (p *problems) checkProbe(field string, probe map[string]any) {
	p.between(probe, 0, math.MaxInt32, "initialDelaySeconds", "timeoutSeconds", "periodSeconds", "failureThreshold", "successThreshold")
	if field != "readinessProbe" {
		p.between(probe, 0, 1, "successThreshold")
	}
}

func (p *problems) checkPorts(container string, ports []any) {
	var names []string
	for _, port := range ports {
		p.oneOf("protocol", stringAt(port, "protocol"), "", "TCP", "UDP", "SCTP")
		p.between(port, 0, math.MaxUint16, "hostPort")
		if name := stringAt(port, "name"); slices.Contains(names, name) {
			p.add("container %s has two ports named %s", container, name)
		} else if name != "" {
			names = append(names, name)
			p.addAll("port name", name, validation.IsValidPortName(name))
		}
	}
}

var downwardFields = []string{
	"metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName", "spec.serviceAccountName",
	"status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs",
}

func (p *problems) checkVariableSources(name string, container any) {
	for _, source := range list(container, "envFrom") {
		if countOf(source, "configMapRef", "secretRef") != 1 {
			p.add("an envFrom of container %s needs one of configMapRef and secretRef", name)
			continue
		}
		target := stringAt(source, "configMapRef", "name") + stringAt(source, "secretRef", "name")
		p.addAll("envFrom name", target, validation.IsDNS1123Subdomain(target))
	}
	for _, variable := range list(container, "env") {
		from := fields(variable, "valueFrom")
		if from == nil {
			continue
		}
		if len(from) != 1 {
			p.add("variable %s of container %s needs exactly one source", stringAt(variable, "name"), name)
		}
		for _, kind := range []string{"configMapKeyRef", "secretKeyRef"} {
			if from[kind] != nil && (stringAt(from, kind, "name") == "" || stringAt(from, kind, "key") == "") {
				p.add("the %s of variable %s needs a name and a key", kind, stringAt(variable, "name"))
			}
		}
		field := stringAt(from, "fieldRef", "fieldPath")
		if from["fieldRef"] != nil && !strings.HasPrefix(field, "metadata.labels['") && !strings.HasPrefix(field, "metadata.annotations['") {
			p.oneOf("fieldPath", field, downwardFields...)
		}
	}
}

func (p *problems) checkSecurity(context map[string]any) {
	p.between(context, 0, math.MaxInt32, "runAsUser", "runAsGroup", "fsGroup")
	for _, field := range []string{"seccompProfile", "appArmorProfile"} {
		if profile := fields(context, field); profile != nil {
			p.oneOf(field+" type", stringAt(profile, "type"), "RuntimeDefault", "Unconfined", "Localhost")
			if (stringAt(profile, "type") == "Localhost") != (profile["localhostProfile"] != nil) {
				p.add("a %s has a localhostProfile if, and only if, its type is Localhost", field)
			}
		}
	}
	if context["allowPrivilegeEscalation"] == false && slices.Contains(list(context, "capabilities", "add"), any("CAP_SYS_ADMIN")) {
		p.add("allowPrivilegeEscalation can't be false with CAP_SYS_ADMIN")
	}
}

// requiredVolumeFields maps each common volume source to its required field.
var requiredVolumeFields = map[string]string{
	"configMap": "name", "secret": "secretName", "persistentVolumeClaim": "claimName", "hostPath": "path", "csi": "driver", "nfs": "server",
}

func (p *problems) checkVolumes(spec map[string]any) {
	for _, volume := range list(spec, "volumes") {
		for source := range fields(volume) {
			if needed := requiredVolumeFields[source]; needed != "" && stringAt(volume, source, needed) == "" {
				p.add("volume %s needs %s.%s", stringAt(volume, "name"), source, needed)
			}
			p.between(lookup(volume, source), 0, 0o777, "defaultMode")
		}
	}
}

func (p *problems) checkPodSettings(spec map[string]any) {
	p.checkSecurity(fields(spec, "securityContext"))
	p.between(spec, 1, math.MaxInt32, "activeDeadlineSeconds")
	for _, field := range []string{"hostname", "subdomain"} {
		if name := stringAt(spec, field); name != "" {
			p.addAll(field, name, validation.IsDNS1123Label(name))
		}
	}
	servers := list(spec, "dnsConfig", "nameservers")
	if len(servers) > 3 || stringAt(spec, "dnsPolicy") == "None" && len(servers) == 0 {
		p.add("dnsConfig takes at most 3 nameservers, and needs one with dnsPolicy None")
	}
	addresses := slices.Clone(servers)
	for _, alias := range list(spec, "hostAliases") {
		addresses = append(addresses, lookup(alias, "ip"))
	}
	for _, address := range addresses {
		if _, err := netip.ParseAddr(stringAt(address)); err != nil {
			p.add("%q is not an IP address", stringAt(address))
		}
	}
	if spec["hostPID"] == true && spec["shareProcessNamespace"] == true {
		p.add("hostPID and shareProcessNamespace can't both be true")
	}
	for _, container := range list(spec, "containers") {
		p.checkAgainstPod(container, spec)
	}
	if stringAt(spec, "os", "name") == "windows" {
		p.checkWindows(spec)
	}
}

func (p *problems) checkAgainstPod(container any, spec map[string]any) {
	grace, _ := strconv.ParseInt(cmp.Or(stringAt(spec, "terminationGracePeriodSeconds"), "30"), 10, 64)
	p.between(lookup(container, "lifecycle", "preStop", "sleep"), 0, grace, "seconds")
	for _, port := range list(container, "ports") {
		if host := stringAt(port, "hostPort"); spec["hostNetwork"] == true && host != "" && host != "0" && host != stringAt(port, "containerPort") {
			p.add("with hostNetwork, hostPort %s must equal its containerPort", host)
		}
	}
}

func (p *problems) checkWindows(spec map[string]any) {
	for _, holder := range slices.Concat([]any{spec}, list(spec, "containers"), list(spec, "initContainers")) {
		for field := range fields(holder, "securityContext") {
			if field != "runAsNonRoot" && field != "windowsOptions" {
				p.add("a Windows pod can't have securityContext.%s", field)
			}
		}
	}
}

// between checks those of the named numbers that are set.
func (p *problems) between(object any, least, most int64, names ...string) {
	for _, name := range names {
		if number := stringAt(object, name); number != "" {
			if value, _ := strconv.ParseInt(number, 10, 64); value < least || value > most {
				p.add("%s must be from %d to %d, not %s", name, least, most, number)
			}
		}
	}
}

func countOf(object any, names ...string) int {
	count := 0
	for _, name := range names {
		if lookup(object, name) != nil {
			count++
		}
	}
	return count
}

func problemsOfIngress(ingress map[string]any) problems {
	var p problems
	p.checkMetadata(ingress)
	class := stringAt(ingress, "spec", "ingressClassName")
	if class != "" {
		p.addAll("ingressClassName", class, validation.IsDNS1123Subdomain(class))
	}
	if older := stringAt(ingress, "metadata", "annotations", "kubernetes.io/ingress.class"); class != "" && older != "" && class != older {
		p.add("ingressClassName and the annotation kubernetes.io/ingress.class differ")
	}
	if len(list(ingress, "spec", "rules")) == 0 && lookup(ingress, "spec", "defaultBackend") == nil {
		p.add("there are no rules and no defaultBackend")
	}
	return p
}
