package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/podtide/podtide/internal/mutation/policy"
	"github.com/podtide/podtide/internal/mutation/policy/tester"
	"github.com/podtide/podtide/internal/serve"
)

func serveCommand() *cobra.Command {
	var (
		cluster  clusterFlags
		options  serve.Options
		logLevel slog.Level
		clock    time.Time
		settings string
	)
	cmd := &cobra.Command{
		Use:     "serve",
		Short:   "Run the webhook and the controllers",
		Example: "  podtide serve --components nodes,hours",
		Args:    cobra.NoArgs,
		// This takes the place of the root's: only the first logger counts.
		PersistentPreRun: func(cmd *cobra.Command, _ []string) { logAsJSON(cmd.Context(), cmd.ErrOrStderr(), logLevel) },
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Namespace = cluster.namespaceInPod()
			if !clock.IsZero() {
				options.HoursClockOffset = time.Until(clock)
			}
			if settings != "" {
				var err error
				if options.PolicySettings, err = policy.ReadSettings(settings); err != nil {
					return fmt.Errorf("--policy-settings: %w", err)
				}
			}
			if err := options.Check(); err != nil {
				return err
			}
			config, err := cluster.restConfig()
			if err != nil {
				return err
			}
			err = serve.Run(cmd.Context(), config, options)
			if _, brokenPolicy := errors.AsType[*tester.Refusal](err); err == nil || brokenPolicy {
				return err
			}
			return clusterFailed(fmt.Errorf("serve: %w", err))
		},
	}
	cluster.addTo(cmd, namespaceInPodUsage)
	flags := cmd.Flags()
	flags.StringSliceVar(&options.Components, "components", serve.ComponentNames(), "the parts to run")
	flags.StringVar(&options.Policies, "policies", "", policiesUsage)
	flags.StringVar(&settings, "policy-settings", "", "a data.yaml `file` whose settings lie over the built-ins' and under those of --policies")
	flags.StringVar(&options.PoliciesSecret, "policies-secret", "podtide-git", "Secret, in Podtide's namespace, with the credentials for a git URL")
	flags.DurationVar(&options.PoliciesInterval, "policies-interval", 30*time.Second, "how often to look for a new revision of the policies")
	flags.DurationVar(&options.MissedPodsInterval, "missed-pods-interval", 5*time.Minute, "how often to look for pods that were admitted unshaped; 0 never does")
	flags.BoolVar(&options.ReplaceMissedPods, "replace-missed-pods", false, "evict the pods that are stuck because they were admitted unshaped")
	flags.StringVar(&options.WebhookAddress, "webhook-address", ":9443", "where the webhook listens")
	flags.StringVar(&options.MetricsAddress, "metrics-address", ":8080", "where /metrics, /healthz and /readyz are served")
	flags.DurationVar(&options.ShutdownDelay, "shutdown-delay", 0, "how long to go on admitting after SIGTERM, while the Service forgets this replica")
	flags.BoolVar(&options.LeaderElect, "leader-elect", true, "let one replica at a time run each part's controllers")
	flags.DurationVar(&options.LeaseDuration, "lease-duration", serve.DefaultLeaseDuration, "how long a standby waits for a leader that has crashed")
	flags.StringVar(&options.ClusterName, "cluster-name", os.Getenv("PODTIDE_CLUSTER_NAME"), "this cluster's `name` in the tags of awsFleet machines (default $PODTIDE_CLUSTER_NAME)")
	flags.BoolVar(&options.DryRun, "dry-run", false, "plan and report for every NodeGroup, and change no machine or node")
	flags.BoolVar(&options.AutoscalerStatus, "autoscaler-status", false, "keep the ConfigMap kube-system/cluster-autoscaler-status written")
	flags.TextVar(&logLevel, "log-level", slog.LevelInfo, "`level` of the logs: debug, info, warn or error")
	flags.StringSliceVar(&options.Scalable, "scalable", nil, scalableUsage)
	flags.TimeVar(&clock, "hours-clock", time.Time{}, []string{time.RFC3339}, "start the working-hours clock at this RFC 3339 time, for demos and tests")
	flags.StringVar(&options.HoursClockFile, "hours-clock-file", "", "hold the working-hours clock at the RFC 3339 time in this `file`, for tests that move it")
	cmd.MarkFlagsMutuallyExclusive("hours-clock", "hours-clock-file")
	return cmd
}
