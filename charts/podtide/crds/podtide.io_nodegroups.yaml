---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nodegroups.podtide.io
spec:
  group: podtide.io
  names:
    categories:
    - podtide
    kind: NodeGroup
    listKind: NodeGroupList
    plural: nodegroups
    singular: nodegroup
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.minSize
      name: Min
      type: integer
    - jsonPath: .spec.maxSize
      name: Max
      type: integer
    - jsonPath: .status.machines
      name: Machines
      type: integer
    - jsonPath: .status.readyNodes
      name: Nodes
      type: integer
    - jsonPath: .status.costPerHour
      name: Cost/h
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NodeGroup is a set of machines that Podtide may launch for pending
          pods and remove when nobody needs them.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: NodeGroupSpec says which machines a group offers and what
              its nodes look like.
            properties:
              bootTimeout:
                default: 15m
                description: BootTimeout is how long a machine may take to become
                  a ready node before it is given up.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be above zero, such as 15m
                  rule: self.matches('[1-9]')
                - message: must be a duration with a unit, such as 30s, 10m or 1h30m
                  rule: self.matches('^(0|([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+)$')
              deletionPolicy:
                default: Orphan
                description: 'DeletionPolicy says what deleting the group does to
                  its machines: Orphan leaves them, Delete drains and ends them.'
                enum:
                - Orphan
                - Delete
                type: string
              labels:
                additionalProperties:
                  description: LabelValue is the value of a label or a taint.
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  type: string
                description: Labels are put on each of the group's nodes.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: each key must be a label name, such as sku or example.com/team
                  rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                - message: Podtide sets the group, capacity type, hostname, zone and
                    instance type labels itself; use zones, machines or requirements
                  rule: '![''podtide.io/node-group'', ''podtide.io/capacity-type'',
                    ''kubernetes.io/hostname'', ''topology.kubernetes.io/zone'', ''node.kubernetes.io/instance-type''].exists(k,
                    k in self)'
              machines:
                description: Machines are the machine types on offer. On a real cloud
                  they override what the cloud reports of those types.
                items:
                  description: MachineType is one kind of machine at one price.
                  properties:
                    allocatable:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      description: Allocatable is what the node leaves for pods. The
                        pod count defaults to 110.
                      maxProperties: 32
                      type: object
                      x-kubernetes-validations:
                      - message: 'must give cpu and memory, such as {cpu: 3920m, memory:
                          14Gi}'
                        rule: '''cpu'' in self && ''memory'' in self'
                    arch:
                      description: Arch is the processor architecture. It defaults
                        to the group's kubernetes.io/arch label, else amd64.
                      enum:
                      - amd64
                      - arm64
                      type: string
                    capacityType:
                      default: on-demand
                      description: CapacityType is on-demand or spot.
                      enum:
                      - on-demand
                      - spot
                      type: string
                    pricePerHour:
                      description: PricePerHour is the machine's price, such as "0.526".
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be a quoted decimal with no currency sign, such
                          as "0.526"
                        rule: self.matches('^[0-9]{1,9}([.][0-9]+)?$')
                    type:
                      description: Type is the cloud's name for the machine, such
                        as m6i.xlarge.
                      maxLength: 63
                      minLength: 1
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                  required:
                  - allocatable
                  - pricePerHour
                  - type
                  type: object
                maxItems: 2000
                type: array
                x-kubernetes-list-map-keys:
                - type
                - capacityType
                x-kubernetes-list-type: map
              maxSize:
                description: MaxSize is the most machines that the group may have.
                format: int32
                maximum: 5000
                minimum: 0
                type: integer
              minSize:
                default: 0
                description: MinSize is the number of machines that the group keeps,
                  needed or not.
                format: int32
                minimum: 0
                type: integer
              paused:
                description: Paused makes Podtide plan and report for this group,
                  and change nothing.
                type: boolean
              priority:
                description: 'Priority orders groups: higher is tried first. Among
                  equals the cheapest plan wins.'
                format: int32
                type: integer
              provider:
                description: Provider says where the machines come from.
                properties:
                  awsAutoScalingGroup:
                    description: AWSAutoScalingGroup scales an Auto Scaling group,
                      such as kops, eksctl and EKS make.
                    properties:
                      interruptionQueue:
                        description: InterruptionQueue is the name or URL of an SQS
                          queue that receives EC2's spot interruption and rebalance
                          notices.
                        maxLength: 512
                        type: string
                      maxPods:
                        description: MaxPods is the kubelet's pod limit. It defaults
                          to what the VPC CNI gives each machine type.
                        format: int32
                        minimum: 1
                        type: integer
                      name:
                        maxLength: 255
                        minLength: 1
                        type: string
                      region:
                        description: Region defaults to that of Podtide's own AWS
                          configuration, such as $AWS_REGION.
                        maxLength: 32
                        type: string
                      tags:
                        additionalProperties:
                          type: string
                        description: Tags make this NodeGroup the pattern for one
                          NodeGroup per Auto Scaling group that has them all. An empty
                          value matches any.
                        minProperties: 1
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set either name, or tags to discover groups by
                      rule: has(self.name) != has(self.tags)
                  awsFleet:
                    description: AWSFleet launches any EC2 instance type that meets
                      the group's requirements.
                    properties:
                      interruptionQueue:
                        description: InterruptionQueue is the name or URL of an SQS
                          queue that receives EC2's spot interruption and rebalance
                          notices.
                        maxLength: 512
                        type: string
                      launchTemplates:
                        description: LaunchTemplates say how a machine boots and joins
                          the cluster. A machine type that none suits is not offered.
                        items:
                          description: LaunchTemplate names the EC2 launch template
                            for one kind of machine.
                          properties:
                            arch:
                              default: amd64
                              enum:
                              - amd64
                              - arm64
                              type: string
                            gpu:
                              default: false
                              description: GPU says that the template is for machines
                                with GPUs, and only for those.
                              type: boolean
                            name:
                              minLength: 1
                              type: string
                            version:
                              default: $Default
                              description: Version is a number, $Latest or $Default.
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 4
                        minItems: 1
                        type: array
                        x-kubernetes-list-map-keys:
                        - arch
                        - gpu
                        x-kubernetes-list-type: map
                      maxPods:
                        description: MaxPods is the kubelet's pod limit. It defaults
                          to what the VPC CNI gives each machine type.
                        format: int32
                        minimum: 1
                        type: integer
                      region:
                        description: Region defaults to that of Podtide's own AWS
                          configuration, such as $AWS_REGION.
                        maxLength: 32
                        type: string
                      subnetTags:
                        additionalProperties:
                          type: string
                        description: SubnetTags select the subnets that have them
                          all. An empty value matches any.
                        minProperties: 1
                        type: object
                      tags:
                        additionalProperties:
                          type: string
                        description: Tags are put on each instance, beside Podtide's
                          own.
                        maxProperties: 40
                        type: object
                    required:
                    - launchTemplates
                    - subnetTags
                    type: object
                  azureAgentPool:
                    description: AzureAgentPool scales an AKS node pool.
                    properties:
                      cluster:
                        description: Cluster is the AKS cluster's name.
                        minLength: 1
                        type: string
                      name:
                        minLength: 1
                        type: string
                      resourceGroup:
                        description: ResourceGroup holds the scale set, or the pool's
                          AKS cluster. It defaults to Podtide's $ARM_RESOURCE_GROUP.
                        type: string
                      subscription:
                        description: Subscription defaults to Podtide's $ARM_SUBSCRIPTION_ID
                          or $AZURE_SUBSCRIPTION_ID.
                        type: string
                    required:
                    - cluster
                    - name
                    type: object
                  azureScaleSet:
                    description: AzureScaleSet scales a virtual machine scale set.
                    properties:
                      name:
                        minLength: 1
                        type: string
                      resourceGroup:
                        description: ResourceGroup holds the scale set, or the pool's
                          AKS cluster. It defaults to Podtide's $ARM_RESOURCE_GROUP.
                        type: string
                      subscription:
                        description: Subscription defaults to Podtide's $ARM_SUBSCRIPTION_ID
                          or $AZURE_SUBSCRIPTION_ID.
                        type: string
                      tags:
                        additionalProperties:
                          type: string
                        description: Tags make this NodeGroup the pattern for one
                          NodeGroup per scale set that has them all. An empty value
                          matches any.
                        minProperties: 1
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set either name, or tags to discover scale sets by
                      rule: has(self.name) != has(self.tags)
                  simulated:
                    description: Simulated registers Node objects that have no machine
                      behind them and run no containers.
                    properties:
                      bootTime:
                        default: 2s
                        description: BootTime is how long a machine takes to register
                          its node.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration with a unit, such as 30s, 10m
                            or 1h30m
                          rule: self.matches('^(0|([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+)$')
                      lateLabels:
                        additionalProperties:
                          description: LabelValue is the value of a label or a taint.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        description: LateLabels are labels that a node gains after
                          boot.
                        type: object
                      lostReplyPercent:
                        description: LostReplyPercent is the share of launches and
                          terminations that take effect and then time out.
                        format: int32
                        maximum: 100
                        minimum: 0
                        type: integer
                      neverRegisters:
                        description: NeverRegisters lists machine types and zones
                          whose machines never become nodes.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: set
                      noCapacity:
                        description: NoCapacity lists machine types and zones in which
                          every launch is refused.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: set
                      reserved:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: Reserved is taken off each machine's allocatable,
                          as by a kubelet that keeps more than the group expects.
                        type: object
                      startupTime:
                        description: StartupTime is how long after that the node advertises
                          its GPUs, gains lateLabels and loses its start-up taints.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration with a unit, such as 30s, 10m
                            or 1h30m
                          rule: self.matches('^(0|([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+)$')
                      throttledPercent:
                        description: ThrottledPercent is the share of calls to the
                          cloud that fail and do nothing.
                        format: int32
                        maximum: 100
                        minimum: 0
                        type: integer
                    type: object
                type: object
                x-kubernetes-validations:
                - message: 'set exactly one provider, such as simulated: {}'
                  rule: '[has(self.simulated), has(self.awsAutoScalingGroup), has(self.awsFleet),
                    has(self.azureScaleSet), has(self.azureAgentPool)].exists_one(set,
                    set)'
              rebalance:
                description: Rebalance moves pods between nodes that all stay. It
                  is off by default.
                properties:
                  overloadedAbovePercent:
                    description: OverloadedAbovePercent moves pods off a node whose
                      requests pass this share of any resource.
                    format: int32
                    maximum: 99
                    minimum: 1
                    type: integer
                  topologySpread:
                    description: TopologySpread moves pods back within their DoNotSchedule
                      spread constraints.
                    type: boolean
                type: object
              requirements:
                description: Requirements narrow the offerings to those whose node
                  would match them all.
                items:
                  description: Requirement is a node selector requirement.
                  properties:
                    key:
                      description: LabelName is the key of a label or a taint.
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                      type: string
                    operator:
                      description: |-
                        A node selector operator is the set of operators that can be used in
                        a node selector requirement.
                      enum:
                      - In
                      - NotIn
                      - Exists
                      - DoesNotExist
                      - Gt
                      - Lt
                      type: string
                    values:
                      items:
                        description: LabelValue is the value of a label or a taint.
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                        type: string
                      maxItems: 2000
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - key
                  - operator
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .values
                    message: In and NotIn need at least one value
                    rule: '!(self.operator in [''In'', ''NotIn'']) || (has(self.values)
                      && size(self.values) > 0)'
                  - fieldPath: .values
                    message: Exists and DoesNotExist take no values
                    rule: '!(self.operator in [''Exists'', ''DoesNotExist'']) || !has(self.values)
                      || size(self.values) == 0'
                  - fieldPath: .values
                    message: Gt and Lt take one whole number, such as ["4"]
                    rule: '!(self.operator in [''Gt'', ''Lt'']) || (has(self.values)
                      && size(self.values) == 1 && self.values[0].matches(''^[0-9]{1,18}$''))'
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              scaleDown:
                default: {}
                description: ScaleDown says when nodes are removed.
                properties:
                  budgets:
                    description: Budgets limit how many nodes have their pods moved
                      at once. The lowest that applies wins; if none applies, 10%.
                    items:
                      description: Budget limits how many of a group's nodes have
                        their pods moved at once.
                      properties:
                        during:
                          description: During names a Schedule. The budget then applies
                            only while that is awake, or does not exist.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        nodes:
                          anyOf:
                          - type: integer
                          - type: string
                          description: Nodes is a count, or a percentage of the group
                            that is rounded up.
                          maxLength: 4
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: must be an unquoted count or a percentage, such
                              as 2 or 10%
                            rule: 'type(self) == int ? self >= 0 && self <= 5000 :
                              self.matches(''^(100|[0-9]{1,2})%$'')'
                      required:
                      - nodes
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  cooldown:
                    description: Cooldown is the pause between one round of moves
                      and the next. It defaults to a tenth of underusedAfter.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration with a unit, such as 30s, 10m or
                        1h30m
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+)$')
                  drainTimeout:
                    default: 10m
                    description: DrainTimeout is how long a node may refuse to empty
                      before its cordon is lifted.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration with a unit, such as 30s, 10m or
                        1h30m
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+)$')
                  emptyAfter:
                    default: 30s
                    description: EmptyAfter is how long a node must hold only DaemonSet,
                      mirror and finished pods before it is removed.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration with a unit, such as 30s, 10m or
                        1h30m
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+)$')
                  maxAge:
                    description: MaxAge, if set, replaces nodes that are older.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration with a unit, such as 30s, 10m or
                        1h30m
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+)$')
                  maxAgeGracePeriod:
                    description: |-
                      MaxAgeGracePeriod, if set, is how long past maxAge a node may be kept for pods that would lose work or data by moving.
                      Then they are evicted. PodDisruptionBudgets and do-not-disrupt annotations still hold.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration with a unit, such as 30s, 10m or
                        1h30m
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+)$')
                  minNodeAge:
                    description: MinNodeAge is how old a node must be before its pods
                      are moved. It defaults to underusedAfter.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration with a unit, such as 30s, 10m or
                        1h30m
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+)$')
                  minSavingPercent:
                    default: 10
                    description: MinSavingPercent is how much cheaper new machines
                      must be than the nodes that they replace. 100 replaces none.
                    format: int32
                    maximum: 100
                    minimum: 1
                    type: integer
                  move:
                    description: Move lets Podtide move pods that it otherwise leaves
                      where they are.
                    properties:
                      gpuPods:
                        description: GPUPods moves pods that use a GPU, whose work
                          in memory is lost.
                        type: boolean
                      localStorage:
                        description: LocalStorage moves pods whose emptyDir, hostPath
                          or ephemeral volumes are lost.
                        type: boolean
                      singleReplicasWithVolumes:
                        description: SingleReplicasWithVolumes moves a workload's
                          only pod though it has a ReadWriteOnce claim, and is down
                          meanwhile.
                        type: boolean
                      startFirst:
                        description: StartFirst moves a single-replica Deployment
                          by a rollout, so that its new pod is ready before the old
                          one ends.
                        type: boolean
                    type: object
                  underusedAfter:
                    default: 10m
                    description: UnderusedAfter is how long a node's pods must fit
                      elsewhere, or on cheaper machines, before they are moved.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration with a unit, such as 30s, 10m or
                        1h30m
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+)$')
                  unreadyAfter:
                    default: 10m
                    description: UnreadyAfter is how long a node may stay NotReady
                      before it is replaced.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration with a unit, such as 30s, 10m or
                        1h30m
                      rule: self.matches('^(0|([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+)$')
                type: object
                x-kubernetes-validations:
                - fieldPath: .maxAgeGracePeriod
                  message: counts from maxAge, so set that too
                  rule: '!has(self.maxAgeGracePeriod) || has(self.maxAge)'
              spare:
                description: Spare is room that the group keeps free, so that pods
                  start without waiting for a machine.
                properties:
                  pods:
                    description: Pods is how many such pods there is always room for.
                    format: int32
                    maximum: 1000
                    minimum: 0
                    type: integer
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: Requests is the size of each.
                    maxProperties: 16
                    minProperties: 1
                    type: object
                    x-kubernetes-validations:
                    - message: must hold no negative amount
                      rule: self.all(name, !string(self[name]).startsWith('-'))
                required:
                - pods
                - requests
                type: object
              startupTaints:
                description: StartupTaints are expected on a new node and lifted by
                  something else. Pods need not tolerate them.
                items:
                  description: Taint is a node taint, checked when the group is applied
                    rather than when a machine is already running.
                  properties:
                    effect:
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                    key:
                      description: LabelName is the key of a label or a taint.
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                      type: string
                    value:
                      description: LabelValue is the value of a label or a taint.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - key
                - effect
                x-kubernetes-list-type: map
              taints:
                description: Taints are put on each of the group's nodes.
                items:
                  description: Taint is a node taint, checked when the group is applied
                    rather than when a machine is already running.
                  properties:
                    effect:
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                    key:
                      description: LabelName is the key of a label or a taint.
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                      type: string
                    value:
                      description: LabelValue is the value of a label or a taint.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - key
                - effect
                x-kubernetes-list-type: map
              zones:
                description: Zones are where the group's machines may run. Without
                  any, a real cloud chooses and simulated nodes have no zone.
                items:
                  description: LabelValue is the value of a label or a taint.
                  maxLength: 63
                  minLength: 1
                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: set
            required:
            - maxSize
            - provider
            type: object
            x-kubernetes-validations:
            - fieldPath: .minSize
              message: must not exceed maxSize
              rule: self.minSize <= self.maxSize
            - fieldPath: .machines
              message: a simulated group has no cloud to ask, so list at least one
                machine
              rule: '!has(self.provider.simulated) || (has(self.machines) && size(self.machines)
                > 0)'
          status:
            description: NodeGroupStatus is what Podtide last saw of a group.
            properties:
              attempts:
                description: Attempts is how the group's moves have fared since the
                  workloads last changed.
                properties:
                  fruitless:
                    description: Fruitless counts the moves begun since at no lower
                      cost.
                    format: int32
                    type: integer
                  lowestCost:
                    description: LowestCost is the lowest cost per hour at which a
                      move began for those workloads.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a quoted decimal with no currency sign, such
                        as "0.526"
                      rule: self.matches('^[0-9]{1,9}([.][0-9]+)?$')
                  workloads:
                    description: Workloads is a fingerprint of the cluster's workloads
                      and their replica counts.
                    type: string
                required:
                - fruitless
                - lowestCost
                - workloads
                type: object
              backoffs:
                description: Backoffs holds the workloads whose pods did not run on
                  the machines that were launched for them.
                items:
                  description: LaunchBackoff counts a group's machines that were launched
                    for a workload and did not run its pods.
                  properties:
                    countedUpTo:
                      description: CountedUpTo is the number of the group's newest
                        NodeRequest at the last failure.
                      format: int64
                      type: integer
                    failures:
                      description: Failures counts the launches. Machines that were
                        requested before the last failure was seen count as one.
                      format: int32
                      type: integer
                    lastFailure:
                      description: LastFailure is when the last one was seen.
                      format: date-time
                      type: string
                    message:
                      description: Message says what happened to that machine.
                      type: string
                    observedGeneration:
                      description: ObservedGeneration is the group's generation at
                        the last failure. Editing the group's spec ends the back-off.
                      format: int64
                      type: integer
                    retryAfter:
                      description: RetryAfter, if set, is when the group may next
                        launch a machine for the workload.
                      format: date-time
                      type: string
                    workload:
                      description: Workload is the pods' controller, such as "ReplicaSet
                        shop/web-5d8f7c", or the pod itself if it has none.
                      type: string
                  required:
                  - countedUpTo
                  - failures
                  - lastFailure
                  - message
                  - workload
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - workload
                x-kubernetes-list-type: map
              cloud:
                description: Cloud is what a real cloud last said of the group.
                properties:
                  minSize:
                    description: MinSize is the size below which the cloud refuses
                      to shrink the group.
                    format: int32
                    type: integer
                  name:
                    description: Name is the cloud's name for the group.
                    type: string
                  offered:
                    description: Offered holds the machine types on offer, or of very
                      many the cheapest of each shape.
                    items:
                      description: OfferedMachine is a machine type that a cloud offers,
                        bought one way.
                      properties:
                        allocatable:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: ResourceList is a set of (resource name, quantity)
                            pairs.
                          type: object
                        arch:
                          type: string
                        capacityType:
                          description: CapacityType says how a machine is bought.
                          enum:
                          - on-demand
                          - spot
                          type: string
                        estimatedIn:
                          description: EstimatedIn lists the zones whose price is
                            Podtide's estimate. No node is replaced to save money
                            at such a price.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        labels:
                          additionalProperties:
                            type: string
                          type: object
                        prices:
                          additionalProperties:
                            type: string
                          description: Prices holds the price per hour in each zone.
                            A machine outside any zone has the key "".
                          type: object
                        region:
                          type: string
                        taints:
                          items:
                            description: |-
                              The node this Taint is attached to has the "effect" on
                              any pod that does not tolerate the Taint.
                            properties:
                              effect:
                                description: |-
                                  Required. The effect of the taint on pods
                                  that do not tolerate the taint.
                                  Valid effects are NoSchedule, PreferNoSchedule and NoExecute.
                                type: string
                              key:
                                description: Required. The taint key to be applied
                                  to a node.
                                type: string
                              timeAdded:
                                description: TimeAdded represents the time at which
                                  the taint was added.
                                format: date-time
                                type: string
                              value:
                                description: The taint value corresponding to the
                                  taint key.
                                type: string
                            required:
                            - effect
                            - key
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        type:
                          type: string
                      required:
                      - capacityType
                      - prices
                      - type
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  omitted:
                    description: Omitted counts the machine types that offered leaves
                      out.
                    format: int32
                    type: integer
                  picksZoneFrom:
                    description: PicksZoneFrom, if set, holds the zones among which
                      the cloud chooses for a new machine, whichever is asked for.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  upgrading:
                    description: Upgrading, if set, says what is replacing the group's
                      machines. No node is removed meanwhile.
                    type: string
                type: object
              conditions:
                description: |-
                  Conditions holds Ready: whether the group can launch machines. Contested is there while another
                  autoscaler is active on the group, Misconfigured while a setting in the cloud works against Podtide,
                  MachinesUnlisted while there are unlistedMachines, and BackingOff while launches for a workload are held back.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              costPerHour:
                description: CostPerHour is the price of the group's machines.
                maxLength: 24
                type: string
                x-kubernetes-validations:
                - message: must be a quoted decimal with no currency sign, such as
                    "0.526"
                  rule: self.matches('^[0-9]{1,9}([.][0-9]+)?$')
              lastMove:
                description: LastMove is when Podtide last began to move pods off
                  one of the group's nodes. The cooldown runs from it.
                format: date-time
                type: string
              launches:
                description: Launches counts the NodeRequests that the group has launched
                  machines with. The next is named after the next number.
                format: int64
                type: integer
              learned:
                description: Learned is what running nodes showed of each machine
                  type. It outlives them, so that a group at zero is planned right.
                items:
                  description: LearnedMachine is what a machine type's nodes really
                    look like.
                  properties:
                    allocatable:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      description: Allocatable includes the CSI drivers' attach limits.
                      type: object
                    declared:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      description: Declared is the allocatable that was expected at
                        the time. The lesson is forgotten when that changes.
                      type: object
                    labels:
                      additionalProperties:
                        type: string
                      description: |-
                        Labels are those that the nodes gained after boot and that a DaemonSet selects on, and an
                        architecture, operating system or region that is not as was declared.
                      type: object
                    nodeLabels:
                      additionalProperties:
                        type: string
                      description: NodeLabels are the labels that the nodes show in
                        every zone, beyond those that the group and the cloud declare.
                      type: object
                    nodePods:
                      description: NodePods is what the pods that run once per node
                        take from it, leaving out those of apps/v1 DaemonSets.
                      properties:
                        hostPorts:
                          items:
                            description: HostPort is a port of the node that a pod
                              holds.
                            properties:
                              ip:
                                type: string
                              port:
                                format: int32
                                type: integer
                              protocol:
                                description: Protocol defines network protocols supported
                                  for things like container ports.
                                type: string
                            required:
                            - port
                            - protocol
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        requests:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          description: Requests includes their number, as pods.
                          type: object
                      type: object
                    type:
                      type: string
                    zones:
                      description: Zones holds each zone in which the type has been
                        seen, with the further labels that its nodes show there.
                      items:
                        description: LearnedZone is what a machine type's nodes look
                          like in one zone.
                        properties:
                          labels:
                            additionalProperties:
                              type: string
                            type: object
                          name:
                            description: Name is empty for nodes outside any zone.
                            type: string
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              machines:
                description: Machines counts the group's machines, including those
                  on their way and those being removed.
                format: int32
                type: integer
              protectedMachines:
                description: ProtectedMachines are those that Podtide has protected
                  from the cloud's scale-in while it lowers the group's count.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              readyNodes:
                description: ReadyNodes counts the machines that are ready for pods.
                format: int32
                type: integer
              unlistedMachines:
                description: UnlistedMachines have a Ready node, but the cloud does
                  not list them in the group. They are never drained.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              zoneMisses:
                description: ZoneMisses holds the zones in which pods need a machine,
                  and which the cloud has since passed over.
                items:
                  description: ZoneMiss is how launches for one zone have fared since
                    a new machine last started there.
                  properties:
                    count:
                      description: Count is how many launches in a row went to other
                        zones. Machines asked for together count once.
                      format: int32
                      type: integer
                    requestedAt:
                      description: RequestedAt is when the last of them was asked
                        for.
                      format: date-time
                      type: string
                    setAsideUntil:
                      description: SetAsideUntil is when the group may again be tried
                        for pods that are tied to the zone.
                      format: date-time
                      type: string
                    zone:
                      type: string
                  required:
                  - count
                  - requestedAt
                  - zone
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - zone
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name becomes a node label, so it may have at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
