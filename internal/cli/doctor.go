package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podtide/podtide/internal/cli/doctor"
	"github.com/podtide/podtide/internal/cli/report"
)

func doctorCommand() *cobra.Command {
	var cluster clusterFlags
	var output outputFlag
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that Podtide is installed correctly, and say how to fix what is not",
		Long: `Check the CRDs, the webhook and its certificate, the policies, leader election, the packing scheduler
and each NodeGroup's access to its cloud. Also look for other autoscalers that would conflict with Podtide.
Nothing is changed: the webhook is tested with a dry run.

The exit status is 1 if a check fails. Warnings, and checks that you lack the permissions for, leave it at 0.`,
		Example: `  podtide doctor
  podtide doctor -o json | jq '.findings[] | select(.result != "passed")'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if problems := validation.IsDNS1123Label(cluster.namespace); cluster.namespace != "" && len(problems) > 0 {
				return fmt.Errorf("--namespace %q is not a valid namespace name: %s", cluster.namespace, problems[0])
			}
			config, err := cluster.restConfig()
			if err != nil {
				return err
			}
			input, err := doctor.Gather(cmd.Context(), config, cluster.namespace)
			if err != nil {
				return clusterFailed(err)
			}
			diagnosis := doctor.Diagnose(input)
			if err := output.write(cmd.OutOrStdout(), diagnosis, func(p *report.Printer) { p.Diagnosis(diagnosis) }); err != nil {
				return err
			}
			if diagnosis.Count(doctor.Failed) > 0 {
				return checkFailed(errors.New("a check failed; each failure above says how to fix it"))
			}
			return nil
		},
	}
	cluster.addTo(cmd, podtideNamespaceUsage+" (default: found from its webhook or its Deployments)")
	output.addTo(cmd)
	return cmd
}
