apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: {{.Address}}
healthzBindAddress: {{.Address}}
containerRuntimeEndpoint: unix://{{.Socket}}
podLogsDir: {{.Data}}/logs
volumePluginDir: {{.Data}}/volume-plugins
registerWithTaints: [{key: {{.Taint}}, effect: NoSchedule}]
clusterDomain: cluster.local
clusterDNS: [{{.DNS}}]
resolvConf: ""

# Only this cluster's network can reach it.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}

# The machine's cgroups, swap and OOM scores are not the kubelet's to manage.
featureGates: {KubeletInUserNamespace: true}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false

# A busy host is no reason to evict a pod, or to delete an image that can't be pulled again.
localStorageCapacityIsolation: false
evictionHard: {nodefs.available: 0%}
imageGCHighThresholdPercent: 100
