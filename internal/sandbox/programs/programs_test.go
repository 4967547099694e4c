package programs

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func placePrograms(bin string, names ...string) error {
	errs := []error{os.MkdirAll(bin, 0o750)}
	for _, name := range names {
		errs = append(errs, writeExecutable(filepath.Join(bin, name), strings.NewReader("")))
	}
	return errors.Join(errs...)
}

func countingFetcher(calls *int) fetcher {
	return func(_ context.Context, prefix string, _ io.Writer) error {
		*calls++
		return placePrograms(filepath.Join(prefix, "bin"), all...)
	}
}

func TestTheVariableNamesThePrograms(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv(binVariable, "bin")
	must(t, placePrograms("bin", APIServer, ControllerManager, Scheduler))

	_, err := Find(t.Context(), io.Discard)
	wantError(t, err, `$PODTIDE_KUBE_BIN is "bin", which has no executable etcd, kubectl;`)

	must(t, placePrograms("bin", Etcd, Kubectl))
	got, err := Find(t.Context(), io.Discard)
	must(t, err)
	if want := filepath.Join(dir, "bin"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestACacheIsFilledOnlyWhileIncomplete(t *testing.T) {
	tests := map[string]struct {
		remove    string
		wantCalls int
	}{
		"a complete cache is used":                    {wantCalls: 1},
		"a fill that was killed is started again":     {"complete", 2},
		"a cache that lost a program is filled again": {"bin/etcd", 2},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			prefix, calls := filepath.Join(t.TempDir(), "cache"), 0
			_, err := kubernetesCache(prefix).fill(t.Context(), countingFetcher(&calls), io.Discard)
			must(t, err)
			if test.remove != "" {
				must(t, os.Remove(filepath.Join(prefix, test.remove)))
			}
			_, err = kubernetesCache(prefix).fill(t.Context(), countingFetcher(&calls), io.Discard)
			must(t, err)
			if calls != test.wantCalls {
				t.Errorf("fetched %d times, want %d", calls, test.wantCalls)
			}
		})
	}
}

type lines chan string

func (l lines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func TestASecondFillWaitsForTheFirst(t *testing.T) {
	prefix, calls := filepath.Join(t.TempDir(), "cache"), 0
	progress, second := make(lines, 10), make(chan error)
	_, err := kubernetesCache(prefix).fill(t.Context(), func(ctx context.Context, prefix string, _ io.Writer) error {
		go func() {
			_, err := kubernetesCache(prefix).fill(ctx, countingFetcher(&calls), progress)
			second <- err
		}()
		if line := <-progress; !strings.HasPrefix(line, "Waiting for another process") {
			t.Errorf("the second fill said %q, want that it waits", line)
		}
		return countingFetcher(&calls)(ctx, prefix, io.Discard)
	}, io.Discard)

	must(t, errors.Join(err, <-second))
	if calls != 1 {
		t.Errorf("fetched %d times, want once", calls)
	}
}

func TestAnInstallerOnThePathIsAskedForPinnedPackagesFromCondaForgeAlone(t *testing.T) {
	for _, installer := range []string{"micromamba", "mamba", "conda"} {
		t.Run(installer, func(t *testing.T) {
			path := t.TempDir()
			must(t, writeExecutable(filepath.Join(path, installer), strings.NewReader("#!/bin/sh\necho \"$@\"\nexit 1\n")))
			t.Setenv("PATH", path)
			found, ok := findConda()
			if !ok {
				t.Fatal("it was not found")
			}

			var progress strings.Builder
			wantError(t, found.fetch(t.Context(), "PREFIX", &progress), installer+" failed")

			want := "Installing from conda-forge with " + filepath.Join(path, installer) + "\n" +
				"create --yes --prefix PREFIX --override-channels --channel conda-forge kubernetes-server==1.34.3 kubernetes-client==1.34.3 etcd==3.4.16\n"
			if diff := cmp.Diff(want, progress.String()); diff != "" {
				t.Errorf("progress (-want +got):\n%s", diff)
			}
		})
	}
}
