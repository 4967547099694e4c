package programs

import (
	"context"
	"fmt"
	"io"
	"os/exec"
)

const condaEtcdVersion = "3.4.16"

// conda is the path of micromamba, mamba or conda, which take the same arguments.
type conda string

func findConda() (conda, bool) {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return conda(path), true
		}
	}
	return "", false
}

func (c conda) create(ctx context.Context, prefix string, packages ...string) *exec.Cmd {
	args := []string{"create", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
	return exec.CommandContext(ctx, string(c), append(args, packages...)...)
}

func (c conda) fetch(ctx context.Context, prefix string, progress io.Writer) error {
	reportf(progress, "Installing from conda-forge with %s", c)
	cmd := c.create(ctx, prefix, "kubernetes-server=="+kubernetesVersion, "kubernetes-client=="+kubernetesVersion, "etcd=="+condaEtcdVersion)
	cmd.Stdout, cmd.Stderr = progress, progress
	if err := runInstaller(cmd); err != nil {
		return fmt.Errorf("%s failed (without it on PATH, the projects' own releases are used): %w", c, err)
	}
	return nil
}
