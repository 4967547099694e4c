package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/podtide/podtide/internal/cli/report"
)

// outputFlag is -o for a command that prints text or JSON.
type outputFlag struct{ json bool }

func (o *outputFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().VarP(o, "output", "o", "text or json")
	completeOutput(cmd, "text", "json")
}

func completeOutput(cmd *cobra.Command, formats ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)))
}

func (o *outputFlag) Type() string { return "format" }

func (o *outputFlag) String() string {
	if o.json {
		return "json"
	}
	return "text"
}

func (o *outputFlag) Set(format string) error {
	if format != "text" && format != "json" {
		return errors.New("choose from text, json")
	}
	o.json = format == "json"
	return nil
}

func (o *outputFlag) write(out io.Writer, result any, text func(*report.Printer)) error {
	if o.json {
		return report.JSON(out, result)
	}
	p := report.New(out)
	text(p)
	return p.Err()
}
