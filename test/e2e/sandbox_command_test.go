package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/podtide/podtide/internal/sandbox/host"
)

// sandboxCommand is `podtide sandbox`, run as a user runs it.
type sandboxCommand struct {
	t          *testing.T
	cmd        *exec.Cmd
	dir        string
	outputFile string
	exited     chan struct{}
}

func runSandbox(t *testing.T, dir string, args ...string) *sandboxCommand {
	t.Helper()
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	must(t, err)
	defer output.Close()
	cmd := exec.CommandContext(t.Context(), podtide, append([]string{"sandbox", "--dir", dir}, args...)...)
	cmd.Stdout, cmd.Stderr = output, output
	s := &sandboxCommand{t: t, cmd: cmd, dir: dir, outputFile: output.Name(), exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		defer close(s.exited)
		defer host.TieToParent(cmd)()
		started <- cmd.Start()
		_ = cmd.Wait() // exits reads the status.
	}()
	must(t, <-started)
	t.Cleanup(func() { <-s.exited })
	return s
}

func (s *sandboxCommand) output() string {
	output, err := os.ReadFile(s.outputFile)
	must(s.t, err)
	return string(output)
}

func (s *sandboxCommand) kubeconfig() string { return filepath.Join(s.dir, "kubeconfig") }

func (s *sandboxCommand) hasExited() bool {
	select {
	case <-s.exited:
		return true
	default:
		return false
	}
}

func (s *sandboxCommand) prints(text string) *sandboxCommand {
	s.t.Helper()
	eventually(s.t, "the sandbox to print "+text, func() error {
		exited, output := s.hasExited(), s.output()
		if strings.Contains(output, text) {
			return nil
		}
		if exited {
			s.t.Fatalf("the sandbox exited without printing %q:\n%s", text, output)
		}
		return errors.New(output)
	})
	return s
}

func (s *sandboxCommand) ready() *sandboxCommand {
	s.t.Helper()
	return s.prints("export KUBECONFIG='" + s.kubeconfig() + "'")
}

func (s *sandboxCommand) exits(status int) *sandboxCommand {
	s.t.Helper()
	eventually(s.t, "the sandbox to exit", func() error {
		if !s.hasExited() {
			return errors.New(s.output())
		}
		return nil
	})
	if state := s.cmd.ProcessState; state.ExitCode() != status {
		s.t.Fatalf("the sandbox ended with %s, want status %d:\n%s", state, status, s.output())
	}
	return s
}

func (s *sandboxCommand) kubectl(args ...string) string {
	s.t.Helper()
	flags := []string{"--kubeconfig", s.kubeconfig(), "--cache-dir", s.t.TempDir()}
	kubectl := filepath.Join(os.Getenv("PODTIDE_KUBE_BIN"), "kubectl")
	output, err := exec.CommandContext(s.t.Context(), kubectl, append(flags, args...)...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("kubectl %q: %v\n%s", args, err, output)
	}
	return string(output)
}

// children maps the process ids of the command's children to their programs.
func (s *sandboxCommand) children() map[int]string {
	s.t.Helper()
	files, err := filepath.Glob("/proc/[0-9]*")
	must(s.t, err)
	children := map[int]string{}
	for _, file := range files {
		pid, err := strconv.Atoi(filepath.Base(file))
		must(s.t, err)
		if program, parent, running := processStatus(pid); running && parent == s.cmd.Process.Pid {
			children[pid] = program
		}
	}
	if len(children) == 0 {
		s.t.Fatal("the sandbox has no child processes")
	}
	return children
}

func (s *sandboxCommand) killChild(name string) {
	s.t.Helper()
	for pid, program := range s.children() {
		if program == name {
			process, err := os.FindProcess(pid)
			must(s.t, err)
			must(s.t, process.Kill())
			return
		}
	}
	s.t.Fatalf("the sandbox has no child named %s", name)
}

// processStatus counts a zombie as exited: in a container, there may be no init process to reap it.
func processStatus(pid int) (program string, parent int, running bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return "", 0, false
	}
	var state string
	_, err = fmt.Sscan(string(stat), new(int), &program, &state, &parent)
	return strings.Trim(program, "()"), parent, err == nil && state != "Z"
}

func noneRuns(processes map[int]string) error {
	for pid := range processes {
		if program, _, running := processStatus(pid); running {
			return fmt.Errorf("%s still runs as process %d", program, pid)
		}
	}
	return nil
}
