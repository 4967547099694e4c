package importer_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/podtide/podtide/internal/cli/importer"
	"github.com/podtide/podtide/internal/kube/manifest"
)

var update = flag.Bool("update", false, "rewrite the expected results")

// Each file in testdata holds an input, and the warnings and resources, or the error, that it gives.
func TestImport(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txtar")
	if len(files) == 0 {
		t.Fatal("no cases")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			archive, err := txtar.ParseFile(file)
			if err != nil {
				t.Fatal(err)
			}
			input := string(archive.Files[0].Data)
			got := outcome(input)
			if *update {
				archive.Files = append(archive.Files[:1], txtar.File{Name: "want", Data: []byte(got)})
				if err := os.WriteFile(file, txtar.Format(archive), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			if diff := cmp.Diff(string(archive.Files[1].Data), got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(got, outcome("\ufeff"+strings.ReplaceAll(input, "\n", "\r\n"))); diff != "" {
				t.Errorf("saved on Windows (-want +got):\n%s", diff)
			}
		})
	}
}

func outcome(input string) string {
	documents, err := manifest.Read([]string{"-"}, strings.NewReader(input))
	var result *importer.Result
	if err == nil {
		result, err = importer.Import(documents)
	}
	if err != nil {
		return "error: " + err.Error() + "\n"
	}
	return strings.Join(append(result.Warnings, string(result.YAML)), "\n")
}
