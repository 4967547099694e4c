package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// goBuild leaves out whatever differs between two machines: paths, the checkout's state and the builder's own Go settings.
// The Makefile sets CGO_ENABLED and -trimpath too. A setting that reaches the compiler must be in both, or every library is compiled twice.
func (r *release) goBuild(ctx context.Context, command string, platform v1.Platform) ([]byte, error) {
	dir, err := os.MkdirTemp("", "podtide-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, command)
	fmt.Fprintf(os.Stderr, "Building %s for %s\n", command, platform)
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-o", binary,
		"-ldflags=-s -w -buildid= -X github.com/podtide/podtide/internal/version.released="+r.version, "./cmd/"+command)
	build.Dir, build.Stderr = r.root, os.Stderr
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS=-mod=readonly", "GOAMD64=v1", "GOARM64=v8.0", "GOOS="+platform.OS, "GOARCH="+platform.Architecture)
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("build %s for %s: %w", command, platform, err)
	}
	return os.ReadFile(binary)
}
