package downscalers

import (
	"cmp"
	"strconv"
	"strings"
)

const (
	// OriginalReplicas is the annotation in which both downscalers save a workload's replica count.
	OriginalReplicas = "downscaler/original-replicas"
	// OriginalPause is where py-kube-downscaler also saves the count at which a ScaledObject was already paused.
	OriginalPause = "downscaler/original-pause-replicas"
)

// IsDownscaler reports whether a field manager is a downscaler. py-kube-downscaler uses the name of its client library, pykube.
func IsDownscaler(manager string) bool {
	return strings.Contains(manager, "pykube") || manager == goManager
}

const goManager = "gokubedownscaler"

// WasSuspended reads the spec.suspend that GoKubeDownscaler saved for a CronJob. py-kube-downscaler saves a count instead.
func WasSuspended(annotations map[string]string) (suspended, valid bool) {
	text := annotations[OriginalReplicas]
	return equalsWord(text, "true"), equalsWord(text, "true") || equalsWord(text, "false")
}

// WasPausedAt returns the count at which a ScaledObject was paused before a downscaler paused it, or "" if it was not paused.
// manager is the field manager that last paused it.
func WasPausedAt(annotations map[string]string, manager string) (count string, valid bool) {
	switch text := strings.TrimSpace(annotations[OriginalReplicas]); {
	case annotations[OriginalPause] != "":
	// Both now save -1 for "not paused". Earlier versions of py-kube-downscaler saved 2147483648, and before that 1.
	case text == "-1", text == "2147483648", text == "1" && manager != goManager:
		return "", true
	}
	count = strings.TrimSpace(cmp.Or(annotations[OriginalPause], annotations[OriginalReplicas]))
	if _, err := strconv.ParseUint(count, 10, 31); err != nil {
		return "", false
	}
	return count, true
}
