package programs

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	works  = "#!/bin/sh\n"
	broken = "#!/bin/sh\necho no such version\nexit 1\n"
)

func installs(script string) installer {
	return func(_ context.Context, prefix string) error {
		bin := filepath.Join(prefix, "bin")
		return errors.Join(os.MkdirAll(bin, 0o750), writeExecutable(filepath.Join(bin, "tool"), strings.NewReader(script)))
	}
}

func TestWhereAToolComesFrom(t *testing.T) {
	tests := map[string]struct {
		variable, onPath string
		installers       []installer
		wantIn, wantErr  string
	}{
		"the variable overrides PATH":               {variable: "named/tool", onPath: works, wantIn: "named"},
		"a variable that names nothing is an error": {variable: "named/other", onPath: works, wantErr: "$PODTIDE_TOOL must be the path of tool"},
		"PATH overrides the cache":                  {onPath: works, installers: []installer{installs(works)}, wantIn: "path"},
		"one on PATH that can't run is skipped":     {onPath: broken, installers: []installer{installs(works)}, wantIn: "home"},
		"a missing package manager is skipped":      {installers: []installer{fromConda("tool"), fromDebian("tool", "tool"), installs(works)}, wantIn: "home"},
		"a copy that can't run is replaced":         {installers: []installer{installs(broken), installs(works)}, wantIn: "home"},
		"the last failure gives the fix":            {installers: []installer{installs(broken)}, wantErr: "no such version; put tool on PATH, or set $PODTIDE_TOOL"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			t.Chdir(dir)
			must(t, errors.Join(os.Mkdir("path", 0o750), placePrograms("named", "tool")))
			if test.onPath != "" {
				must(t, writeExecutable("path/tool", strings.NewReader(test.onPath)))
			}
			t.Setenv("PATH", filepath.Join(dir, "path"))
			t.Setenv("HOME", filepath.Join(dir, "home"))
			t.Setenv("XDG_CACHE_HOME", "")
			t.Setenv("PODTIDE_TOOL", test.variable)

			got, err := FindTool(t.Context(), Tool{name: "tool", version: "1", program: "tool", variable: "PODTIDE_TOOL", installers: test.installers}, io.Discard)

			if test.wantErr != "" {
				wantError(t, err, test.wantErr)
				return
			}
			must(t, err)
			if !strings.HasPrefix(got, filepath.Join(dir, test.wantIn)) || filepath.Base(got) != "tool" {
				t.Errorf("got %s, want the tool under %s", got, test.wantIn)
			}
		})
	}
}
