//go:build linux

package node

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

// procWhere makes a /proc in which the process shares only one namespace with its parent, process 7.
func procWhere(t *testing.T, shared, parent string) string {
	proc := t.TempDir()
	errs := []error{
		os.MkdirAll(filepath.Join(proc, "self/ns"), 0o700), os.MkdirAll(filepath.Join(proc, "7/ns"), 0o700),
		os.WriteFile(filepath.Join(proc, "self/status"), []byte("Pid:\t8\nPPid:\t"+parent+"\nTracerPid:\t0\n"), 0o600),
	}
	for name := range namespaces {
		ours := name + ":[2]"
		if name == shared {
			ours = name + ":[1]"
		}
		errs = append(errs, os.Symlink(ours, filepath.Join(proc, "self/ns", name)), os.Symlink(name+":[1]", filepath.Join(proc, "7/ns", name)))
	}
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	return proc
}

func TestEveryNamespaceMustBeNew(t *testing.T) {
	wantError(t, checkNamespaces(procWhere(t, "", "7")), "")
	for _, name := range []string{"ipc", "mnt", "net", "pid", "uts"} {
		wantError(t, checkNamespaces(procWhere(t, name, "7")), "shares its parent's "+name)
	}
	// A container's first process has no parent to compare with.
	wantError(t, checkNamespaces(procWhere(t, "", "0")), "no such file")
}

func TestTheKernelsControlsMustBeReadOnly(t *testing.T) {
	settings := mount{path: "/proc/sys", fileSystem: "proc", readOnly: true}
	tests := map[string]struct {
		mounts []mount
		want   string
	}{
		"only the network's settings can be written": {[]mount{settings, {"/proc/sys/net", "proc", false}, {"/sys/fs/cgroup", "cgroup2", true}}, ""},
		"the settings are part of a writable /proc":  {[]mount{{"/proc", "proc", false}}, "/proc/sys is not mounted read-only"},
		"the settings can be written":                {[]mount{{"/proc/sys", "proc", false}}, "/proc/sys can be written"},
		"a version 1 cgroup can be written":          {[]mount{settings, {"/sys/fs/cgroup/cpu", "cgroup", false}}, "/sys/fs/cgroup/cpu can be written"},
		"a version 2 cgroup can be written":          {[]mount{settings, {"/sys/fs/cgroup", "cgroup2", false}}, "/sys/fs/cgroup can be written"},
		"modules' parameters can be written":         {[]mount{settings, {"/sys", "sysfs", false}}, "/sys can be written"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { wantError(t, checkMounts(test.mounts), test.want) })
	}
}

func TestTheNetworkMustHaveNoRouteOut(t *testing.T) {
	const heading = "Iface\tDestination\tGateway\n"
	wantError(t, checkNoRoutes(heading), "")
	wantError(t, checkNoRoutes(heading+"eth0\t00000000\t010200C0\n"), "eth0")
}
