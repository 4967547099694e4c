package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/podtide/podtide/internal/cli/report"
	"github.com/podtide/podtide/internal/cli/status"
)

func statusCommand() *cobra.Command {
	var cluster clusterFlags
	var output outputFlag
	cmd := &cobra.Command{
		Use:     "status",
		Example: "  podtide status\n  podtide status -o json",
		Short:   "Show NodeGroups, machines, cost, working hours and policies",
		Long: `Show the cluster's NodeGroups and machines, with their cost and how much of each machine is requested.
Also show the state of each Schedule, what working hours have saved, and which revision of the policies is in use.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			reader, err := cluster.reader()
			if err != nil {
				return err
			}
			s, err := status.Read(cmd.Context(), reader, cluster.namespace, time.Now())
			if err != nil {
				return clusterFailed(err)
			}
			policies, err := readPolicyStatus(cmd.Context(), reader, cluster.namespace)
			if err != nil {
				return clusterFailed(err)
			}
			all := struct {
				*status.Status
				Policies policyStatus `json:"policies"`
			}{s, policies}
			return output.write(cmd.OutOrStdout(), all, func(p *report.Printer) { p.Status(s); policies.print(p) })
		},
	}
	cluster.addTo(cmd, ownNamespaceUsage)
	output.addTo(cmd)
	return cmd
}
