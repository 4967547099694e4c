//go:build linux

package node

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/podtide/podtide/internal/sandbox/host"
)

// namespaces has the clone flag of each, by its name under /proc/self/ns.
var namespaces = map[string]uintptr{
	"ipc": syscall.CLONE_NEWIPC, "mnt": syscall.CLONE_NEWNS, "net": syscall.CLONE_NEWNET, "pid": syscall.CLONE_NEWPID, "uts": syscall.CLONE_NEWUTS,
}

// RunIsolated runs a program that calls Start. When it exits or the caller dies, the kernel kills its
// processes, containers included, and discards its mounts and its network.
func RunIsolated(cmd *exec.Cmd) error {
	defer host.TieToParent(cmd)()
	for _, flag := range namespaces {
		cmd.SysProcAttr.Cloneflags |= flag
	}
	err := cmd.Run()
	if errors.Is(err, syscall.EPERM) {
		return fmt.Errorf("making namespaces for a real kubelet needs root: %w", err)
	}
	return err
}

// isolate changes nothing unless RunIsolated started this process, and fails unless the host is then out of reach.
func isolate() error {
	if err := checkNamespaces("/proc"); err != nil {
		return err
	}
	if err := replaceMounts(); err != nil {
		return err
	}
	mounts, err := readMounts()
	if err != nil {
		return err
	}
	routes, err := os.ReadFile("/proc/net/route")
	return errors.Join(err, checkMounts(mounts), checkNoRoutes(string(routes)))
}

// checkNamespaces needs the parent's /proc, so it must come before that is replaced.
func checkNamespaces(proc string) error {
	status, err := os.ReadFile(proc + "/self/status")
	if err != nil {
		return err
	}
	_, parent, _ := strings.Cut(string(status), "\nPPid:\t")
	parent, _, _ = strings.Cut(parent, "\n")
	var errs []error
	for name := range namespaces {
		ours, err := os.Readlink(proc + "/self/ns/" + name)
		theirs, parentErr := os.Readlink(proc + "/" + parent + "/ns/" + name)
		if errs = append(errs, err, parentErr); ours == theirs {
			errs = append(errs, fmt.Errorf("this process shares its parent's %s namespace", name))
		}
	}
	return errors.Join(errs...)
}

// checkMounts returns nil if every cgroup and sysctl is read-only, except the network namespace's own sysctls.
func checkMounts(mounts []mount) error {
	var errs []error
	settings := false
	for _, m := range mounts {
		settings = settings || m.path == "/proc/sys"
		if (m.path == "/proc/sys" || m.controlsKernel()) && !m.readOnly {
			errs = append(errs, fmt.Errorf("%s can be written", m.path))
		}
	}
	if !settings {
		errs = append(errs, errors.New("/proc/sys is not mounted read-only"))
	}
	return errors.Join(errs...)
}

// checkNoRoutes reads /proc/net/route, which has only its heading in a new network namespace.
func checkNoRoutes(table string) error {
	if _, routes, _ := strings.Cut(table, "\n"); routes != "" {
		return fmt.Errorf("the network namespace already has routes:\n%s", routes)
	}
	return nil
}
