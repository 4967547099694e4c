package cli

import (
	"errors"
	"fmt"
	"strings"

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
		Short: "Check an install, and give the cure for each finding",
		Long: `Checks the CRDs, the webhook and its certificate, the policies, the leaders, the packing scheduler,
each NodeGroup's cloud, and whether rival tools run. It changes nothing: the webhook is tried with a dry run.

It exits 1 if a check fails. A warning doesn't fail, nor does a check that you lack the rights for.`,
		Example: `  podtide doctor
  podtide doctor -o json | jq '.findings[] | select(.result != "passed")'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if faults := validation.IsDNS1123Label(cluster.namespace); cluster.namespace != "" && len(faults) > 0 {
				return fmt.Errorf("--namespace %q is not a namespace's name: %s", cluster.namespace, faults[0])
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
			if err := output.write(cmd.OutOrStdout(), diagnosis, func(p *report.Printer) { printDiagnosis(p, diagnosis) }); err != nil {
				return err
			}
			if diagnosis.Count(doctor.Failed) > 0 {
				return checkFailed(errors.New("the install has a fault"))
			}
			return nil
		},
	}
	cluster.addTo(cmd, "Podtide's own namespace (default: where its webhook or its Deployments are)")
	output.addTo(cmd)
	return cmd
}

func printDiagnosis(p *report.Printer, diagnosis doctor.Report) {
	const columns = "  %-9s  %-17s  %s"
	p.Heading("Podtide in namespace %s", diagnosis.Namespace)
	for _, finding := range diagnosis.Findings {
		lines := strings.Split(strings.TrimSpace(finding.Message), "\n")
		if finding.Cure != "" {
			lines = append(lines, "Cure: "+finding.Cure)
		}
		p.Line(columns, finding.Result, finding.Check, lines[0])
		for _, line := range lines[1:] {
			p.Line(columns, "", "", line)
		}
	}
	p.Heading("Passed: %d. Failed: %d. Warnings: %d. Unchecked: %d.",
		diagnosis.Count(doctor.Passed), diagnosis.Count(doctor.Failed), diagnosis.Count(doctor.Warning), diagnosis.Count(doctor.Unchecked))
}
