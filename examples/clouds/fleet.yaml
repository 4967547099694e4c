# No Auto Scaling group is needed. Podtide launches the cheapest recent C, M or R instance, and prefers spot.
apiVersion: podtide.io/v1alpha1
kind: NodeGroup
metadata: {name: fleet}
spec:
  maxSize: 50
  requirements:
    - {key: podtide.io/capacity-type, operator: In, values: [spot, on-demand]}
    - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}
    - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["4"]}
  provider:
    awsFleet:
      launchTemplates:
        - {name: shop-amd64, arch: amd64}
        - {name: shop-arm64, arch: arm64}
      subnetTags: {karpenter.sh/discovery: shop}
      interruptionQueue: podtide-shop
