---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: disruptions.podtide.io
spec:
  group: podtide.io
  names:
    categories:
    - podtide
    kind: Disruption
    listKind: DisruptionList
    plural: disruptions
    singular: disruption
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.reason
      name: Reason
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .spec.nodes
      name: Nodes
      type: string
    - jsonPath: .spec.replacements
      name: Replacements
      type: string
    - jsonPath: .spec.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Disruption is one removal of nodes, or one move of pods, that Podtide has decided on. Podtide creates it, checks it again in
          every plan, and deletes it once it is finished or no longer possible. Deleting it yourself stops nothing; to keep a node, give
          the node the annotation podtide.io/do-not-disrupt.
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
            description: DisruptionSpec says which nodes are drained, why, and what
              takes their place.
            properties:
              message:
                description: Message explains the decision as it was made.
                type: string
              nodes:
                description: Nodes lists the nodes that have yet to be drained, in
                  that order.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              reason:
                description: Reason is the code that `podtide plan` gives, such as
                  underused or replaced.
                type: string
              replacements:
                description: Replacements lists the NodeRequests of the machines that
                  must be ready before the nodes are drained.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            required:
            - nodes
            - reason
            type: object
          status:
            description: |-
              DisruptionStatus is the progress of a Disruption. It is not a subresource, so that the phase and the replacements change in
              one write.
            properties:
              lastProgress:
                description: LastProgress is when the phase or the list of nodes last
                  changed.
                format: date-time
                type: string
              phase:
                description: |-
                  Phase is Waiting until the waiting periods and budgets allow the disruption, Launching until its replacements are ready,
                  and then Draining.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
