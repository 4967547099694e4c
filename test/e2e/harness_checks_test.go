package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// timeout only bounds a failing test, so it is generous.
const timeout = 90 * time.Second

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](want, got T) error {
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		return fmt.Errorf("(-want +got):\n%s", diff)
	}
	return nil
}

func mentions(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("no %q in:\n%s", part, text)
		}
	}
	return nil
}

// eventually repeats check until it returns nil. The check's error should say what it saw.
func eventually(t *testing.T, what string, check func() error) {
	t.Helper()
	poll(t, 100*time.Millisecond, timeout, what, check)
}

// eventually gives up as soon as one of the sandbox's processes dies.
func (c *cluster) eventually(what string, check func() error) {
	c.t.Helper()
	eventually(c.t, what, c.whileAlive(check))
}

func (c *cluster) whileAlive(check func() error) func() error {
	return func() error {
		c.t.Helper()
		must(c.t, c.Err())
		return check()
	}
}

// poll pauses after each check, however long that took, so that slow checks leave CPU for the sandbox.
func poll(t *testing.T, pause, limit time.Duration, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(limit)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s; last saw: %v", limit, what, err)
		}
		time.Sleep(pause)
	}
}
