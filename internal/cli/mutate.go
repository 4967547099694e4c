package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podtide/podtide/internal/cli/report"
	"github.com/podtide/podtide/internal/cli/yamledit"
	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/mutation"
	"github.com/podtide/podtide/internal/mutation/facts"
	"github.com/podtide/podtide/internal/mutation/policy"
	"github.com/podtide/podtide/internal/mutation/policy/source"
	"github.com/podtide/podtide/internal/text"
)

func mutateCommand() *cobra.Command {
	var (
		files            []string
		policies, output string
	)
	cmd := &cobra.Command{
		Use:   "mutate -f FILE...",
		Short: "Print manifests with the policies applied",
		Long: `Print manifests with the policies applied to pods and to workloads' pod templates.

Namespaces, claims, volumes and ConfigMaps in the input are the facts. A namespace that
isn't in the input counts as opted in, and the packing scheduler counts as alive.`,
		Example: `  podtide mutate -f examples/mutate -o diff
  helm template ./chart | podtide mutate -f - --policies ./policies`,
		RunE: func(cmd *cobra.Command, moreFiles []string) error {
			write := shapedWriters[output]
			if write == nil {
				return fmt.Errorf("--output: there is no format %q; choose from yaml, json, diff", output)
			}
			if len(files) == 0 {
				return errors.New("mutate needs input; pass -f with a file, a directory or - for stdin")
			}
			set, err := source.Load(cmd.Context(), policies)
			if err != nil {
				return err
			}
			// A shell expands `-f *.yaml` into one flag and further arguments.
			documents, err := readFiles(cmd, append(files, moreFiles...))
			if err != nil {
				return err
			}
			shaped, err := shapeDocuments(cmd.Context(), set, documents)
			if err != nil {
				return err
			}
			if err := write(cmd.OutOrStdout(), shaped); err != nil {
				return err
			}
			return reportShaping(cmd.ErrOrStderr(), shaped)
		},
	}
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "a file, a directory or - for stdin; may be repeated")
	cmd.Flags().StringVar(&policies, "policies", "", policiesUsage)
	cmd.Flags().StringVarP(&output, "output", "o", "yaml", "yaml, json (one List) or diff")
	completeOutput(cmd, "yaml", "json", "diff")
	return cmd
}

type shapedDocument struct {
	manifest.Document
	mutation.Result
}

func (d shapedDocument) title() string {
	name := cmp.Or(d.Name, "(unnamed)")
	return report.Plain(fmt.Sprintf("%s:%d: %s %s/%s", d.File, d.Line, d.GVK.Kind, cmp.Or(d.Namespace, metav1.NamespaceDefault), name))
}

func shapeDocuments(ctx context.Context, policies *policy.Set, documents []manifest.Document) ([]shapedDocument, error) {
	reader, err := manifest.NewReader(documents)
	if err != nil {
		return nil, err
	}
	mutator := mutation.Mutator{Policies: policies, Facts: facts.FromFiles(reader)}
	shaped := make([]shapedDocument, len(documents))
	for i, document := range documents {
		object, err := mutation.Decode(document.JSON)
		if err != nil {
			return nil, document.Errorf("", "%v", err)
		}
		result, err := mutator.Mutate(ctx, mutation.Request{Object: object, Namespace: cmp.Or(document.Namespace, metav1.NamespaceDefault)})
		if err != nil {
			return nil, document.Errorf("", "%v", err)
		}
		shaped[i] = shapedDocument{document, result}
	}
	// An interrupt skips the policies that are left, and what remains must not pass for a result.
	return shaped, ctx.Err()
}

func reportShaping(stderr io.Writer, shaped []shapedDocument) error {
	p, denied := report.New(stderr), 0
	for _, document := range shaped {
		for _, warning := range document.Warnings {
			p.Line("warning: %s: %s", document.title(), warning)
		}
		for _, denial := range document.Denials {
			p.Line("denied: %s: %s", document.title(), denial)
		}
		denied += min(len(document.Denials), 1)
	}
	if denied > 0 {
		return checkFailed(fmt.Errorf("policies denied %d of %d objects", denied, len(shaped)))
	}
	return p.Err()
}

var shapedWriters = map[string]func(io.Writer, []shapedDocument) error{
	"yaml": writeShapedYAML,
	"json": writeShapedJSON,
	"diff": writeShapedDiff,
}

func writeShapedYAML(out io.Writer, shaped []shapedDocument) error {
	texts := make([]string, len(shaped))
	for i, document := range shaped {
		text, err := document.shapedYAML()
		if err != nil {
			return err
		}
		texts[i] = string(text)
	}
	_, err := io.WriteString(out, strings.Join(texts, "---\n"))
	return err
}

func writeShapedJSON(out io.Writer, shaped []shapedDocument) error {
	list := struct {
		APIVersion string           `json:"apiVersion"`
		Kind       string           `json:"kind"`
		Items      []map[string]any `json:"items"`
	}{"v1", "List", make([]map[string]any, len(shaped))}
	for i, document := range shaped {
		list.Items[i] = document.Object
	}
	return report.JSON(out, list)
}

func writeShapedDiff(out io.Writer, shaped []shapedDocument) error {
	p := report.New(out)
	for _, document := range shaped {
		if len(document.Patch) == 0 {
			continue
		}
		before, err := yamledit.Encode(document.Node())
		if err != nil {
			return err
		}
		after, err := document.shapedYAML()
		if err != nil {
			return err
		}
		p.Diff("", text.Diff(document.title(), before, after))
	}
	return p.Err()
}

func (d shapedDocument) shapedYAML() ([]byte, error) {
	if len(d.Patch) == 0 {
		return yamledit.Encode(d.AsWritten())
	}
	node := d.Node()
	if err := yamledit.Apply(node, d.Patch); err != nil {
		return nil, d.Errorf("", "%v", err)
	}
	return yamledit.Encode(node)
}
