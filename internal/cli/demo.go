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
		Short: "Watch Podtide work, on a local Kubernetes control plane",
		Long: `Start a local control plane, and show Podtide at work in five steps. Pods are mutated, and simulated
nodes are launched for them. Both go away when working hours end, and come back in the morning.

It needs Linux, but no cluster or cloud account. The exit status is 1 if a step fails.`,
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
					err = fmt.Errorf("%w\nthe last lines of the controllers' log:\n%s", err, cluster.Process(sandbox.Controllers).LogTail(10))
				}
				return checkFailed(errors.Join(err, cluster.Stop()))
			}
			return clusterFailed(cluster.Stop())
		},
	}
	cmd.Flags().StringVar(&options.Dir, "dir", "", "the `directory` to keep the logs in (default a temporary directory)")
	cmd.Flags().StringVar(&options.Policies, "policies", "", policiesUsage)
	return cmd
}
