package cli

import (
	"bufio"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/podtide/podtide/internal/cli/report"
	"github.com/podtide/podtide/internal/forecast"
)

// planOutput is -o for plan, which can also write a page.
type planOutput struct {
	outputFlag
	html bool
}

func (o *planOutput) String() string {
	if o.html {
		return "html"
	}
	return o.outputFlag.String()
}

func (o *planOutput) Set(format string) error {
	if o.html = format == "html"; !o.html && o.outputFlag.Set(format) != nil {
		return errors.New("choose from text, json, html")
	}
	return nil
}

// writeHTML is `podtide plan -o html`. Days are drawn in the zone of --at, or else the local one.
func (o *planOptions) writeHTML(cmd *cobra.Command) error {
	page := report.Page{Source: "the live cluster"}
	if len(o.files) > 0 {
		page.Source = strings.Join(o.files, ", ")
		if page.Source == "-" {
			page.Source = "standard input"
		}
	}
	o.answer = func(ctx context.Context, q forecast.Options) (*forecast.Result, error) {
		page.At, q.WithLayout = q.At, true
		plan, err := forecast.Run(ctx, q)
		if err != nil {
			return nil, err
		}
		// The page is still useful without the week's chart.
		if page.Week, err = o.simulateWeek(ctx, q); err != nil {
			plan.Warnings = append(plan.Warnings, "the week is not drawn: "+err.Error())
		}
		return plan, nil
	}
	var err error
	if page.Plan, err = o.preview(cmd); err != nil {
		return err
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	if err := report.HTML(out, page); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return reportWarningsAndDenials(cmd, page.Plan)
}

// simulateWeek loads the cluster's policies if the plan has not, because the week always creates new pods.
func (o *planOptions) simulateWeek(ctx context.Context, q forecast.Options) (*forecast.Week, error) {
	if q.Mutator == nil {
		policies, err := (&forecast.ClusterPolicies{Reader: q.Reader, Namespace: q.OwnNamespace}).Load(ctx)
		if err != nil {
			return nil, err
		}
		q.Mutator, q.At = mutatorFor(q, policies), q.At.Truncate(time.Minute)
	}
	return forecast.RunWeek(ctx, q)
}
