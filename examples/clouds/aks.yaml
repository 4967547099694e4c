apiVersion: podtide.io/v1alpha1
kind: NodeGroup
metadata: {name: aks-general}
spec:
  maxSize: 10
  provider:
    azureAgentPool: {resourceGroup: shop, cluster: shop, name: general}
---
# spec.machines sets this type's price, and says that its one GPU is shared as four.
apiVersion: podtide.io/v1alpha1
kind: NodeGroup
metadata: {name: aks-gpu}
spec:
  maxSize: 4
  machines:
    - type: Standard_NC4as_T4_v3
      allocatable: {cpu: 3860m, memory: 24Gi, nvidia.com/gpu: "4"}
      pricePerHour: "0.526"
  provider:
    azureAgentPool: {resourceGroup: shop, cluster: shop, name: gpu}
