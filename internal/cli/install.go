package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/internal/cli/install"
	"github.com/podtide/podtide/internal/cli/report"
)

func uninstallCommand() *cobra.Command {
	var (
		cluster clusterFlags
		job     string
	)
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Ready a cluster for Podtide's manifests to be deleted",
		Long: `Removes the webhook, stops the controllers, lifts Podtide's cordons, taints and finalizers, and wakes
everything that sleeps. Machines go on running. 'helm uninstall' does this by itself.`,
		Example: "  podtide uninstall && kubectl delete -k config",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, resources, err := cluster.connectWithDiscovery()
			if err != nil {
				return err
			}
			u := &install.Uninstaller{
				Client: c, Discovery: resources, Namespace: cluster.namespaceInPod(),
				Out: report.New(cmd.OutOrStdout()), Warnings: report.New(cmd.ErrOrStderr()),
			}
			if job != "" {
				if applied, err := install.AppliedAsManifest(cmd.Context(), u.Client, client.ObjectKey{Namespace: u.Namespace, Name: job}); err != nil {
					return clusterFailed(err)
				} else if applied {
					u.Warnings.Line("Nothing was changed: the Job %s was applied as a manifest, and is a hook. Render the chart with --no-hooks.", job)
					return nil
				}
			}
			err = u.Run(cmd.Context())
			if _, misdirected := errors.AsType[*install.WrongNamespaceError](err); misdirected {
				return err
			}
			return cmp.Or(clusterFailed(err), u.Out.Err())
		},
	}
	cluster.addTo(cmd, namespaceInPodUsage)
	cmd.Flags().StringVar(&job, "hook-job", "", "the `name` of the chart's Job that runs this; nothing is done if kubectl made that")
	return cmd
}

func applyCRDsCommand() *cobra.Command {
	var cluster clusterFlags
	cmd := &cobra.Command{
		Use:     "apply-crds",
		Short:   "Create or upgrade Podtide's CRDs",
		Long:    "Makes the cluster's CRDs those of this build. 'helm upgrade' does this by itself.",
		Example: "  podtide apply-crds --context staging",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := cluster.connect()
			if err != nil {
				return err
			}
			applied, err := install.ApplyCRDs(cmd.Context(), c)
			out := report.New(cmd.OutOrStdout())
			for _, name := range applied {
				out.Line("%s is up to date", name)
			}
			return cmp.Or(clusterFailed(err), out.Err())
		},
	}
	cluster.addTo(cmd, "ignored, since CRDs belong to no namespace")
	return cmd
}
