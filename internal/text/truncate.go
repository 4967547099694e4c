// Package text formats values for people: money, counts, diffs, and shortened messages and lists.
package text

import (
	"fmt"
	"strings"
)

// Truncate returns valid UTF-8 of at most limit bytes, and ends it with an ellipsis if it was cut. limit must be at least 3.
func Truncate(text string, limit int) string {
	const more = "…"
	if len(text) <= limit {
		return strings.ToValidUTF8(text, "")
	}
	return strings.ToValidUTF8(text[:limit-len(more)], "") + more
}

// List gives the first few names and counts the rest.
func List(names []string) string {
	const shown = 3
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
