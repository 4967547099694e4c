// Package programs finds the programs that a sandbox runs and the tools that tests run, and downloads any that are missing.
// A cache is used only once it is marked complete, so an interrupted or failed fetch is never run.
package programs

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/podtide/podtide/internal/sandbox/host"
)

// The programs that Find provides.
const (
	Etcd              = "etcd"
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
	Kubectl           = "kubectl"
)

var all = []string{Etcd, APIServer, ControllerManager, Scheduler, Kubectl}

const (
	kubernetesVersion = "1.34.3"
	binVariable       = "PODTIDE_KUBE_BIN"
)

// Find returns the absolute path of a directory that holds every program: $PODTIDE_KUBE_BIN, else a cache.
func Find(ctx context.Context, progress io.Writer) (string, error) {
	if dir := os.Getenv(binVariable); dir != "" {
		if missing := missingFrom(dir, all); missing != "" {
			return "", fmt.Errorf("$%s is %q, which has no executable %s; add what is missing, or unset it to have the programs fetched", binVariable, dir, missing)
		}
		return filepath.Abs(dir)
	}
	if err := host.Check(); err != nil {
		return "", err
	}
	dir, err := fromUserCache(ctx, progress)
	if err != nil {
		return "", fmt.Errorf("fetch Kubernetes: %w; try again, or set $%s to a directory that holds %s", err, binVariable, strings.Join(all, ", "))
	}
	return dir, nil
}

func fromUserCache(ctx context.Context, progress io.Writer) (string, error) {
	prefix, err := cachePrefix("kubernetes", kubernetesVersion)
	if err != nil {
		return "", err
	}
	fetch := officialReleases(runtime.GOARCH).fetch
	if installer, found := findConda(); found {
		fetch = installer.fetch
	}
	return kubernetesCache(prefix).fill(ctx, fetch, progress)
}

func kubernetesCache(prefix string) cache {
	return cache{prefix: prefix, title: "Kubernetes " + kubernetesVersion + " and etcd", programs: all}
}

func reportf(progress io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(progress, format+"\n", args...)
}
