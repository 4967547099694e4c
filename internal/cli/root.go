// Package cli is Podtide's command line. A command parses its flags, calls a core and prints:
// results go to stdout, warnings to stderr.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/podtide/podtide/internal/cli/report"
	"github.com/podtide/podtide/internal/version"
)

// Main runs the command named by the process's arguments and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// Restoring the default handling lets a second signal end a shutdown that hangs.
	context.AfterFunc(ctx, stop)

	root := Command()
	actAsPlugin(root, os.Args)
	err := root.ExecuteContext(ctx)
	if err != nil {
		report.New(os.Stderr).Lines("", "podtide: "+err.Error())
	}
	return exitStatus(err)
}

// actAsPlugin looks at the name that the program was run by. kubectl runs a plugin by one, and asks for its completions by another.
func actAsPlugin(root *cobra.Command, args []string) {
	switch strings.TrimSuffix(filepath.Base(args[0]), ".exe") {
	case "kubectl-podtide":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl podtide"}
	case "kubectl_complete-podtide":
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, args[1:]...))
	}
}

// Command returns `podtide` and every command under it.
func Command() *cobra.Command {
	root := &cobra.Command{
		Use:   "podtide",
		Short: "Shape pods, supply the nodes they need, and take both away after hours",
		Long: `Podtide shapes pods as they are created, launches the nodes they need,
removes nodes that nobody needs, and puts workloads to sleep outside working hours.

Exit status: 0 done, 1 a denial or a failed check, 2 bad usage or input, 3 the cluster or cloud failed.`,
		Example: `  podtide demo
  podtide plan -f manifests/
  podtide doctor`,
		Version:          version.String(),
		SilenceUsage:     true,
		SilenceErrors:    true,
		PersistentPreRun: discardLogs,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	root.AddCommand(
		applyCRDsCommand(),
		sandboxCommand(),
		demoCommand(),
		doctorCommand(),
		explainCommand(),
		withStrict(importCommand()),
		withStrict(mutateCommand()),
		policyCommand(),
		withStrict(planCommand()),
		serveCommand(),
		sleepCommand(),
		statusCommand(),
		uninstallCommand(),
		wakeCommand(),
	)
	return root
}
