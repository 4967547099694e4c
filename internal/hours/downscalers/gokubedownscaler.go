package downscalers

import (
	"slices"
	"strings"
)

// usesGoKubeDownscalerSyntax reports whether annotations use a key or a period that only GoKubeDownscaler accepts.
// The two downscalers inherit namespace annotations differently, and this is the only way to tell which one was used.
func usesGoKubeDownscalerSyntax(annotations map[string]string) bool {
	if hasAny(annotations, downscaleReplicas, "downscaler/scale-children", "downscaler/upscale-excluded") {
		return true
	}
	return slices.ContainsFunc(hoursKeys, func(key string) bool {
		return slices.ContainsFunc(strings.Split(annotations[key], ","), func(item string) bool { return isGoKubeDownscalerPeriod(strings.TrimSpace(item)) })
	})
}

func isGoKubeDownscalerPeriod(period string) bool {
	if parts := recurring.FindStringSubmatch(period); parts != nil {
		return sinceMidnight(parts[4]) < sinceMidnight(parts[3])
	}
	return equalsWord(period, "true") || equalsWord(period, "false") || openEnded.MatchString(period) || absolute.MatchString(period) && !pythonAbsolute.MatchString(period)
}

func hasAny(annotations map[string]string, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool {
		_, found := annotations[key]
		return found
	})
}
