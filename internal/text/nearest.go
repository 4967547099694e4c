package text

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the name that written is most likely a misspelling of, or "" if none is close. It ignores letter case.
func Nearest(written string, names []string) (nearest string) {
	if slices.Contains(names, written) {
		return written
	}
	allowed := min(1+len(written)/4, 3)
	for _, name := range names {
		if len(written) > len(name)+allowed {
			continue
		}
		if edits := levenshtein.ComputeDistance(strings.ToLower(written), strings.ToLower(name)); edits <= allowed {
			nearest, allowed = name, edits-1
		}
	}
	return nearest
}
