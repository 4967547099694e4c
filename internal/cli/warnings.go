package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/podtide/podtide/internal/cli/report"
)

type warningCountKey struct{}

// warn prints a warning on stderr. Every warning goes through it, so that --strict misses none.
func warn(cmd *cobra.Command, format string, args ...any) {
	if count, counted := cmd.Context().Value(warningCountKey{}).(*int); counted {
		*count++
	}
	report.New(cmd.ErrOrStderr()).Line("warning: "+format, args...)
}

func warnAll(cmd *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		warn(cmd, "%s", warning)
	}
}

// withStrict adds --strict to a command. The command still runs to its end and prints its result.
func withStrict(cmd *cobra.Command) *cobra.Command {
	strict, run := cmd.Flags().Bool("strict", false, "exit with status 1 if there is a warning, for use in CI"), cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var count int
		cmd.SetContext(context.WithValue(cmd.Context(), warningCountKey{}, &count))
		if err := run(cmd, args); err != nil || !*strict || count == 0 {
			return err
		}
		return checkFailed(fmt.Errorf("--strict allows no warnings; fix the %d above, or leave out --strict", count))
	}
	return cmd
}
