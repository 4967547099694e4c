// Package binary builds podtide from this checkout, for the tests to run.
package binary

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
)

// Build puts podtide in dir, with further flags for `go build`, and returns its path.
func Build(ctx context.Context, dir string, flags ...string) (string, error) {
	path := filepath.Join(dir, "podtide")
	// Leaving out the debug information halves the time to link.
	args := slices.Concat([]string{"build", "-ldflags=-s -w", "-o", path}, flags, []string{"github.com/podtide/podtide/cmd/podtide"})
	if output, err := exec.CommandContext(ctx, "go", args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("build podtide: %w\n%s", err, output)
	}
	return path, nil
}
