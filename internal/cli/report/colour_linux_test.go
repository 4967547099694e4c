package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestColourNeedsATerminalThatSupportsIt(t *testing.T) {
	for _, tc := range []struct {
		name, path, noColour, terminal string
		want                           bool
	}{
		{"a terminal", "/dev/ptmx", "", "xterm", true},
		{"NO_COLOR", "/dev/ptmx", "1", "xterm", false},
		{"a dumb terminal", "/dev/ptmx", "", "dumb", false},
		{"a file", filepath.Join(t.TempDir(), "out"), "", "xterm", false},
	} {
		t.Setenv("NO_COLOR", tc.noColour)
		t.Setenv("TERM", tc.terminal)
		out, err := os.OpenFile(tc.path, os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		if got := New(out).colour; got != tc.want {
			t.Errorf("%s: colour is %t", tc.name, got)
		}
		out.Close()
	}
}

func TestADiffIsColouredAndItsOwnEscapeCodesAreReplaced(t *testing.T) {
	var out strings.Builder
	(&Printer{out: &out, colour: true}).Diff("", " same\n+a\x1b[2J\n")
	if want := " same\n\x1b[32m+a\ufffd[2J\x1b[0m\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
