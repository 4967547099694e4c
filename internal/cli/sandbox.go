package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/podtide/podtide/internal/sandbox"
)

func sandboxCommand() *cobra.Command {
	var options sandbox.Options
	cmd := &cobra.Command{
		Use:   "sandbox",
		Short: "Run a local Kubernetes control plane with Podtide installed",
		Long: `Run a real Kubernetes control plane on localhost, with Podtide installed and no nodes, until you press Ctrl-C.
It needs Linux. When everything is ready, it writes a file named kubeconfig in --dir.

The first run downloads etcd and the Kubernetes binaries into your cache directory.
To use your own, set $PODTIDE_KUBE_BIN to the directory that holds them.`,
		Example: `  podtide sandbox --dir /tmp/tide
  KUBECONFIG=/tmp/tide/kubeconfig kubectl get nodegroups`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Progress = cmd.ErrOrStderr()
			cluster, err := startSandbox(cmd.Context(), options)
			if err != nil && cmd.Context().Err() != nil {
				return nil //nolint:nilerr // An interrupt during the start is a normal way to stop.
			}
			if err != nil {
				return err
			}
			cmd.PrintErrln("To use it, run these in another shell. Ctrl-C here stops it.")
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "export KUBECONFIG=%s\nexport PATH=\"$PATH\":%s\n",
				shellQuote(cluster.Kubeconfig()), shellQuote(filepath.Dir(cluster.Kubectl())))
			if err == nil {
				err = cluster.Wait(cmd.Context())
			}
			return clusterFailed(errors.Join(err, cluster.Stop()))
		},
	}
	cmd.Flags().StringVar(&options.Dir, "dir", "", "the `directory` for the kubeconfig and the logs (default a temporary directory)")
	cmd.Flags().StringVar(&options.Policies, "policies", "", policiesUsage)
	return cmd
}

// startSandbox sets the exit status by the cause of a failure: bad input, or the cluster.
func startSandbox(ctx context.Context, options sandbox.Options) (*sandbox.Sandbox, error) {
	cluster, err := sandbox.Start(ctx, options)
	if _, badInput := errors.AsType[sandbox.InputError](err); badInput {
		return nil, err
	}
	return cluster, clusterFailed(err)
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
