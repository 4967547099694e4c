package manual

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/sandbox/programs"
)

// Each file that a page shows is given to the program that would read it.
func TestTheFilesAreAccepted(t *testing.T) {
	r := newReader(t)
	for name, page := range pages() {
		for _, file := range append(blocks(page, "yaml"), blocks(page, "rego")...) {
			if err := r.accept(file); err != nil {
				t.Errorf("%s: %v\n%s", name, err, file)
			}
		}
	}
}

func (r *reader) accept(file string) error {
	save := func(dir, name string) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(file), 0o600); err != nil {
			r.t.Fatal(err)
		}
		return dir
	}
	var (
		manifests string
		err       error
	)
	switch {
	case strings.Contains("\n"+file, "\npackage "):
		_, err = r.run(save(r.t.TempDir(), "example.rego"), "podtide", "policy", "check")
	case strings.HasPrefix(file, "settings:"):
		_, err = r.run(save(r.t.TempDir(), "data.yaml"), "podtide", "policy", "check")
	case strings.HasPrefix(file, "# values.yaml"):
		manifests, err = r.run(save(r.top, "values.yaml"), r.tool(programs.Helm), "template", "charts/podtide", "-f", "values.yaml")
	case strings.HasPrefix(file, "# kustomization.yaml"):
		manifests, err = r.run(save(r.top, "kustomization.yaml"), r.tool(programs.Kustomize), "build")
	case strings.Contains(file, "apiVersion: "):
		manifests = file
	default:
		err = yaml.UnmarshalStrict([]byte(file), new(any))
	}
	if err != nil || manifests == "" {
		return err
	}
	documents, err := manifest.Parse("the example", []byte(manifests))
	if err == nil {
		_, err = manifest.NewReader(documents)
	}
	return err
}
