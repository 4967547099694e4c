package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/podtide/podtide/internal/cli/demo"
	"github.com/podtide/podtide/internal/sandbox"
)

func demoCommand() *cobra.Command {
	options := sandbox.Options{Clock: demo.Opening}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Play the whole story on a local control plane",
		Long: `Starts a sandbox and plays the story: pods are shaped, nodes appear for them, and both
go away after working hours and come back in the morning. It exits 1 if a step does not hold.`,
		Example: "  podtide demo",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Progress = cmd.ErrOrStderr()
			cluster, err := startSandbox(cmd.Context(), options)
			if err != nil {
				return err
			}
			cmd.PrintErrln()
			if err := demo.Play(cmd.Context(), cluster, cmd.OutOrStdout()); err != nil {
				if cmd.Context().Err() == nil {
					err = fmt.Errorf("%w\nthe controllers' log ends:\n%s", err, cluster.Process(sandbox.Controllers).LogTail(10))
				}
				return checkFailed(errors.Join(err, cluster.Stop()))
			}
			return clusterFailed(cluster.Stop())
		},
	}
	cmd.Flags().StringVar(&options.Dir, "dir", "", "`DIR` to keep the logs in (default a temporary directory)")
	cmd.Flags().StringVar(&options.Policies, "policies", "", policiesUsage)
	return cmd
}
