package sandbox

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/podtide/podtide/internal/sandbox/host"
)

// privateDir holds the lock and the cluster's state. It also marks a directory that a sandbox has used.
const privateDir = ".podtide-sandbox"

// directory holds a sandbox's files. It may hold the user's files too, which are never removed.
type directory struct {
	root      string
	temporary bool
	lock      io.Closer
}

func lockDirectory(path string) (d *directory, err error) {
	d = &directory{temporary: path == ""}
	if d.temporary {
		if path, err = os.MkdirTemp("", "podtide-sandbox-"); err != nil {
			return nil, err
		}
	}
	if d.root, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if file := d.foreignFile(); file != "" {
		return nil, fmt.Errorf("%s was not written by a sandbox and would be replaced; move it or choose another directory", file)
	}
	if err := os.MkdirAll(filepath.Join(d.root, privateDir), 0o700); err != nil {
		return nil, fmt.Errorf("create the sandbox's directory: %w", err)
	}
	d.lock, err = host.TryLock(filepath.Join(d.root, privateDir, "lock"))
	if errors.Is(err, host.ErrLocked) {
		return nil, fmt.Errorf("another sandbox is running in %s; stop it or choose another directory", d.root)
	}
	if err != nil {
		return nil, err
	}
	// Scripts wait for the kubeconfig, so one left by a killed sandbox is removed before any slow step.
	if err := d.removeClusterState(); err != nil {
		return nil, errors.Join(err, d.lock.Close())
	}
	return d, nil
}

// foreignFile returns a file that is not a sandbox's but has a name that the sandbox needs.
func (d *directory) foreignFile() string {
	if exists(d.kubeconfig()) && !isSandboxKubeconfig(d.kubeconfig()) {
		return d.kubeconfig()
	}
	if exists(filepath.Join(d.root, privateDir)) {
		return ""
	}
	for _, name := range processNames {
		if exists(d.log(name)) {
			return d.log(name)
		}
	}
	return ""
}

// reset leaves an empty state directory and no earlier run's logs.
func (d *directory) reset() error {
	errs := []error{d.removeClusterState(), os.MkdirAll(d.state(), 0o700), os.MkdirAll(d.logs(), 0o750)}
	for _, name := range processNames {
		errs = append(errs, removeFile(d.log(name)))
	}
	return errors.Join(errs...)
}

// release discards the cluster. The logs stay if the directory is the user's or they explain a failure.
func (d *directory) release(failed bool) error {
	if d.temporary && !failed {
		return errors.Join(os.RemoveAll(d.root), d.lock.Close())
	}
	return errors.Join(d.removeClusterState(), d.lock.Close())
}

func (d *directory) removeClusterState() error {
	if isSandboxKubeconfig(d.kubeconfig()) {
		if err := removeFile(d.kubeconfig()); err != nil {
			return err
		}
	}
	return os.RemoveAll(d.state())
}

func (d *directory) kubeconfig() string { return filepath.Join(d.root, "kubeconfig") }

func (d *directory) logs() string { return filepath.Join(d.root, "logs") }

func (d *directory) log(process string) string { return filepath.Join(d.logs(), process+".log") }

func (d *directory) state() string { return filepath.Join(d.root, privateDir, "state") }

func (d *directory) stateFile(name string) string { return filepath.Join(d.state(), name) }

func (d *directory) write(name string, content []byte) error {
	return os.WriteFile(d.stateFile(name), content, 0o600)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func removeFile(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
