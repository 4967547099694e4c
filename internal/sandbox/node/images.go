//go:build linux

package node

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// BusyboxImage is on every node. It holds the one program `busybox`, and sleeps unless it is given arguments.
const BusyboxImage = "registry.example.com/busybox:v1"

// Image is an archive to import, since the nodes can reach no registry.
type Image struct {
	archive []byte
	// repository is the image name for an archive that records only a tag.
	repository string
}

// ImageFromLayout reads an OCI layout. Pods may name it by its tag or its digest, in that repository.
func ImageFromLayout(repository, dir string) (Image, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	err := errors.Join(writer.AddFS(os.DirFS(dir)), writer.Close())
	return Image{archive: archive.Bytes(), repository: repository}, err
}

// ImageOf makes an image of one static program, with its default arguments.
func ImageOf(reference, program string, args ...string) (Image, error) {
	tag, err := name.NewTag(reference)
	if err != nil {
		return Image{}, err
	}
	entrypoint := "/bin/" + filepath.Base(program)
	layer, err := layerOf(program, entrypoint)
	if err != nil {
		return Image{}, err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{entrypoint}, Cmd: args, Env: []string{"PATH=/bin"}},
	})
	if err != nil {
		return Image{}, err
	}
	if image, err = mutate.AppendLayers(image, static.NewLayer(layer, types.DockerUncompressedLayer)); err != nil {
		return Image{}, err
	}
	var archive bytes.Buffer
	err = tarball.Write(tag, image, &archive)
	return Image{archive: archive.Bytes()}, err
}

func layerOf(program, entrypoint string) ([]byte, error) {
	sources := map[string]string{entrypoint: program}
	// conda-forge's programs are static, but still name an ELF interpreter, which must exist.
	interpreter, err := interpreterOf(program)
	if err != nil {
		return nil, err
	}
	if interpreter != "" {
		sources[interpreter] = interpreter
	}
	var layer bytes.Buffer
	writer := tar.NewWriter(&layer)
	for path, source := range sources {
		content, err := os.ReadFile(source)
		if err := errors.Join(err, writer.WriteHeader(&tar.Header{Name: path[1:], Mode: 0o755, Size: int64(len(content))})); err != nil {
			return nil, err
		}
		if _, err := writer.Write(content); err != nil {
			return nil, err
		}
	}
	err = writer.Close()
	return layer.Bytes(), err
}

func interpreterOf(program string) (string, error) {
	file, err := elf.Open(program)
	if err != nil {
		return "", err
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			path, err := io.ReadAll(segment.Open())
			return strings.TrimRight(string(path), "\x00"), err
		}
	}
	return "", nil
}
