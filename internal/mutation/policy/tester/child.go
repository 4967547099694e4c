package tester

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"

	"github.com/podtide/podtide/internal/mutation/policy"
)

const (
	// The webhook's GOMEMLIMIT, in the chart and in config/workloads, leaves this much free.
	memoryLimit = 256 << 20

	exitOutOfMemory = 70
)

var timeLimit = 2 * time.Minute

// ChildArguments make the podtide binary call Child.
var ChildArguments = []string{"policy", "gate"}

type childResult struct {
	Failure  string `json:"failure"`
	TimedOut bool   `json:"timedOut"`
}

// Refusal means that the files failed to compile or failed their tests. Any other error from RunInChild is retryable:
// a test may have timed out only because the node was busy.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

// RunInChild compiles and tests files in another process of this program, which gets no environment,
// so that no test can crash the webhook.
func RunInChild(ctx context.Context, files policy.Files) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	request, err := json.Marshal(files)
	if err != nil {
		return err
	}
	limited, done := context.WithTimeout(ctx, timeLimit)
	defer done()
	child := exec.CommandContext(limited, program, ChildArguments...)
	var log bytes.Buffer
	child.Env, child.Stdin, child.Stderr = []string{"GOMAXPROCS=2"}, bytes.NewReader(request), &log
	output, err := child.Output()
	cause, _, _ := strings.Cut(log.String(), "\n")
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		return fmt.Errorf("its tests were stopped at their limit of %s", timeLimit)
	case child.ProcessState.ExitCode() == exitOutOfMemory:
		return &Refusal{fmt.Sprintf("its tests were stopped at their memory limit of %d MiB; try `podtide policy test`", memoryLimit>>20)}
	case err != nil:
		return fmt.Errorf("run the tests: %w: %s", err, cause)
	}
	var reply childResult
	if err := json.Unmarshal(output, &reply); err != nil {
		return fmt.Errorf("read the tests' result: %w", err)
	}
	switch {
	case reply.Failure == "":
		return nil
	case reply.TimedOut:
		return errors.New(reply.Failure)
	}
	return &Refusal{reply.Failure}
}

// Child is the other end of RunInChild. It exits the process if that exceeds the memory limit.
func Child(ctx context.Context, in io.Reader, out io.Writer) error {
	// A lower soft limit makes the garbage collector run first, so that only live data can exceed memoryLimit.
	debug.SetMemoryLimit(memoryLimit * 3 / 4)
	go exitAtMemoryLimit()
	var files policy.Files
	if err := json.NewDecoder(in).Decode(&files); err != nil {
		return err
	}
	report, err := Run(ctx, files)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	reply := childResult{TimedOut: err == nil && report.onlyTimedOut()}
	if err := errors.Join(err, report.Failure()); err != nil {
		reply.Failure = err.Error()
	}
	return json.NewEncoder(out).Encode(reply)
}

// exitAtMemoryLimit polls memory use. An rlimit won't do, because it counts the address space that Go reserves.
func exitAtMemoryLimit() {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range time.Tick(5 * time.Millisecond) {
		if metrics.Read(samples); samples[0].Value.Uint64()-samples[1].Value.Uint64() > memoryLimit {
			os.Exit(exitOutOfMemory)
		}
	}
}
