package cli

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/mutation/policy"
	"github.com/podtide/podtide/internal/mutation/policy/source"
)

// readFiles reads the files that -f names, and prints their warnings.
func readFiles(cmd *cobra.Command, paths []string) ([]manifest.Document, error) {
	documents, err := manifest.Read(paths, cmd.InOrStdin())
	if err == nil {
		warnOfMistakes(cmd, documents)
	}
	return documents, err
}

// readDump is readFiles for input that may be a large cluster. It decodes the objects too, which makes their warnings quicker to find.
func readDump(cmd *cobra.Command, paths []string) ([]manifest.Document, *manifest.Reader, error) {
	documents, err := manifest.Read(paths, cmd.InOrStdin())
	if err != nil {
		return nil, nil, err
	}
	reader, err := decodeDump(documents)
	warnOfMistakes(cmd, documents)
	return documents, reader, err
}

func warnOfMistakes(cmd *cobra.Command, documents []manifest.Document) {
	if len(documents) == 0 {
		warn(cmd, "the input holds no objects; check the path, or the command that was to write them")
	}
	warnAll(cmd, manifest.Warnings(documents))
}

// decodeDump collects garbage more often than usual if the input is large. The heap would otherwise grow to twice the
// size of the file, which is held until its last object is decoded.
func decodeDump(documents []manifest.Document) (*manifest.Reader, error) {
	const manyObjects, gcPercentWithFile, gcPercentAfter = 20_000, 30, 60
	if len(documents) > manyObjects && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercentWithFile)
		defer debug.SetGCPercent(gcPercentAfter)
		defer runtime.GC()
	}
	return manifest.NewTrimmingReader(documents)
}

// loadPolicies compiles the policies that --policies names, and prints the warnings about their data files.
func loadPolicies(cmd *cobra.Command, location string) (*policy.Set, error) {
	snapshot, err := source.Read(cmd.Context(), location)
	if err != nil {
		return nil, err
	}
	warnAll(cmd, snapshot.Files.Warnings())
	return policy.Compile(snapshot.Files)
}
