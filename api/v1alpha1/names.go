package v1alpha1

// DefaultNamespace is where Podtide is installed unless it is told otherwise.
const DefaultNamespace = "podtide-system"

// Names that every install has, whatever its release is called.
const (
	WebhookConfiguration = "podtide"
	Scheduler            = "podtide-scheduler"
)

// The labels of an install's own objects, and their values on the controllers' pods.
const (
	LabelApp             = "app.kubernetes.io/name"
	LabelComponent       = "app.kubernetes.io/component"
	App                  = "podtide"
	ComponentControllers = "controllers"
)

// FieldManager names Podtide in managedFields.
const FieldManager = "podtide"

// Shaping pods.
const (
	// LabelInject opts a namespace in (enabled, audit) or a pod out (disabled).
	LabelInject = "podtide.io/inject"
	// LabelPolicyPrefix, followed by a policy's name, refines that policy for a namespace.
	LabelPolicyPrefix = "policy.podtide.io/"
	// AnnotationSkip lists the policies that a pod opts out of.
	AnnotationSkip = "podtide.io/skip"
	// AnnotationApplied records the policies that changed an object. It never decides anything.
	AnnotationApplied = "podtide.io/applied"
	// AnnotationRevision records the revision of the policies that last changed an object in a cluster.
	AnnotationRevision = "podtide.io/revision"
	// AnnotationChanges records, as JSON, the fields that each policy set.
	AnnotationChanges = "podtide.io/changes"
	// LabelALBGroup names the shared load balancer that a namespace's Ingresses join.
	LabelALBGroup = "podtide.io/alb-group"
	// AnnotationALBCertificate records the certificate that Podtide gave an Ingress, to tell it from an author's.
	AnnotationALBCertificate = "podtide.io/alb-certificate"
	// AnnotationWaitFor lists the targets that a pod waits for before it starts.
	AnnotationWaitFor = "podtide.io/wait-for"
	// AnnotationWaitTimeout bounds that wait.
	AnnotationWaitTimeout = "podtide.io/wait-timeout"
	// LabelGlobalEnv marks a ConfigMap in Podtide's namespace as global environment variables.
	LabelGlobalEnv = "podtide.io/global-env"
	// LabelMirror, set to "true", marks Podtide's copy of a global ConfigMap.
	LabelMirror = "podtide.io/mirror"
	// AnnotationMirrorOf names, as namespace/name, the global ConfigMap that a mirror copies.
	AnnotationMirrorOf = "podtide.io/mirror-of"
)

// Values of LabelInject and of the LabelPolicyPrefix labels.
const (
	ModeEnabled  = "enabled"
	ModeAudit    = "audit"
	ModeDisabled = "disabled"
)

// Working hours.
const (
	// LabelSchedule names the Schedule of a namespace or a workload. The workload's wins.
	LabelSchedule = "podtide.io/schedule"
	// ScheduleAlways is the value of LabelSchedule that never sleeps.
	ScheduleAlways = "always"
	// AnnotationAwakeUntil keeps a namespace or a workload awake until an RFC 3339 time.
	AnnotationAwakeUntil = "podtide.io/awake-until"
	// AnnotationAsleepUntil keeps a namespace or a workload asleep until an RFC 3339 time.
	AnnotationAsleepUntil = "podtide.io/asleep-until"
	// AnnotationReplicasBeforeSleep holds the count to wake to. It is set in the write that lowers the count.
	AnnotationReplicasBeforeSleep = "podtide.io/replicas-before-sleep"
	// AnnotationReplicasBeforePause holds the count of a paused ScaledObject's target, in case the ScaledObject is deleted.
	AnnotationReplicasBeforePause = "podtide.io/replicas-before-pause"
	// AnnotationSleptAt records when a workload was put to sleep.
	AnnotationSleptAt = "podtide.io/slept-at"
	// LabelSleepRecord copies a sleeping Deployment's saved count to where a rollback leaves it alone.
	LabelSleepRecord = "podtide.io/sleep-record"
	// AnnotationSleptTo records the count that a workload was lowered to, if that is above zero.
	AnnotationSleptTo = "podtide.io/slept-to"
	// AnnotationSleptOnRequest records that only podtide.io/asleep-until stopped a workload, so it needs no request to wake.
	AnnotationSleptOnRequest = "podtide.io/slept-on-request"
	// AnnotationLastRun records the size and placement of a sleeping workload's pods as they last ran.
	AnnotationLastRun = "podtide.io/last-run"
	// AnnotationByHandUntil records how long a person who scaled up a sleeping workload keeps it.
	AnnotationByHandUntil = "podtide.io/by-hand-until"
	// AnnotationUndone records how often, and since when, a tool has undone a workload's sleep.
	AnnotationUndone = "podtide.io/undone"
	// AnnotationCaughtUpTo records the time up to which a workload's cron times have been acted on.
	AnnotationCaughtUpTo = "podtide.io/caught-up-to"
	// AnnotationAsleepReplicas is the count, or percentage, that a namespace's workloads or one workload keep while asleep.
	AnnotationAsleepReplicas = "podtide.io/asleep-replicas"
	// AnnotationWakeOrder numbers a namespace's workloads. The lowest wakes first and sleeps last.
	AnnotationWakeOrder = "podtide.io/wake-order"
	// AnnotationRestartCron gives the times of a workload's rolling restarts.
	AnnotationRestartCron = "podtide.io/restart-cron"
)

