package cli

import (
	"github.com/spf13/cobra"

	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/mutation/policy"
	"github.com/podtide/podtide/internal/mutation/policy/source"
)

// readFiles reads the files that -f names, and prints their warnings.
func readFiles(cmd *cobra.Command, paths []string) ([]manifest.Document, error) {
	documents, err := manifest.Read(paths, cmd.InOrStdin())
	if err == nil && len(documents) == 0 {
		warn(cmd, "the input holds no objects; check the path, or the command that was to write them")
	}
	for _, warning := range manifest.Warnings(documents) {
		warn(cmd, "%s", warning)
	}
	return documents, err
}

// loadPolicies compiles the policies that --policies names, and prints the warnings about their data files.
func loadPolicies(cmd *cobra.Command, location string) (*policy.Set, error) {
	snapshot, err := source.Read(cmd.Context(), location)
	if err != nil {
		return nil, err
	}
	for _, warning := range snapshot.Files.Warnings() {
		warn(cmd, "%s", warning)
	}
	return policy.Compile(snapshot.Files)
}
