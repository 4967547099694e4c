package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/podtide/podtide/internal/mutation/kinds"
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
		Long:    "Run Podtide's admission webhook and its controllers. The Helm chart runs this command in Podtide's pods.",
		Example: "  podtide serve --components nodes,hours",
		Args:    cobra.NoArgs,
		// This replaces the root's hook, because controller-runtime keeps the first logger that it is given.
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
	flags.StringSliceVar(&options.Components, "components", serve.DefaultComponents, "the `names` of the components to run: hours, nodes, webhook, responder, or placement, which is the packing scheduler's extender")
	flags.StringVar(&options.Policies, "policies", "", policiesUsage)
	flags.StringVar(&settings, "policy-settings", "", "a data.yaml `file` of settings; they override the built-in settings, and those in --policies override them")
	flags.StringVar(&options.SigningKeys, "signing-keys", "", signingKeysUsage)
	flags.StringVar(&options.PoliciesSecret, "policies-secret", "podtide-git", "the `name` of the Secret, in Podtide's namespace, that holds the credentials for a git URL")
	flags.DurationVar(&options.PoliciesInterval, "policies-interval", 30*time.Second, "how often to poll for a new revision of the policies")
	flags.StringSliceVar(&options.AllowedKinds, "allowed-kinds", kinds.DefaultAllowed, "the `kinds` that policies may see besides pods and Ingresses; GROUP/* allows a group of custom resources")
	flags.DurationVar(&options.MissedPodsInterval, "missed-pods-interval", 5*time.Minute, "how often to look for pods that the webhook missed; 0 turns this off")
	flags.BoolVar(&options.ReplaceMissedPods, "replace-missed-pods", false, "evict pods that are stuck because the webhook missed them")
	flags.StringVar(&options.WebhookAddress, "webhook-address", ":9443", "the `address` that the webhook listens on")
	flags.StringVar(&options.MetricsAddress, "metrics-address", ":8080", "the `address` that serves /metrics, /healthz and /readyz")
	flags.StringVar(&options.PlacementAddress, "placement-address", "127.0.0.1:8888", "the `address` that the scheduler extender listens on")
	flags.DurationVar(&options.ShutdownDelay, "shutdown-delay", 0, "how long the webhook or the responder keeps answering after SIGTERM, while this pod is removed from the Service's endpoints")
	flags.BoolVar(&options.LeaderElect, "leader-elect", true, "use leader election, so that only one replica runs each component's controllers")
	flags.DurationVar(&options.LeaseDuration, "lease-duration", serve.DefaultLeaseDuration, "how long a standby replica waits before it takes over from a crashed leader")
	flags.StringVar(&options.ClusterName, "cluster-name", os.Getenv("PODTIDE_CLUSTER_NAME"), "the cluster's `name`, used to tag awsFleet machines (default $PODTIDE_CLUSTER_NAME)")
	flags.BoolVar(&options.DryRun, "dry-run", false, "report what would be done for each NodeGroup, but change no machine or node")
	flags.BoolVar(&options.NoWarmUp, "no-warm-up", false, "launch and hold no nodes for workloads that are about to wake; set it if nothing runs the hours component")
	flags.BoolVar(&options.PodDeletionCost, "pod-deletion-cost", false, "annotate pods so that Deployments that scale in empty the same nodes")
	flags.BoolVar(&options.ProvisioningRequests, "provisioning-requests", false, "serve ProvisioningRequests, by which Kueue asks for a job's nodes before it starts the job")
	flags.BoolVar(&options.AutoscalerStatus, "autoscaler-status", false, "write the ConfigMap kube-system/cluster-autoscaler-status, as Cluster Autoscaler does")
	flags.TextVar(&logLevel, "log-level", slog.LevelInfo, "the lowest `level` to log: debug, info, warn or error")
	flags.StringSliceVar(&options.Scalable, "scalable", nil, scalableUsage)
	flags.StringSliceVar(&options.Suspendable, "suspendable", nil, suspendableUsage)
	flags.BoolVar(&options.BarePods, "bare-pods", false, barePodsUsage)
	flags.StringVar(&options.Prometheus, "prometheus", "", "read the use of GPUs from the Prometheus at this `URL`, for Schedules with spec.idle")
	flags.DurationVar(&options.ResponderWakeFor, "responder-wake-for", 0, "have hours send sleeping workloads' HTTP traffic to the responder, whose button wakes a namespace for this long")
	flags.StringVar(&options.ResponderHost, "responder-host", "", "the IP `address` that the responder listens on (default all)")
	flags.TimeVar(&clock, "hours-clock", time.Time{}, []string{time.RFC3339}, "start the working-hours clock at this RFC 3339 time, for demos and tests")
	flags.StringVar(&options.HoursClockFile, "hours-clock-file", "", "hold the working-hours clock at the RFC 3339 time in this `file`, for tests that move it")
	cmd.MarkFlagsMutuallyExclusive("hours-clock", "hours-clock-file")
	cobra.CheckErr(errors.Join(flags.MarkHidden("hours-clock"), flags.MarkHidden("hours-clock-file")))
	return cmd
}