// Nodes.
const (
	// LabelNodeGroup names the group of a node or a NodeRequest.
	LabelNodeGroup = "podtide.io/node-group"
	// LabelSimulatedGroup names the group on the ConfigMap that stands for a simulated machine.
	LabelSimulatedGroup = "podtide.io/simulated-group"
	// LabelCapacityType says whether a node is on-demand or spot.
	LabelCapacityType = "podtide.io/capacity-type"
	// AnnotationDoNotDisrupt keeps a pod from being evicted and a node from being removed, unless it is "false". On a pod, a duration such as "4h" does so for that long from its start.
	AnnotationDoNotDisrupt = "podtide.io/do-not-disrupt"
	// AnnotationUnneededSince records when Podtide first found that a node could go.
	AnnotationUnneededSince = "podtide.io/unneeded-since"
	// AnnotationDrainingSince records when Podtide began to empty a node.
	AnnotationDrainingSince = "podtide.io/draining-since"
	// AnnotationMarkedFor holds the code of the reason for which a node is unneeded or draining.
	AnnotationMarkedFor = "podtide.io/marked-for"
	// AnnotationMovingPods lists the UIDs of the pods being moved off a node that is to stay.
	AnnotationMovingPods = "podtide.io/moving-pods"
	// AnnotationKeptUntil keeps Podtide from trying a node again soon after a drain ran out of time.
	AnnotationKeptUntil = "podtide.io/kept-until"
	// AnnotationMovedFrom is set on a Deployment's pod template to start its new pod before the old one ends.
	AnnotationMovedFrom = "podtide.io/moved-from"
	// AnnotationProviderID names a NodeRequest's machine. Unlike the status, it outlives a restore from backup.
	AnnotationProviderID = "podtide.io/provider-id"
	// AnnotationLaunchedIn names the zone of a NodeRequest's machine, if the cloud chose another than was asked for.
	AnnotationLaunchedIn = "podtide.io/launched-in"
	// AnnotationWrittenAt tells Podtide's writes to Cluster Autoscaler's status from that program's own.
	AnnotationWrittenAt = "podtide.io/written-at"
	// TagCluster names the cluster on an EC2 instance. With the next tag and podtide.io/node-group, it makes the instance Podtide's.
	TagCluster = "podtide.io/cluster"
	// TagNodeRequest names, on a machine, the NodeRequest that it was launched for.
	TagNodeRequest = "podtide.io/node-request"
	// TaintUnneeded, with the effect PreferNoSchedule, steers new pods away from a node that could go.
	TaintUnneeded = "podtide.io/unneeded"
	// AnnotationCordoned says that a node's cordon is Podtide's, so that a person's cordon is never lifted.
	AnnotationCordoned = "podtide.io/cordoned"
	// TaintUnregistered keeps pods off a new node until it has its group's labels and taints.
	TaintUnregistered = "podtide.io/unregistered"
	// Finalizer holds a NodeRequest, or a NodeGroup whose deletionPolicy is Delete, until its machines have ended.
	Finalizer = "podtide.io/machine"
)
