package programs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/podtide/podtide/internal/sandbox/host"
)

// installer puts a tool in prefix/bin, through a package manager that checks what it downloads.
type installer func(ctx context.Context, prefix string) error

func fromConda(packages ...string) installer {
	return func(ctx context.Context, prefix string) error {
		manager, found := findConda()
		if !found {
			return errors.New("no micromamba, mamba or conda is on PATH")
		}
		return runQuietly(manager.create(ctx, prefix, packages...))
	}
}

func fromGo(command string) installer {
	return func(ctx context.Context, prefix string) error {
		cmd := exec.CommandContext(ctx, "go", "install", command)
		cmd.Env = append(os.Environ(), "GOBIN="+filepath.Join(prefix, "bin"), "CGO_ENABLED=0")
		return runQuietly(cmd)
	}
}

func fromPip(requirement string) installer {
	return func(ctx context.Context, prefix string) error {
		if err := runQuietly(exec.CommandContext(ctx, "python3", "-m", "venv", prefix)); err != nil {
			return err
		}
		return runQuietly(exec.CommandContext(ctx, filepath.Join(prefix, "bin", "pip"), "install", "--quiet", requirement))
	}
}

// fromDebian takes one program out of the distribution's package, of whatever version it has.
func fromDebian(name, program string) installer {
	return func(ctx context.Context, prefix string) error {
		bin, root := filepath.Join(prefix, "bin"), filepath.Join(prefix, "debian")
		if err := errors.Join(os.MkdirAll(bin, 0o750), unpackDebian(ctx, root, "download", name)); err != nil {
			return err
		}
		return errors.Join(os.Rename(filepath.Join(root, "usr", "bin", program), filepath.Join(bin, program)), os.RemoveAll(root))
	}
}

// unpackDebian runs an apt-get command that only downloads, and unpacks its packages under root.
// Installing them would need root, and would start their services.
func unpackDebian(ctx context.Context, root string, download ...string) error {
	scratch := filepath.Join(root, "apt")
	if err := os.MkdirAll(filepath.Join(scratch, "partial"), 0o750); err != nil {
		return err
	}
	// The machine's own package lists may be absent or stale, and only root could refresh them.
	apt := func(args ...string) error {
		options := []string{"-o", "Dir::State::Lists=" + scratch, "-o", "Dir::Cache=" + scratch, "-o", "Dir::Cache::Archives=" + scratch, "-o", "Debug::NoLocking=true"}
		cmd := exec.CommandContext(ctx, "apt-get", append(options, args...)...)
		cmd.Dir = scratch
		return runQuietly(cmd)
	}
	// One source that can't be reached fails an update, and may not be the one that has the packages.
	updateErr := apt("update")
	if err := apt(download...); err != nil {
		return errors.Join(updateErr, err)
	}
	packages, err := fs.Glob(os.DirFS(scratch), "*.deb")
	for _, name := range packages {
		err = errors.Join(err, runQuietly(exec.CommandContext(ctx, "dpkg-deb", "--extract", filepath.Join(scratch, name), root)))
	}
	return errors.Join(err, os.RemoveAll(scratch))
}

// runQuietly shows a command's output only in its error.
func runQuietly(cmd *exec.Cmd) error {
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := runInstaller(cmd); err != nil {
		return fmt.Errorf("%s: %w: %s", cmd, err, bytes.TrimSpace(output.Bytes()))
	}
	return nil
}

func runInstaller(cmd *exec.Cmd) error {
	// After an interruption, the installer's own children may still hold its output open.
	cmd.WaitDelay = time.Second
	defer host.TieToParent(cmd)()
	return cmd.Run()
}
