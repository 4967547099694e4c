// Package excerpt shortens what goes into a message of bounded size. It always shows that it has left something out.
package excerpt

import (
	"fmt"
	"strings"
)

// Text returns valid UTF-8 of at most limit bytes, which must leave room for an ellipsis.
func Text(text string, limit int) string {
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
