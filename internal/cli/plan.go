package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/signal"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/cli/report"
	"github.com/podtide/podtide/internal/forecast"
	kubecache "github.com/podtide/podtide/internal/kube/cache"
	"github.com/podtide/podtide/internal/kube/manifest"
	"github.com/podtide/podtide/internal/mutation"
	"github.com/podtide/podtide/internal/mutation/facts"
	"github.com/podtide/podtide/internal/mutation/policy"
)

type planOptions struct {
	cluster  clusterFlags
	files    []string
	policies string
	at       string
	week     bool
	scalable []string
	answer   func(context.Context, forecast.Options) (*forecast.Result, error)
}

func planCommand() *cobra.Command {
	options := planOptions{answer: forecast.Run}
	var output planOutput
	cmd := &cobra.Command{
		Use:   "plan [-f FILE...]",
		Short: "Preview the nodes to launch and remove, the workloads to put to sleep, and the cost",
		Long: `Show what Podtide would do. With -f it reads manifests or a cluster dump, and needs no cluster.
Without -f it reads the current cluster. Nothing is changed.

With -f or --at, the plan is a simulation. It applies working hours, creates each workload's
missing pods, mutates them with the policies, and treats delays such as emptyAfter as already over.

Long lists are grouped by reason; add --all to see every row. A month is 730 hours.`,
		Example: `  podtide plan -f examples/plan --at 2027-03-15T09:00:00Z
  kubectl get nodes,ns,pods,ds,pdb,pvc,pv,sc,csinodes,csidrivers -A -o json | podtide plan -f -
  podtide plan -o json
  podtide plan -o html > plan.html`,
		RunE: func(cmd *cobra.Command, moreFiles []string) error {
			// Planning cannot be interrupted and leaves nothing to clean up, so a signal may simply end the process.
			signal.Reset()
			if len(moreFiles) > 0 && len(options.files) == 0 {
				return fmt.Errorf("plan takes no arguments; to read a file, write -f %s", moreFiles[0])
			}
			// A shell expands `-f *.yaml` into one flag and further arguments.
			options.files = append(options.files, moreFiles...)
			if output.html {
				return options.writeHTML(cmd)
			}
			if options.week {
				return options.writeWeek(cmd, &output.outputFlag)
			}
			plan, err := options.preview(cmd)
			if err != nil {
				return err
			}
			if err := output.write(cmd.OutOrStdout(), plan, func(p *report.Printer) { p.Plan(plan) }); err != nil {
				return err
			}
			return reportWarningsAndDenials(cmd, plan)
		},
	}
	options.cluster.addTo(cmd, ownNamespaceUsage)
	cmd.Flags().VarP(&output, "output", "o", "output format: text, json, or html for a page that draws the nodes and the week")
	completeOutput(cmd, "text", "json", "html")
	output.lists.addAll(cmd)
	cmd.Flags().StringArrayVarP(&options.files, "filename", "f", nil, filenameUsage)
	cmd.Flags().StringVar(&options.policies, "policies", "", policiesUsage)
	cmd.Flags().StringVar(&options.at, "at", "", "plan for this `time`, such as 2027-03-15T09:00:00Z (default: now)")
	cmd.Flags().BoolVar(&options.week, "week", false, "simulate the seven days from --at, and compare their cost with leaving every workload awake")
	cmd.Flags().StringSliceVar(&options.scalable, "scalable", nil, scalableUsage)
	return cmd
}

func (o *planOptions) preview(cmd *cobra.Command) (*forecast.Result, error) {
	ctx := cmd.Context()
	q := forecast.Options{OwnNamespace: cmp.Or(o.cluster.namespace, v1alpha1.DefaultNamespace), At: time.Now(), Scalable: o.scalable}
	if o.at != "" {
		var err error
		if q.At, err = time.Parse(time.RFC3339, o.at); err != nil {
			return nil, fmt.Errorf("--at %q is not an RFC 3339 time; write one such as 2027-03-15T09:00:00Z or 2027-03-15T10:00:00+01:00", o.at)
		}
	}
	if len(o.files) == 0 {
		return o.previewLive(cmd, q)
	}
	policies, err := loadPolicies(cmd, o.policies)
	if err != nil {
		return nil, err
	}
	documents, err := readFiles(cmd, o.files)
	if err != nil {
		return nil, err
	}
	files, err := manifest.NewTrimmingReader(documents, kubecache.Transform())
	if err != nil {
		return nil, err
	}
	q.Reader, q.Documents = files, documents
	q.HasStatus = func(object client.Object) bool {
		var written struct {
			Status *struct{} `json:"status"`
		}
		document, found := files.Source(object)
		return found && document.Decode(&written) == nil && written.Status != nil
	}
	q.Mutator = mutatorFor(q, policies)
	plan, err := o.answer(ctx, q)
	if invalid, inObject := errors.AsType[*forecast.ObjectError](err); inObject {
		if document, found := files.Source(invalid.Object); found {
			err = document.Errorf(invalid.Field, "%s", invalid.Message)
		}
	}
	return plan, err
}

// previewLive loads policies only for a simulation. Pods that already exist have already been mutated.
func (o *planOptions) previewLive(cmd *cobra.Command, q forecast.Options) (_ *forecast.Result, err error) {
	ctx := cmd.Context()
	var policies *policy.Set
	if o.at != "" && o.policies != "" {
		if policies, err = loadPolicies(cmd, o.policies); err != nil {
			return nil, err
		}
	}
	if q.Reader, err = o.cluster.reader(); err != nil {
		return nil, err
	}
	if o.at != "" && policies == nil {
		if policies, err = (&forecast.ClusterPolicies{Reader: q.Reader, Namespace: q.OwnNamespace}).Load(ctx); err != nil {
			return nil, clusterFailed(fmt.Errorf("%w; or pass --policies", err))
		}
	}
	if policies != nil {
		q.Mutator = mutatorFor(q, policies)
	}
	plan, err := o.answer(ctx, q)
	if err == nil && policies == nil && o.policies != "" {
		plan.Warnings = append(plan.Warnings, "--policies is ignored, because the cluster's existing pods are not mutated again; add --at to simulate new pods")
	}
	return plan, clusterFailed(err)
}

func mutatorFor(q forecast.Options, policies *policy.Set) *mutation.Mutator {
	known := facts.FromFiles(q.Reader)
	known.OwnNamespace = q.OwnNamespace
	return &mutation.Mutator{Policies: policies, Facts: known}
}

// reportWarningsAndDenials writes to stderr, whatever the output format.
func reportWarningsAndDenials(cmd *cobra.Command, plan *forecast.Result) error {
	warnAll(cmd, plan.Warnings)
	p := report.New(cmd.ErrOrStderr())
	for _, denial := range plan.Denials {
		p.Line("denied: %s", denial)
	}
	if len(plan.Denials) > 0 {
		return checkFailed(errors.New("the policies would deny some pods, so the plan leaves them out"))
	}
	return p.Err()
}
