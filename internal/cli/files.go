package cli

import (
	"github.com/spf13/cobra"

	"github.com/podtide/podtide/internal/kube/manifest"
)

// readFiles reads what -f names.
func readFiles(cmd *cobra.Command, paths []string) ([]manifest.Document, error) {
	documents, err := manifest.Read(paths, cmd.InOrStdin())
	if err == nil && len(documents) == 0 {
		warn(cmd, "the input holds no objects; check the path, or the command that was to write them")
	}
	return documents, err
}
