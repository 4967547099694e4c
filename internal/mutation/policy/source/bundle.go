package source

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/podtide/podtide/internal/mutation/policy"
)

const (
	maxBundleBytes    = 64 << 20
	maxBundleRevision = 64
)

func isBundle(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".tar.gz") || strings.HasSuffix(name, ".tgz")
}

// readBundle reads what `opa build` writes. It checks no signature.
func readBundle(name string) (Snapshot, error) {
	file, err := os.Open(name)
	if err != nil {
		return Snapshot{}, fmt.Errorf("read policies: %w", err)
	}
	defer file.Close()
	snapshot, err := unpack(file, name)
	if err != nil {
		return Snapshot{}, fmt.Errorf("%s is not a whole OPA bundle, as `opa build` makes: %w", name, err)
	}
	return snapshot, nil
}

func unpack(packed io.Reader, root string) (Snapshot, error) {
	unzipped, err := gzip.NewReader(packed)
	if err != nil {
		return Snapshot{}, err
	}
	limited := &io.LimitedReader{R: unzipped, N: maxBundleBytes}
	archive, files := tar.NewReader(limited), policy.Files{Root: root}
	var manifest struct {
		Revision string `json:"revision"`
	}
	for err == nil {
		var header *tar.Header
		if header, err = archive.Next(); err != nil || header.Typeflag != tar.TypeReg {
			continue
		}
		if name := path.Clean("/" + header.Name)[1:]; name != ".manifest" {
			err = files.Add(name, func() (io.ReadCloser, error) { return io.NopCloser(archive), nil })
		} else if err = json.NewDecoder(archive).Decode(&manifest); err != nil {
			return Snapshot{}, fmt.Errorf(".manifest: %w", err)
		}
	}
	if errors.Is(err, io.EOF) {
		_, err = io.Copy(io.Discard, limited) // The checksum comes last.
	}
	switch {
	case limited.N == 0:
		return Snapshot{}, fmt.Errorf("it unpacks to over %d MiB", maxBundleBytes>>20)
	case err != nil:
		return Snapshot{}, err
	case len(files.Content) == 0:
		return Snapshot{}, errors.New("it holds no Rego and no data")
	}
	snapshot := Snapshot{Revision: manifest.Revision, Files: files, version: manifest.Revision + files.Digest()}
	if snapshot.Revision == "" || len(snapshot.Revision) > maxBundleRevision {
		snapshot.Revision = files.Digest()
	}
	return snapshot, nil
}
