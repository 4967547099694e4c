package downscalers

import (
	"cmp"
	"strconv"
	"strings"
)

const (
	// OriginalReplicas is where both downscalers save what a workload had.
	OriginalReplicas = "downscaler/original-replicas"
	// OriginalPause is where py-kube-downscaler also saves the count at which a ScaledObject was already paused.
	OriginalPause = "downscaler/original-pause-replicas"
)

// IsDownscaler reports whether a field manager is a downscaler's. py-kube-downscaler takes the name of its client library.
func IsDownscaler(manager string) bool {
	return strings.Contains(manager, "pykube") || manager == goManager
}

const goManager = "gokubedownscaler"

// WasSuspended reads what GoKubeDownscaler saved of a CronJob, which is its spec.suspend. py-kube-downscaler saves a count.
func WasSuspended(annotations map[string]string) (suspended, valid bool) {
	text := annotations[OriginalReplicas]
	return equalsWord(text, "true"), equalsWord(text, "true") || equalsWord(text, "false")
}

// WasPausedAt reads what a downscaler saved of a ScaledObject: the count at which it was paused before, or "" if it was not.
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
