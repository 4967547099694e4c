package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/cli/report"
	"github.com/podtide/podtide/internal/hours"
	"github.com/podtide/podtide/internal/hours/override"
)

const scalableUsage = "further resources with a scale subresource that working hours apply to, by the `name` of their CRD, such as clonesets.apps.kruise.io"

type overrideOptions struct {
	cluster      clusterFlags
	state        v1alpha1.State
	length       time.Duration
	until        string
	all          bool
	ownNamespace string
}

func wakeCommand() *cobra.Command {
	options := &overrideOptions{state: v1alpha1.StateAwake}
	cmd := options.command("wake", "Keep a namespace's workloads awake for a while")
	cmd.Example += "\n  podtide wake --all --for 0    # after Podtide has been stopped"
	cmd.Flags().BoolVar(&options.all, "all", false, "give everything that sleeps its count back, in every namespace, even if Podtide is not running, and keep it awake for --for")
	return cmd
}

func sleepCommand() *cobra.Command {
	options := &overrideOptions{state: v1alpha1.StateAsleep}
	cmd := options.command("sleep", "Put a namespace's workloads to sleep for a while")
	cmd.Flags().StringVar(&options.ownNamespace, "podtide-namespace", v1alpha1.DefaultNamespace, "Podtide's own namespace")
	return cmd
}

func (o *overrideOptions) command(name, short string) *cobra.Command {
	cmd := &cobra.Command{
		Use:     name + " NAMESPACE [WORKLOAD...]",
		Short:   short,
		Long:    short + ", whatever their working hours say.\nIt annotates them, so the right to list and patch them is enough. Podtide does the rest.",
		Example: fmt.Sprintf("  podtide %s shop --for 2h\n  podtide %[1]s shop web db --until 2027-03-15T22:00:00+01:00", name),
		RunE:    o.run,
	}
	o.cluster.addTo(cmd, "the namespace, if it is not an argument")
	cmd.Flags().DurationVar(&o.length, "for", 2*time.Hour, "how long the override lasts")
	cmd.Flags().StringVar(&o.until, "until", "", "the RFC 3339 `time` when it ends, instead of --for")
	cmd.MarkFlagsMutuallyExclusive("for", "until")
	return cmd
}

func (o *overrideOptions) request(args []string, now time.Time) (override.Request, error) {
	r := override.Request{Namespace: o.cluster.namespace, Names: args, State: o.state, Now: now, Restore: o.all, OwnNamespace: o.ownNamespace}
	if len(args) > 0 && (r.Namespace == "" || r.Namespace == args[0]) {
		r.Namespace, r.Names = args[0], args[1:]
	}
	switch {
	case o.all && (r.Namespace != "" || len(args) > 0):
		return r, errors.New("--all means every namespace; leave out either it or the namespace")
	case !o.all && r.Namespace == "":
		return r, errors.New("name a namespace, as in `podtide wake shop` or `podtide sleep shop`")
	case o.until != "":
		var valid bool
		if r.Until, valid = hours.ParseTime(o.until); !valid || !r.Until.After(now) {
			return r, fmt.Errorf("--until %q is not a time to come; write one with its zone, such as %s", o.until, now.Add(2*time.Hour).Format(time.RFC3339))
		}
	case o.length > 0:
		r.Until = now.Add(o.length)
	case o.length < 0 || !o.all:
		return r, fmt.Errorf("--for %s is no time at all; write a length such as 2h or 30m", o.length)
	}
	return r, nil
}

func (o *overrideOptions) run(cmd *cobra.Command, args []string) error {
	request, err := o.request(args, time.Now())
	if err != nil {
		return err
	}
	c, resources, err := o.cluster.connectWithDiscovery()
	if err != nil {
		return err
	}
	kinds, kindsErr := override.Kinds(cmd.Context(), resources, c, request.Restore)
	result, err := override.Apply(cmd.Context(), c, kinds, request)
	if _, notFound := errors.AsType[*override.NotFoundError](err); notFound {
		return cmp.Or(clusterFailed(kindsErr), err)
	}

	warnings, out := report.New(cmd.ErrOrStderr()), report.New(cmd.OutOrStdout())
	for _, warning := range result.Warnings {
		warnings.Line("warning: %s", warning)
	}
	for _, change := range result.Changed {
		if request.Until.IsZero() {
			out.Line("%s is restored", change.Title)
		} else {
			out.Line("%s is to be %s until %s", change.Title, o.state, report.Time(change.Until))
		}
	}
	if errors.Is(err, override.ErrNothingSleeps) {
		return cmp.Or(clusterFailed(kindsErr), err)
	}
	if err = errors.Join(kindsErr, err); err == nil && len(result.Changed) == 0 {
		out.Line("Nothing needed changing.")
	}
	return cmp.Or(clusterFailed(err), out.Err())
}
