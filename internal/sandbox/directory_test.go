package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFiles(t *testing.T, root string, names ...string) {
	t.Helper()
	for _, name := range names {
		path := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o750))
		must(t, os.WriteFile(path, []byte("clusters: [{name: production}]"), 0o600))
	}
}

func wantFiles(t *testing.T, root string, want ...string) {
	t.Helper()
	var got []string
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got = append(got, name)
		}
		return err
	}))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("files (-want +got):\n%s", diff)
	}
}

func TestAUsersFileIsNeverReplaced(t *testing.T) {
	tests := map[string][]string{
		"a kubeconfig":                         {"kubeconfig"},
		"a log of the same name":               {"logs/etcd.log"},
		"a kubeconfig where a sandbox has run": {".podtide-sandbox/lock", "kubeconfig"},
	}
	for name, files := range tests {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			writeFiles(t, root, files...)

			_, err := lockDirectory(root)

			if want := files[len(files)-1] + " was not written by a sandbox"; err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got error %v, want one with %q", err, want)
			}
			wantFiles(t, root, files...)
		})
	}
}

func TestOnlyAKilledSandboxsOwnFilesAreRemoved(t *testing.T) {
	root := t.TempDir()
	writeFiles(t, root, ".podtide-sandbox/state/etcd/db", "logs/etcd.log", "logs/mine.log", "notes.txt")
	must(t, writeKubeconfig(filepath.Join(root, "kubeconfig"), &rest.Config{}))

	dir, err := lockDirectory(root)
	must(t, err)
	must(t, dir.reset())
	wantFiles(t, root, ".podtide-sandbox/lock", "logs/mine.log", "notes.txt")

	writeFiles(t, root, ".podtide-sandbox/state/ca.crt", "logs/etcd.log")
	must(t, dir.release(false))
	wantFiles(t, root, ".podtide-sandbox/lock", "logs/etcd.log", "logs/mine.log", "notes.txt")
}

func TestATemporaryDirectoryIsKeptOnlyAfterAFailure(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	for _, failed := range []bool{false, true} {
		dir, err := lockDirectory("")
		must(t, err)
		must(t, dir.release(failed))
		if exists(dir.root) != failed {
			t.Errorf("failed is %t, and the directory exists: %t", failed, exists(dir.root))
		}
	}
}
