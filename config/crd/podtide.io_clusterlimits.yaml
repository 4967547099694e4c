---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterlimits.podtide.io
spec:
  group: podtide.io
  names:
    categories:
    - podtide
    kind: ClusterLimit
    listKind: ClusterLimitList
    plural: clusterlimits
    singular: clusterlimit
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cpu
      name: CPU
      type: string
    - jsonPath: .spec.memory
      name: Memory
      type: string
    - jsonPath: .spec.gpus
      name: GPUs
      type: integer
    - jsonPath: .spec.costPerHour
      name: Cost/h
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ClusterLimit limits the total size and cost of the cluster, across all NodeGroups. Podtide launches no machine that would
          exceed a limit, but it never removes a node to get below one. If there are several ClusterLimits, all of them apply.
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
            description: ClusterLimitSpec holds the limits. A limit that is left out
              does not apply.
            properties:
              costPerHour:
                description: CostPerHour is the limit on the total price of all NodeGroups'
                  machines, in US dollars per hour, such as "25".
                maxLength: 24
                type: string
                x-kubernetes-validations:
                - message: must be a quoted decimal with no currency sign, such as
                    "0.526"
                  rule: self.matches('^[0-9]{1,9}([.][0-9]+)?$')
              cpu:
                anyOf:
                - type: integer
                - type: string
                description: CPU is the limit on the total allocatable CPU of all
                  nodes, in cores. Nodes that belong to no NodeGroup count too.
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must not be negative
                  rule: '!string(self).startsWith(''-'')'
              gpus:
                description: GPUs is the limit on the total number of GPUs and similar
                  accelerators on all nodes.
                format: int32
                minimum: 0
                type: integer
              memory:
                anyOf:
                - type: integer
                - type: string
                description: Memory is the limit on the total allocatable memory of
                  all nodes, such as 512Gi.
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must not be negative
                  rule: '!string(self).startsWith(''-'')'
              minPodPriority:
                description: |-
                  MinPodPriority is the lowest pod priority that Podtide launches a machine for. Pods of lower priority only use existing
                  free capacity. The default is -10.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
