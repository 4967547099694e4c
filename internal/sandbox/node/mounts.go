//go:build linux

package node

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// kubeletSettings are the sysctls that the kubelet would change. Each is covered by an ordinary file that already holds its value.
var kubeletSettings = map[string]string{
	"vm/overcommit_memory": "1", "vm/panic_on_oom": "0", "kernel/panic": "10", "kernel/panic_on_oops": "1",
	"kernel/keys/root_maxkeys": "1000000", "kernel/keys/root_maxbytes": "25000000",
}

// readOnly changes one mount. Without MS_BIND it would change the file system, for the whole host.
const readOnly = syscall.MS_REMOUNT | syscall.MS_BIND | syscall.MS_RDONLY

type mount struct {
	path, fileSystem string
	readOnly         bool
}

func (m mount) controlsKernel() bool {
	return slices.Contains([]string{"sysfs", "cgroup", "cgroup2"}, m.fileSystem)
}

func readMounts() (mounts []mount, err error) {
	table, err := os.ReadFile("/proc/self/mounts")
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		mounts = append(mounts, mount{path: fields[1], fileSystem: fields[2], readOnly: slices.Contains(strings.Split(fields[3], ","), "ro")})
	}
	return mounts, err
}

// mounter does nothing after a failure, since each step is safe only after those before it.
type mounter struct{ err error }

func (m *mounter) do(what string, step func() error) {
	if m.err != nil {
		return
	}
	if err := step(); err != nil {
		m.err = fmt.Errorf("%s: %w", what, err)
	}
}

func (m *mounter) mount(source, path, fileSystem string, flags uintptr) {
	m.do("mount "+path, func() error { return syscall.Mount(source, path, fileSystem, flags, "") })
}

// replaceMounts makes cgroups and sysctls read-only, and hides the directories that a node writes to.
func replaceMounts() error {
	inherited, err := readMounts()
	m := &mounter{err: err}
	// From here on, no change spreads to the host's own mounts.
	m.mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE)
	for _, found := range inherited {
		switch {
		case found.path == "/sys/fs/cgroup/unified":
			// crun refuses a host that has both versions of cgroups.
			m.do("unmount "+found.path, func() error { return syscall.Unmount(found.path, syscall.MNT_DETACH) })
		case found.controlsKernel():
			m.mount("", found.path, "", readOnly)
		}
	}
	for _, dir := range []string{"/run", "/var/lib", "/var/log"} {
		m.mount("tmpfs", dir, "tmpfs", 0)
	}
	m.mount("proc", "/proc", "proc", 0)
	m.mount("/proc/sys", "/proc/sys", "", syscall.MS_BIND)
	m.mount("/proc/sys/net", "/proc/sys/net", "", syscall.MS_BIND)
	m.mount("", "/proc/sys", "", readOnly)
	for name, value := range kubeletSettings {
		file := filepath.Join("/run", filepath.Base(name))
		m.do("write "+file, func() error { return os.WriteFile(file, []byte(value), 0o600) })
		m.mount(file, "/proc/sys/"+name, "", syscall.MS_BIND)
	}
	// The kubelet requires shared mounts. They were made private above, so they are shared only with its containers.
	m.mount("", "/", "", syscall.MS_REC|syscall.MS_SHARED)
	return m.err
}
