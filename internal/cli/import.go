package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/podtide/podtide/internal/cli/importer"
	"github.com/podtide/podtide/internal/cli/report"
)

func importCommand() *cobra.Command {
	var files []string
	cmd := &cobra.Command{
		Use:   "import -f FILE",
		Short: "Turn Karpenter's or Cluster Autoscaler's settings into NodeGroups",
		Long: `Import reads Karpenter Provisioners and NodePools with their node classes, and Cluster Autoscaler
Deployments with their priority ConfigMap. It prints Podtide's resources, and warns of whatever it leaves out.`,
		Example: `  kubectl get nodepools,ec2nodeclasses -o yaml | podtide import -f - > groups.yaml
  kubectl -n kube-system get deployment cluster-autoscaler -o yaml | podtide import -f -`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if files = append(files, args...); len(files) == 0 {
				return errors.New("name the files to import with -f, or -f - for stdin")
			}
			documents, err := readFiles(cmd, files)
			if err != nil {
				return err
			}
			result, err := importer.Import(documents)
			if err != nil {
				return err
			}
			warnings := report.New(cmd.ErrOrStderr())
			for _, warning := range result.Warnings {
				warnings.Line("warning: %s", warning)
			}
			_, err = cmd.OutOrStdout().Write(result.YAML)
			return err
		},
	}
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "a file, a directory or - for stdin; may be repeated")
	return cmd
}
