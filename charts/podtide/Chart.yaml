apiVersion: v2
name: podtide
description: Mutates pods with Rego policies, autoscales nodes, and scales workloads down outside working hours
type: application
version: 0.1.0
appVersion: v0.1.0
# The -0 allows versions with a suffix, as EKS and GKE report them.
kubeVersion: ">=1.30.0-0"
keywords: [autoscaling, scheduling, admission, cost]
annotations:
  artifacthub.io/license: Apache-2.0
