package programs

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// site is a release server's content, by path.
type site map[string]http.HandlerFunc

func content(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// publish lays files out as the two projects do. Each program's content is its name and architecture.
func publish(t *testing.T) site {
	files, sums := site{}, ""
	for _, arch := range []string{"amd64", "arm64"} {
		for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"} {
			path := "/release/v1.34.3/bin/linux/" + arch + "/" + name
			files[path], files[path+".sha256"] = content(name+" "+arch), content(digest(name+" "+arch))
		}
		folder := "etcd-v3.6.5-linux-" + arch
		archive := tarball(t, "etcd "+arch, folder+"/etcdctl", folder+"/etcd")
		files["/download/v3.6.5/"+folder+".tar.gz"] = content(archive)
		sums += digest(archive) + "  " + folder + ".tar.gz\n"
	}
	files["/download/v3.6.5/SHA256SUMS"] = content(sums)
	return files
}

func tarball(t *testing.T, text string, members ...string) string {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	for _, name := range members {
		must(t, files.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))}))
		_, err := io.WriteString(files, text)
		must(t, err)
	}
	must(t, errors.Join(files.Close(), zipped.Close()))
	return archive.String()
}

func (s site) serve(t *testing.T, arch string) releases {
	mux := http.NewServeMux()
	for path, handler := range s {
		mux.Handle(path, handler)
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return releases{kubernetesURL: server.URL + "/release", etcdURL: server.URL + "/download", arch: arch, stallLimit: time.Minute}
}

func TestReleasesAreDownloadedForTheArchitecture(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		t.Run(arch, func(t *testing.T) {
			var progress strings.Builder
			bin, err := kubernetesCache(filepath.Join(t.TempDir(), "cache")).fill(t.Context(), publish(t).serve(t, arch).fetch, &progress)
			must(t, err)

			got, want := map[string]string{}, map[string]string{}
			entries, err := os.ReadDir(bin)
			must(t, err)
			for _, entry := range entries {
				text, err := os.ReadFile(filepath.Join(bin, entry.Name()))
				must(t, err)
				got[entry.Name()] = string(text)
			}
			for _, name := range all {
				want[name] = name + " " + arch
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("programs (-want +got):\n%s", diff)
			}
			if n := strings.Count(progress.String(), "Downloading "); n != len(all) {
				t.Errorf("progress names %d downloads, want %d:\n%s", n, len(all), &progress)
			}
		})
	}
}

func TestABadDownloadIsRefusedAndLeavesNothing(t *testing.T) {
	const (
		kubectl  = "/release/v1.34.3/bin/linux/amd64/kubectl"
		etcd     = "/download/v3.6.5/etcd-v3.6.5-linux-amd64.tar.gz"
		etcdSums = "/download/v3.6.5/SHA256SUMS"
	)
	noEtcd := tarball(t, "text", "README.md")
	tests := map[string]struct {
		changes site
		want    string
	}{
		"a program differs from its checksum":  {site{kubectl: content("other")}, "kubectl: its SHA-256 is " + digest("other")},
		"an archive differs from its checksum": {site{etcd: content("other")}, "tar.gz: its SHA-256 is " + digest("other")},
		"a program is not there":               {site{kubectl: http.NotFound}, "kubectl: 404 Not Found"},
		"a checksum is not there":              {site{kubectl + ".sha256": http.NotFound}, "kubectl.sha256: 404 Not Found"},
		"a checksum is a login page":           {site{kubectl + ".sha256": content("<html>\n")}, "no SHA-256 for kubectl"},
		"the checksums are for other files":    {site{etcdSums: content(digest("") + "  etcd.zip\n")}, "no SHA-256 for etcd-v3.6.5-linux-amd64.tar.gz"},
		"the archive has no etcd":              {site{etcd: content(noEtcd), etcdSums: content(digest(noEtcd))}, "it has no etcd-v3.6.5-linux-amd64/etcd"},
		"a program is cut short": {site{kubectl: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, "kube")
		}}, "kubectl: unexpected EOF"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			files, prefix := publish(t), filepath.Join(t.TempDir(), "cache")
			maps.Copy(files, test.changes)

			_, err := kubernetesCache(prefix).fill(t.Context(), files.serve(t, "amd64").fetch, io.Discard)

			wantError(t, err, test.want)
			if _, err := os.Stat(prefix); !errors.Is(err, os.ErrNotExist) {
				t.Errorf("the cache is still there: %v", err)
			}
		})
	}
}

func TestAStalledDownloadFails(t *testing.T) {
	source := site{"/": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }}.serve(t, "amd64")
	source.stallLimit = 10 * time.Millisecond

	wantError(t, source.fetch(t.Context(), t.TempDir(), io.Discard), "nothing arrived for 10ms")
}
