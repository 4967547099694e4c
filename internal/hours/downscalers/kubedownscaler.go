package downscalers

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// ForceUptime keeps workloads awake. It can be set on a workload, a namespace or a running pod.
const ForceUptime = "downscaler/force-uptime"

const (
	uptime          = "downscaler/uptime"
	downtime        = "downscaler/downtime"
	upscalePeriod   = "downscaler/upscale-period"
	downscalePeriod = "downscaler/downscale-period"
	forceDowntime   = "downscaler/force-downtime"
	exclude         = "downscaler/exclude"
	excludeUntil    = "downscaler/exclude-until"
	// py-kube-downscaler and GoKubeDownscaler have different keys for the replica count while asleep.
	downtimeReplicas  = "downscaler/downtime-replicas"
	downscaleReplicas = "downscaler/downscale-replicas"
)

var hoursKeys = []string{uptime, downtime, upscalePeriod, downscalePeriod}

func (h *Hours) readKubeDownscaler(workload, namespace map[string]string) {
	namespace = h.inherit(workload, namespace)
	h.readExemptions(workload)
	h.readExemptions(namespace)
	h.readAsleepReplicas(workload, namespace)

	lookUp := func(key string) (text string, found bool) {
		if text, found = workload[key]; !found {
			text, found = namespace[key]
		}
		return text, found
	}
	periods := func(key string, fallback Periods) Periods {
		if text, found := lookUp(key); found {
			return h.parsePeriods(key, text)
		}
		return fallback
	}
	var forced Periods
	if text, _ := lookUp(forceDowntime); text != "" {
		forced = h.parsePeriods(forceDowntime, text)
	}
	h.OnWorkload = hasAny(workload, hoursKeys...) || len(forced) > 0 && hasAny(workload, forceDowntime)
	if !h.OnWorkload && !hasAny(namespace, hoursKeys...) && len(forced) == 0 {
		return
	}
	h.Tool, h.Rule = "kube-downscaler", byUptime(periods(uptime, always), periods(downtime, nil))
	if upscale, downscale := periods(upscalePeriod, nil), periods(downscalePeriod, nil); len(upscale)+len(downscale) > 0 {
		h.Rule = byScalePeriods(upscale, downscale)
		if len(upscale) == 0 {
			h.Stop = downscale.boundaries(true)
			h.TriggerText, _ = lookUp(downscalePeriod)
		}
	}
	h.Rule = asleepDuring(forced, h.Rule)
}

// inherit returns the namespace's annotations that apply to the workload. py-kube-downscaler applies them all.
// GoKubeDownscaler ignores a family of related keys if the workload sets any key of that family.
func (h *Hours) inherit(workload, namespace map[string]string) map[string]string {
	if !usesGoKubeDownscalerSyntax(workload) && !usesGoKubeDownscalerSyntax(namespace) {
		for _, key := range hoursKeys {
			if hasAny(namespace, key) && !hasAny(workload, key) && hasAny(workload, hoursKeys...) {
				h.Warnings = append(h.Warnings, fmt.Sprintf("its namespace's %s applies, as in py-kube-downscaler, though GoKubeDownscaler would ignore it; "+
					"set that annotation on the workload to say which you mean", key))
			}
		}
		return namespace
	}
	inherited := maps.Clone(namespace)
	for _, family := range [][]string{hoursKeys, {ForceUptime, forceDowntime}, {exclude}} {
		if hasAny(workload, family...) {
			maps.DeleteFunc(inherited, func(key, _ string) bool { return slices.Contains(family, key) })
		}
	}
	return inherited
}

func (h *Hours) readAsleepReplicas(workload, namespace map[string]string) {
	for _, annotations := range []map[string]string{workload, namespace} {
		for _, key := range []string{downtimeReplicas, downscaleReplicas} {
			if text, found := annotations[key]; found {
				h.AsleepReplicas, h.AsleepReplicasKey = text, key
				return
			}
		}
	}
}

func (h *Hours) readExemptions(annotations map[string]string) {
	if text, found := annotations[exclude]; found {
		// GoKubeDownscaler takes periods, and py-kube-downscaler takes anything but false as true.
		var parsed Hours
		periods := parsed.parsePeriods(exclude, text)
		if len(parsed.Errors)+len(parsed.Warnings) > 0 {
			periods = always
		}
		h.Exempt = append(h.Exempt, periods...)
	}
	if text := annotations[excludeUntil]; text != "" {
		if until, ok := parseInstant(text); ok {
			h.Exempt = append(h.Exempt, between(time.Time{}, until))
		} else {
			h.addError(excludeUntil, text, `write a date or a time, such as "2027-04-05" or "2027-04-05T18:00:00Z"`)
		}
	}
	if text := annotations[ForceUptime]; text != "" {
		h.Exempt = append(h.Exempt, h.parsePeriods(ForceUptime, text)...)
	}
}

// ForcesUptime reports whether a pod with these annotations keeps workloads awake while it runs.
func ForcesUptime(annotations map[string]string) bool {
	return equalsWord(annotations[ForceUptime], "true")
}

func equalsWord(text, word string) bool { return strings.EqualFold(strings.TrimSpace(text), word) }
