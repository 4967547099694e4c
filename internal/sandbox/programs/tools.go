package programs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// Tool is a program that tests run.
type Tool struct {
	// name and version name the cache.
	name, version string
	// program is the executable's name, and variable the environment variable that may hold its path.
	program, variable string
	// installers are tried in order.
	installers []installer
}

// The tools that FindTool provides.
var (
	Helm = Tool{name: "helm", version: "4.2.0", program: "helm", variable: "PODTIDE_HELM", installers: []installer{
		fromConda("kubernetes-helm==4.2.0"), fromGo("helm.sh/helm/v4/cmd/helm@v4.2.0"),
	}}
	Kustomize = Tool{name: "kustomize", version: "5.8.1", program: "kustomize", variable: "PODTIDE_KUSTOMIZE", installers: []installer{
		fromConda("kustomize==5.8.1"), fromGo("sigs.k8s.io/kustomize/kustomize/v5@v5.8.1"),
	}}
	Moto = Tool{name: "moto", version: "5.1.22", program: "moto_server", variable: "PODTIDE_MOTO", installers: []installer{
		fromConda("moto==5.1.22", "flask", "flask-cors"), fromPip("moto[server]==5.1.22"),
	}}
	// Prometheus 2.34 is conda-forge's newest, and the oldest that the alerts and the dashboard are written for.
	Prometheus = Tool{name: "prometheus", version: "2.34.0", program: "prometheus", variable: "PODTIDE_PROMETHEUS", installers: []installer{
		fromConda("prometheus==2.34.0"), fromDebian("prometheus", "prometheus"), fromGo(prometheusCommand("prometheus")),
	}}
	// Promtool is not on conda-forge. Debian moved it to a package of its own in release 13.
	Promtool = Tool{name: "promtool", version: "any", program: "promtool", variable: "PODTIDE_PROMTOOL", installers: []installer{
		fromDebian("promtool", "promtool"), fromDebian("prometheus", "promtool"), fromGo(prometheusCommand("promtool")),
	}}
)

// prometheusCommand is of release 3.16.0. It is the last resort, since it takes many minutes to compile.
func prometheusCommand(name string) string {
	return "github.com/prometheus/prometheus/cmd/" + name + "@v0.316.0"
}

// FindTool returns a tool's path: its environment variable, else one on PATH, else a cache.
func FindTool(ctx context.Context, tool Tool, progress io.Writer) (string, error) {
	if named := os.Getenv(tool.variable); named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return "", fmt.Errorf("$%s must be the path of %s, or be unset to have it fetched: %w", tool.variable, tool.program, err)
		}
		return filepath.Abs(path)
	}
	// A version manager's shim, or a moto without its server extras, can be on PATH and still fail to run.
	if path, err := exec.LookPath(tool.program); err == nil && runs(ctx, path) == nil {
		return path, nil
	}
	path, err := tool.fromUserCache(ctx, progress)
	if err != nil {
		return "", fmt.Errorf("fetch %s: %w; put %s on PATH, or set $%s to its path", tool.name, err, tool.program, tool.variable)
	}
	return path, nil
}

func (t Tool) fromUserCache(ctx context.Context, progress io.Writer) (string, error) {
	prefix, err := cachePrefix(t.name, t.version)
	if err != nil {
		return "", err
	}
	bin, err := cache{prefix: prefix, title: t.name, programs: []string{t.program}}.fill(ctx, t.fetch, progress)
	return filepath.Join(bin, t.program), err
}

// fetch uses the first installer that leaves a program that runs.
func (t Tool) fetch(ctx context.Context, prefix string, _ io.Writer) error {
	var failures []error
	for _, install := range t.installers {
		err := install(ctx, prefix)
		if err == nil {
			err = runs(ctx, filepath.Join(prefix, "bin", t.program))
		}
		if err == nil {
			return nil
		}
		failures = append(failures, err, os.RemoveAll(prefix))
	}
	return errors.Join(failures...)
}

func runs(ctx context.Context, path string) error {
	return runQuietly(exec.CommandContext(ctx, path, "--help"))
}
