package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestTwoSandboxesRunAtOnceAndLeaveNoProcessHoweverTheyEnd(t *testing.T) {
	first, second := runSandbox(t, t.TempDir()), runSandbox(t, filepath.Join(t.TempDir(), "not yet made"))
	first.ready().kubectl("create", "namespace", "shop")
	second.ready().kubectl("create", "namespace", "shop")
	runSandbox(t, first.dir).exits(2).prints("another sandbox is running in " + first.dir)
	if got := first.kubectl("get", "nodes,nodegroups,noderequests,schedules", "-o", "name"); got != "" {
		t.Errorf("a new sandbox has %s", got)
	}

	t.Log("SIGINT stops the first")
	children := first.children()
	must(t, first.cmd.Process.Signal(syscall.SIGINT))
	first.exits(0)
	must(t, noneRuns(children))
	if _, err := os.Stat(first.kubeconfig()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the kubeconfig of a stopped sandbox is still there: %v", err)
	}

	t.Log("SIGKILL to the second kills its children too")
	children = second.children()
	must(t, second.cmd.Process.Kill())
	eventually(t, "the children to die", func() error { return noneRuns(children) })
	<-second.exited

	t.Log("its directory then serves a new, empty cluster, which SIGTERM stops")
	third := runSandbox(t, second.dir).ready()
	third.kubectl("create", "namespace", "shop")
	children = third.children()
	must(t, third.cmd.Process.Signal(syscall.SIGTERM))
	third.exits(0)
	must(t, noneRuns(children))
}

func TestASandboxInterruptedWhileStartingLeavesNoProcess(t *testing.T) {
	s := runSandbox(t, t.TempDir()).prints("Installing")
	children := s.children()
	must(t, s.cmd.Process.Signal(syscall.SIGINT))
	s.exits(0)
	must(t, noneRuns(children))
}

// replaceEtcd puts a shell script in front of the real etcd, which it finds in $etcd.
func replaceEtcd(t *testing.T, script string) {
	originals, dir := os.Getenv("PODTIDE_KUBE_BIN"), t.TempDir()
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"} {
		must(t, os.Symlink(filepath.Join(originals, name), filepath.Join(dir, name)))
	}
	must(t, os.Symlink(filepath.Join(originals, "etcd"), filepath.Join(dir, "etcd.real")))
	must(t, os.WriteFile(filepath.Join(dir, "etcd"), []byte("#!/bin/sh\netcd=\"$0.real\"\n"+script), 0o700))
	t.Setenv("PODTIDE_KUBE_BIN", dir)
}

func TestASandboxSurvivesATakenPortButNotADeadProcess(t *testing.T) {
	replaceEtcd(t, `[ -e "$0.ran" ] && exec "$etcd" "$@"; : > "$0.ran"; echo "bind: address already in use"; exit 1`)
	s := runSandbox(t, t.TempDir()).prints("A port was in use").ready()

	children := s.children()
	s.killChild("kube-controller") // The kernel keeps 15 characters of the name.
	s.exits(3).prints("kube-controller-manager died (signal: killed); the last lines of " + filepath.Join(s.dir, "logs", "kube-controller-manager.log") + ":")
	must(t, noneRuns(children))
}

func TestAProcessThatDiesWhileOthersStartAbortsStartup(t *testing.T) {
	s := runSandbox(t, t.TempDir()).prints("Installing")
	s.killChild("etcd")
	s.exits(3).prints("etcd died (signal: killed)")
}

func TestAProgramThatCannotStartIsReportedWithItsLog(t *testing.T) {
	replaceEtcd(t, `echo "the disk is full"; exit 7`)
	runSandbox(t, t.TempDir()).exits(3).prints("etcd died (exit status 7)").prints("the disk is full")
}

func TestASandboxRefusesBadInputBeforeStartingAnything(t *testing.T) {
	runSandbox(t, t.TempDir(), "--policies", "no-such-directory").exits(2).prints("no-such-directory")

	policies := t.TempDir()
	must(t, os.WriteFile(filepath.Join(policies, "batch.rego"), []byte("package podtide.policies.batch\n\nwarn contains )\n"), 0o600))
	runSandbox(t, t.TempDir(), "--policies", policies).exits(2).prints("batch.rego:3")

	t.Setenv("PODTIDE_KUBE_BIN", t.TempDir())
	runSandbox(t, t.TempDir()).exits(2).prints("has no executable etcd, kube-apiserver")
}
