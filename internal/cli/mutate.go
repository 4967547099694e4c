package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/internal/cli/report"
	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/mutation"
	"github.com/podtide/podtide/internal/mutation/facts"
	"github.com/podtide/podtide/internal/mutation/policy"
)

func mutateCommand() *cobra.Command {
	var (
		files            []string
		policies, output string
		all              bool
	)
	cmd := &cobra.Command{
		Use:   "mutate -f FILE...",
		Short: "Print manifests with the policies applied",
		Long: `Print manifests with the policies applied to pods, to workloads' pod templates, to Ingresses
and to the kinds that policies declare.

No cluster is needed. Policies see the Namespaces, PersistentVolumeClaims, PersistentVolumes
and ConfigMaps that are in the input, and its CRDs say how custom resources merge.
A namespace that isn't in the input is treated as
opted in, and Podtide's scheduler is assumed to be running.`,
		Example: `  podtide mutate -f examples/mutate -o diff
  helm template ./chart | podtide mutate -f - --policies ./policies`,
		RunE: func(cmd *cobra.Command, moreFiles []string) error {
			write := mutatedWriters[output]
			if write == nil {
				return fmt.Errorf("--output: there is no format %q; choose from yaml, json, diff", output)
			}
			if len(files) == 0 {
				return errors.New("mutate needs input; pass -f with a file, a directory or - for stdin")
			}
			set, err := loadPolicies(cmd, policies)
			if err != nil {
				return err
			}
			// A shell expands `-f *.yaml` into one flag and further arguments.
			documents, err := readFiles(cmd, append(files, moreFiles...))
			if err != nil {
				return err
			}
			mutated, err := mutateDocuments(cmd.Context(), set, documents)
			if err != nil {
				return err
			}
			if err := write(cmd.OutOrStdout(), mutated); err != nil {
				return err
			}
			return reportPolicyMessages(cmd, mutated, all)
		},
	}
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "a file, a directory or - for stdin; may be repeated")
	cmd.Flags().StringVar(&policies, "policies", "", policiesUsage)
	cmd.Flags().StringVarP(&output, "output", "o", "yaml", "yaml, json (one List) or diff")
	cmd.Flags().BoolVar(&all, "all", false, "list every warning and denial from the policies, instead of a summary")
	completeOutput(cmd, "yaml", "json", "diff")
	return cmd
}

type mutatedDocument struct {
	manifest.Document
	mutation.Result
}

func (d mutatedDocument) title() string {
	name := cmp.Or(d.Name, "(unnamed)")
	return report.Plain(fmt.Sprintf("%s:%d: %s %s/%s", d.File, d.Line, d.GVK.Kind, cmp.Or(d.Namespace, metav1.NamespaceDefault), name))
}

func mutateDocuments(ctx context.Context, policies *policy.Set, documents []manifest.Document) ([]mutatedDocument, error) {
	reader, err := manifest.NewReader(documents)
	if err != nil {
		return nil, err
	}
	mutator := mutation.Mutator{Policies: policies, Facts: facts.FromFiles(reader)}
	mutated := make([]mutatedDocument, len(documents))
	for i, document := range documents {
		object, err := mutation.Decode(document.JSON)
		if err != nil {
			return nil, document.Errorf("", "%v", err)
		}
		result, err := mutator.Mutate(ctx, mutation.Request{Object: object, Namespace: cmp.Or(document.Namespace, metav1.NamespaceDefault)})
		if err != nil {
			return nil, document.Errorf("", "%v", err)
		}
		mutated[i] = mutatedDocument{document, result}
	}
	// After an interrupt the remaining policies are skipped, so the result is incomplete.
	return mutated, ctx.Err()
}

// reportPolicyMessages prints the policies' warnings and denials, and fails if there is a denial.
func reportPolicyMessages(cmd *cobra.Command, mutated []mutatedDocument, all bool) error {
	warnings, warned := policyMessages(mutated, all, func(d mutatedDocument) []string { return d.Warnings })
	denials, denied := policyMessages(mutated, all, func(d mutatedDocument) []string { return d.Denials })
	p := report.New(cmd.ErrOrStderr())
	if warned+denied > 1 {
		p.Line("Of %d objects, policies denied %d and warned about %d.", len(mutated), denied, warned)
	}
	warnAll(cmd, warnings)
	for _, denial := range denials {
		p.Line("denied: %s", denial)
	}
	if denied > 0 {
		return checkFailed(fmt.Errorf("policies denied %d of %d objects", denied, len(mutated)))
	}
	return p.Err()
}

// policyMessages returns a line for each message, and the number of objects that have any.
// Unless all is set, it counts the objects past the first few for each message, and the lines past a screenful.
func policyMessages(mutated []mutatedDocument, all bool, messagesOf func(mutatedDocument) []string) (lines []string, objects int) {
	const maxRepeats, maxLines = 3, 20
	repeats, omitted := map[string]int{}, 0
	for _, document := range mutated {
		objects += min(len(messagesOf(document)), 1)
		for _, message := range messagesOf(document) {
			if repeats[message]++; all || repeats[message] <= maxRepeats && len(lines) < maxLines {
				lines = append(lines, document.title()+": "+message)
			} else {
				omitted++
			}
		}
	}
	if omitted > 0 {
		lines = append(lines, fmt.Sprintf("and %d more; list them with --all", omitted))
	}
	return lines, objects
}
