package sandbox

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

// scripted is a sandbox of one process, which is ready once its script has printed "ready".
func scripted(t *testing.T, script string) (*Sandbox, *Process) {
	s := &Sandbox{}
	p := &Process{
		name:         "script",
		logPath:      filepath.Join(t.TempDir(), "log"),
		exitsCleanly: true,
		onCrash:      s.died.notify,
		command:      func() *exec.Cmd { return exec.Command("sh", "-c", script) },
	}
	p.ready = func(context.Context, time.Time) error {
		if !strings.Contains(p.LogTail(logTailLines), "ready") {
			return errors.New("it has not said so")
		}
		return nil
	}
	s.processes = []*Process{p}
	t.Cleanup(p.Kill)
	return s, p
}

func TestOnlyAnUnexpectedExitIsAnError(t *testing.T) {
	s, p := scripted(t, "echo ready; exec sleep 600")
	must(t, p.Start(t.Context()))
	p.Kill()
	must(t, s.Err())

	must(t, p.Start(t.Context()))
	must(t, p.latestRun().cmd.Process.Kill())
	if err := s.Wait(t.Context()); err == nil || !strings.Contains(err.Error(), "script died (signal: killed); the last lines of "+p.logPath+":\nready") {
		t.Errorf("got %v, want the exit and the log's tail", err)
	}

	must(t, p.Start(t.Context()))
	must(t, s.Err())
}

func TestAnUncleanShutdownIsAnError(t *testing.T) {
	_, p := scripted(t, "trap 'exit 3' TERM; echo ready; while sleep 0.01; do :; done")
	must(t, p.Start(t.Context()))
	if err := p.Stop(); err == nil || !strings.Contains(err.Error(), "did not shut down cleanly (exit status 3)") {
		t.Errorf("got %v, want the exit status", err)
	}
}

func TestAProcessStartsNeitherTwiceNorAfterItsSandboxHasStopped(t *testing.T) {
	s, p := scripted(t, "echo ready; exec sleep 600")
	must(t, p.Start(t.Context()))
	if p.Start(t.Context()) == nil {
		t.Error("a running process started again")
	}
	s.killAll()
	if p.Start(t.Context()) == nil {
		t.Error("a process started in a stopped sandbox")
	}
}

func TestTheClockKeepsRunningAfterItIsSet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clock hoursClock
		if flags := clock.flags(); flags != nil {
			t.Errorf("a clock that was never set gives %q", flags)
		}
		clock.set(time.Date(2027, 3, 15, 19, 0, 0, 0, time.FixedZone("CET", 3600)))
		time.Sleep(90 * time.Minute)
		if diff := cmp.Diff([]string{"--hours-clock=2027-03-15T19:30:00Z"}, clock.flags()); diff != "" {
			t.Errorf("flags (-want +got):\n%s", diff)
		}
	})
}
