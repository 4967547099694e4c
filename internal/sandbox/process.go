package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/podtide/podtide/internal/sandbox/host"
)

const (
	// stopTimeout is longer than the 30 s that Podtide gives its own shutdown.
	stopTimeout  = 40 * time.Second
	logTailLines = 20
	logTailBytes = 64 << 10
)

// Process is one program of a sandbox. It keeps its ports, data and log when it is started again.
type Process struct {
	name       string
	logPath    string
	metricsURL string
	// command is called for each start.
	command func() *exec.Cmd
	// ready returns nil once the process, which was started at began, is ready.
	ready func(ctx context.Context, began time.Time) error
	// exitsCleanly says that the program promises status 0 after SIGTERM.
	exitsCleanly bool
	onCrash      func()

	mu      sync.Mutex
	latest  *run
	retired bool
}

// run is one execution of a process, from its start to its exit.
type run struct {
	cmd           *exec.Cmd
	stopRequested atomic.Bool
	exited        chan struct{}
	// crash is written before exited is closed. It is nil if the sandbox stopped the process.
	crash error
}

// processBuilder prepares a process's files and says how to run it.
type processBuilder func(context.Context) (*Process, error)

// startProcesses adds processes to the sandbox and starts them concurrently.
func (s *Sandbox) startProcesses(ctx context.Context, builders ...processBuilder) error {
	first := len(s.processes)
	for _, build := range builders {
		process, err := build(ctx)
		if err != nil {
			return err
		}
		process.logPath, process.onCrash = s.dir.log(process.name), s.died.notify
		s.processes = append(s.processes, process)
	}
	starting, ctx := errgroup.WithContext(ctx)
	for _, process := range s.processes[first:] {
		starting.Go(func() error { return process.Start(ctx) })
	}
	return starting.Wait()
}

// Program describes an extra process for a sandbox.
type Program struct {
	Name string
	// Command is called for each start.
	Command func() *exec.Cmd
	// Ready returns nil once the process is ready.
	Ready func(context.Context) error
}

// Add starts extra processes concurrently, and waits until they are ready. They stop with the sandbox.
// No other method may run at the same time.
func (s *Sandbox) Add(ctx context.Context, programs ...Program) error {
	var builders []processBuilder
	for _, program := range programs {
		ready := func(ctx context.Context, _ time.Time) error { return program.Ready(ctx) }
		builders = append(builders, func(context.Context) (*Process, error) {
			return &Process{name: program.Name, command: program.Command, ready: ready}, nil
		})
	}
	return s.startProcesses(ctx, builders...)
}

// Name is one of this package's process names, or an added Program's.
func (p *Process) Name() string { return p.name }

// LogPath is the file that holds the process's stdout and stderr.
func (p *Process) LogPath() string { return p.logPath }

// MetricsURL is where Podtide's own processes serve Prometheus metrics. It is empty for the others.
func (p *Process) MetricsURL() string { return p.metricsURL }

// PID identifies the running process, or is 0.
func (p *Process) PID() int {
	if r := p.latestRun(); r.alive() {
		return r.cmd.Process.Pid
	}
	return 0
}

// Err says why the process is not running, if it exited unexpectedly.
func (p *Process) Err() error {
	if r := p.latestRun(); r != nil && !r.alive() {
		return r.crash
	}
	return nil
}

// Start runs a process that has stopped or died, and waits until it is ready.
func (p *Process) Start(ctx context.Context) error {
	began := time.Now()
	r, err := p.spawn()
	if err != nil {
		return fmt.Errorf("start %s: %w", p.name, err)
	}
	err = poll(ctx, func(ctx context.Context) error { return p.ready(ctx, began) }, r.exited)
	switch {
	case !r.alive() && r.crash != nil:
		return r.crash
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return p.withLog(fmt.Errorf("%s is not ready: %w", p.name, err))
	}
	return nil
}

// Stop sends SIGTERM and waits for the exit. A process that ignores it is killed, and that is an error.
func (p *Process) Stop() error {
	r := p.latestRun()
	if !r.alive() {
		return nil
	}
	r.signal(syscall.SIGTERM)
	select {
	case <-r.exited:
	case <-time.After(stopTimeout):
		p.Kill()
		return p.withLog(fmt.Errorf("%s was killed %s after SIGTERM", p.name, stopTimeout))
	}
	if state := r.cmd.ProcessState; p.exitsCleanly && !state.Success() {
		return p.withLog(fmt.Errorf("%s did not shut down cleanly (%s)", p.name, state))
	}
	return nil
}

// Kill sends SIGKILL and waits for the exit.
func (p *Process) Kill() {
	if r := p.latestRun(); r.alive() {
		r.signal(syscall.SIGKILL)
		<-r.exited
	}
}

// retire kills the process and forbids restarts, so that a late Start can't outlive the sandbox.
func (p *Process) retire() {
	p.mu.Lock()
	p.retired = true
	p.mu.Unlock()
	p.Kill()
}

func (p *Process) latestRun() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.latest
}

func (p *Process) spawn() (*run, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.retired {
		return nil, errors.New("the sandbox has stopped")
	}
	if p.latest.alive() {
		return nil, errors.New("it is already running")
	}
	log, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	r := &run{cmd: p.command(), exited: make(chan struct{})}
	r.cmd.Stdout, r.cmd.Stderr = log, log
	started := make(chan error)
	go func() {
		release := host.TieToParent(r.cmd)
		defer release()
		err := r.cmd.Start()
		started <- err
		if err == nil {
			p.watch(r)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	p.latest = r
	return r, nil
}

func (p *Process) watch(r *run) {
	_ = r.cmd.Wait() // ProcessState holds the result.
	if !r.stopRequested.Load() {
		r.crash = p.withLog(fmt.Errorf("%s died (%s)", p.name, r.cmd.ProcessState))
		defer p.onCrash()
	}
	close(r.exited)
}

func (r *run) alive() bool {
	if r == nil {
		return false
	}
	select {
	case <-r.exited:
		return false
	default:
		return true
	}
}

func (r *run) signal(signal syscall.Signal) {
	r.stopRequested.Store(true)
	_ = r.cmd.Process.Signal(signal) // It fails only if the process has just exited.
}

func (p *Process) withLog(err error) error {
	return fmt.Errorf("%w; the last lines of %s:\n%s", err, p.logPath, p.LogTail(logTailLines))
}

// LogTail returns at most that many lines from the end of the log.
func (p *Process) LogTail(lines int) string {
	log, err := os.Open(p.logPath)
	if err != nil {
		return err.Error()
	}
	defer log.Close()
	_, _ = log.Seek(-logTailBytes, io.SeekEnd) // A shorter file is read from its start.
	text, err := io.ReadAll(log)
	if err != nil {
		return err.Error()
	}
	tail := strings.Split(strings.TrimRight(string(text), "\n"), "\n")
	return strings.Join(tail[max(0, len(tail)-lines):], "\n")
}
