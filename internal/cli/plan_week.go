package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/podtide/podtide/internal/cli/report"
	"github.com/podtide/podtide/internal/forecast"
)

// writeWeek is `podtide plan --week`. Days are drawn in the zone of --at, or else the local one.
func (o *planOptions) writeWeek(cmd *cobra.Command, output *outputFlag) error {
	if o.at == "" {
		now := time.Now()
		o.at = time.Date(now.Year(), now.Month(), now.Day(), now.Hour(), 0, 0, 0, time.Local).Format(time.RFC3339)
	}
	var week *forecast.Week
	var zone *time.Location
	o.answer = func(ctx context.Context, q forecast.Options) (_ *forecast.Result, err error) {
		if week, err = forecast.RunWeek(ctx, q); err != nil {
			return nil, err
		}
		zone = q.At.Location()
		return week.Findings, nil
	}
	problems, err := o.preview(cmd)
	if err != nil {
		return err
	}
	if err := output.write(cmd.OutOrStdout(), week, func(p *report.Printer) { p.Week(week, zone) }); err != nil {
		return err
	}
	return reportWarningsAndDenials(cmd, problems)
}
