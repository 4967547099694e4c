package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/podtide/podtide/internal/cli/importer"
)

func importCommand() *cobra.Command {
	var files []string
	cmd := &cobra.Command{
		Use:   "import -f FILE",
		Short: "Convert Karpenter or Cluster Autoscaler settings into NodeGroups",
		Long: `Read Karpenter NodePools or Provisioners with their node classes, or a Cluster Autoscaler Deployment
with its priority ConfigMap, and print the equivalent Podtide resources as YAML.
Each setting that cannot be converted gets a warning. Nothing is applied to the cluster.`,
		Example: `  kubectl get nodepools,ec2nodeclasses -o yaml | podtide import -f - > groups.yaml
  kubectl -n kube-system get deployment cluster-autoscaler -o yaml | podtide import -f -`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if files = append(files, args...); len(files) == 0 {
				return errors.New("name the files to import with -f, or -f - for standard input")
			}
			documents, err := readFiles(cmd, files)
			if err != nil {
				return err
			}
			result, err := importer.Import(documents)
			if err != nil {
				return err
			}
			warnAll(cmd, result.Warnings)
			_, err = cmd.OutOrStdout().Write(result.YAML)
			return err
		},
	}
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, filenameUsage)
	return cmd
}
