# What release 0ae0dce stored. README.md says how this file is written; do not edit it.
objects:
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-27T13:17:23Z"
    labels:
      kubernetes.io/metadata.name: booting
    name: booting
    uid: f9ea552f-36ee-4590-9385-acad0ab7d82c
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-27T13:17:22Z"
    labels:
      kubernetes.io/metadata.name: consolidated
    name: consolidated
    uid: 4c5dced2-f6ad-453a-8940-8998c790bebc
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-27T13:17:22Z"
    labels:
      kubernetes.io/metadata.name: deleted
    name: deleted
    uid: 5ea7f67f-3ff5-47b4-bf23-4a984d2ff769
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-27T13:17:21Z"
    labels:
      kubernetes.io/metadata.name: steady
      podtide.io/inject: enabled
      podtide.io/schedule: office
    name: steady
    uid: 08884eab-5469-42b6-9d5f-ae71d8436b6f
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2026-12-27T13:17:21Z"
    labels:
      kubernetes.io/metadata.name: unneeded
    name: unneeded
    uid: 6713b21f-c119-4eb8-8d40-b8421d49fe01
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    creationTimestamp: "2026-12-27T13:17:23Z"
    name: default
    namespace: booting
    uid: 80496cf0-f915-4a63-a796-05e9e1d50d24
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    creationTimestamp: "2026-12-27T13:17:22Z"
    name: default
    namespace: consolidated
    uid: ff59860b-f8f8-41bf-91f5-99dd8e0c6290
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    creationTimestamp: "2026-12-27T13:17:22Z"
    name: default
    namespace: deleted
    uid: 6a30921b-1d1e-4976-87a8-44b1cb70a692
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    creationTimestamp: "2026-12-27T13:17:21Z"
    name: default
    namespace: steady
    uid: b81533f0-0c3f-4c5e-8e9d-a8ae7673991d
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    creationTimestamp: "2026-12-27T13:17:21Z"
    name: default
    namespace: unneeded
    uid: b0ed34db-ed38-48cf-ba54-23fa510c873a
- apiVersion: v1
  data:
    machine.json: '{"name":"booting-5mn9c","group":"booting","type":"small","capacityType":"on-demand","labels":{"beta.kubernetes.io/arch":"amd64","beta.kubernetes.io/instance-type":"small","beta.kubernetes.io/os":"linux","kubernetes.io/arch":"amd64","kubernetes.io/hostname":"booting-5mn9c","kubernetes.io/os":"linux","node.kubernetes.io/instance-type":"small","topology.disk.csi.azure.com/zone":""},"allocatable":{"cpu":"4","ephemeral-storage":"17Gi","memory":"16Gi","pods":"110"},"bootsAt":"2026-12-27T13:28:01.037091336Z"}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-27T13:18:01Z"
    labels:
      podtide.io/simulated-group: booting
    name: machine-booting-5mn9c
    namespace: podtide-system
    uid: 42c43a53-001b-4420-af66-ff74b0a28931
- apiVersion: v1
  data:
    machine.json: '{"name":"consolidated-gds5x","group":"consolidated","type":"small","capacityType":"on-demand","labels":{"beta.kubernetes.io/arch":"amd64","beta.kubernetes.io/instance-type":"small","beta.kubernetes.io/os":"linux","kubernetes.io/arch":"amd64","kubernetes.io/hostname":"consolidated-gds5x","kubernetes.io/os":"linux","node.kubernetes.io/instance-type":"small","topology.disk.csi.azure.com/zone":""},"allocatable":{"cpu":"4","ephemeral-storage":"17Gi","memory":"16Gi","pods":"110"},"bootsAt":"2026-12-27T13:17:51.802255317Z","registered":true,"started":true}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-27T13:17:51Z"
    labels:
      podtide.io/simulated-group: consolidated
    name: machine-consolidated-gds5x
    namespace: podtide-system
    uid: 5d8279d9-17e3-431e-9997-2bb6c769c73d
- apiVersion: v1
  data:
    machine.json: '{"name":"consolidated-k5t2v","group":"consolidated","type":"small","capacityType":"on-demand","labels":{"beta.kubernetes.io/arch":"amd64","beta.kubernetes.io/instance-type":"small","beta.kubernetes.io/os":"linux","kubernetes.io/arch":"amd64","kubernetes.io/hostname":"consolidated-k5t2v","kubernetes.io/os":"linux","node.kubernetes.io/instance-type":"small","topology.disk.csi.azure.com/zone":""},"allocatable":{"cpu":"4","ephemeral-storage":"17Gi","memory":"16Gi","pods":"110"},"bootsAt":"2026-12-27T13:17:49.416114139Z","registered":true,"started":true}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-27T13:17:49Z"
    labels:
      podtide.io/simulated-group: consolidated
    name: machine-consolidated-k5t2v
    namespace: podtide-system
    uid: 28de76ca-c27e-4c9b-bd41-7fb9f5f8bff9
- apiVersion: v1
  data:
    machine.json: '{"name":"deleted-stsj8","group":"deleted","type":"small","capacityType":"on-demand","labels":{"beta.kubernetes.io/arch":"amd64","beta.kubernetes.io/instance-type":"small","beta.kubernetes.io/os":"linux","kubernetes.io/arch":"amd64","kubernetes.io/hostname":"deleted-stsj8","kubernetes.io/os":"linux","node.kubernetes.io/instance-type":"small","topology.disk.csi.azure.com/zone":""},"allocatable":{"cpu":"4","ephemeral-storage":"17Gi","memory":"16Gi","pods":"110"},"bootsAt":"2026-12-27T13:17:55.231105995Z","registered":true,"started":true}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-27T13:17:55Z"
    labels:
      podtide.io/simulated-group: deleted
    name: machine-deleted-stsj8
    namespace: podtide-system
    uid: 77d5bc64-1e57-4c43-bca2-9e8fe499d970
- apiVersion: v1
  data:
    machine.json: '{"name":"deleted-vpnbf","group":"deleted","type":"small","capacityType":"on-demand","labels":{"beta.kubernetes.io/arch":"amd64","beta.kubernetes.io/instance-type":"small","beta.kubernetes.io/os":"linux","kubernetes.io/arch":"amd64","kubernetes.io/hostname":"deleted-vpnbf","kubernetes.io/os":"linux","node.kubernetes.io/instance-type":"small","topology.disk.csi.azure.com/zone":""},"allocatable":{"cpu":"4","ephemeral-storage":"17Gi","memory":"16Gi","pods":"110"},"bootsAt":"2026-12-27T13:17:57.539604856Z","registered":true,"started":true}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-27T13:17:57Z"
    labels:
      podtide.io/simulated-group: deleted
    name: machine-deleted-vpnbf
    namespace: podtide-system
    uid: 2c00d176-e45a-4d5c-a2cc-166fe21b60c8
- apiVersion: v1
  data:
    machine.json: '{"name":"steady-l4ktw","group":"steady","type":"small","capacityType":"on-demand","labels":{"beta.kubernetes.io/arch":"amd64","beta.kubernetes.io/instance-type":"small","beta.kubernetes.io/os":"linux","kubernetes.io/arch":"amd64","kubernetes.io/hostname":"steady-l4ktw","kubernetes.io/os":"linux","node.kubernetes.io/instance-type":"small","topology.disk.csi.azure.com/zone":""},"allocatable":{"cpu":"3800m","ephemeral-storage":"17Gi","memory":"16Gi","pods":"110"},"bootsAt":"2026-12-27T13:17:26.792911745Z","registered":true,"started":true}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-27T13:17:26Z"
    labels:
      podtide.io/simulated-group: steady
    name: machine-steady-l4ktw
    namespace: podtide-system
    uid: 9c99a6cc-b794-4270-a113-d5a3a5c3ab7a
- apiVersion: v1
  data:
    machine.json: '{"name":"unneeded-jh8tm","group":"unneeded","type":"small","capacityType":"on-demand","labels":{"beta.kubernetes.io/arch":"amd64","beta.kubernetes.io/instance-type":"small","beta.kubernetes.io/os":"linux","kubernetes.io/arch":"amd64","kubernetes.io/hostname":"unneeded-jh8tm","kubernetes.io/os":"linux","node.kubernetes.io/instance-type":"small","topology.disk.csi.azure.com/zone":""},"allocatable":{"cpu":"4","ephemeral-storage":"17Gi","memory":"16Gi","pods":"110"},"bootsAt":"2026-12-27T13:17:46.136839996Z","registered":true,"started":true}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-27T13:17:46Z"
    labels:
      podtide.io/simulated-group: unneeded
    name: machine-unneeded-jh8tm
    namespace: podtide-system
    uid: db705d21-9bb9-4d2a-a6ee-32f192c6ae14
- apiVersion: v1
  data:
    report.json: '{"checkedAt":"2026-12-27T13:17:34Z","count":0,"stuck":0,"pods":[]}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-27T13:17:34Z"
    name: podtide-missed-pods
    namespace: podtide-system
    uid: d0a3256b-69bb-41eb-a667-b24fb0aa86ed
- apiVersion: v1
  binaryData:
    snapshot.json.gz: H4sIAAAAAAAA/yTJTWvCMByA8fs+xv8so7U4tx5b1hgVBxk0NrckpktcXiApna30uw/x9vD87hDVaJIJHkp438rLRhR5kfcFrKA3ViUo7xBDGKAEWIEMflB+eEzH4+9rVD8BSpCoufJ149l39SfWJOOU2KOvRoHsldN2PrpcS5cOtSOWuSYXOzJjdBqFJ5rTzYx3yQjaZh0l+oI+zZepttjddOfaJCf89vRm4o+u9xOjN9udT5bV+4/+nB1gWZaX/wAAAP//aAcdKcsAAAA=
  data:
    status.json: '{"source":"https://127.0.0.1:35819/.git?ref=main","revision":"87cd5b3131f3"}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-27T13:17:16Z"
    name: podtide-revision
    namespace: podtide-system
    uid: 6924c4f6-d5de-4fcc-93cd-21351bd755ea
- apiVersion: v1
  data:
    REGION: north
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-27T13:17:23Z"
    labels:
      podtide.io/global-env: "true"
    name: region
    namespace: podtide-system
    uid: d20cc398-2099-4b31-ad4d-5042df727c64
- apiVersion: v1
  data:
    REGION: north
  kind: ConfigMap
  metadata:
    annotations:
      podtide.io/mirror-of: podtide-system/region
    creationTimestamp: "2026-12-27T13:17:23Z"
    labels:
      podtide.io/mirror: "true"
    name: podtide-region
    namespace: steady
    uid: 7170eb5f-b023-4b01-869d-d837cde6935a
- apiVersion: v1
  data:
    ca.crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJwRENDQVVxZ0F3SUJBZ0lVUGd4QmMvbEtaUU9VY2dMdlRlRUwyNllqdWpFd0NnWUlLb1pJemowRUF3SXcKTURFdU1Dd0dBMVVFQXhNbGNHOWtkR2xrWlMxallTMVVXRUpQTXpkUldsRldNMHRTVlRSVE0xSTFWalJZTmxSSQpRVEFlRncweU5qRXlNamN4TWpFM01UVmFGdzB5TnpFeU1qY3hNekUzTVRWYU1EQXhMakFzQmdOVkJBTVRKWEJ2ClpIUnBaR1V0WTJFdFZGaENUek0zVVZwUlZqTkxVbFUwVXpOU05WWTBXRFpVU0VFd1dUQVRCZ2NxaGtqT1BRSUIKQmdncWhrak9QUU1CQndOQ0FBUnM5N1J0UHZZeTh5SWg2QjV4QmdENWJ6UnhOdXBDdmtFOFAzQjRzenRjYWdQTwpqVGpwOHdLdDdPT1A5cms4NjVWM3IvNVJnT1Z3Q05ocTlYUkdrTkFrbzBJd1FEQU9CZ05WSFE4QkFmOEVCQU1DCkFnUXdEd1lEVlIwVEFRSC9CQVV3QXdFQi96QWRCZ05WSFE0RUZnUVV1Sys3U1RWb2kvL01jYVJhdGpjdzZrQTQKbUtVd0NnWUlLb1pJemowRUF3SURTQUF3UlFJZ1lKakd5N09hWTZjTFhpNzc3a1RMemQ2MzZSSHQwcmM3TGZQMwovRjZxREFrQ0lRRGFjMVl4a3pSd1pmOGF0TTV6WHZRcTZKNnNDZzZDcWlsVXB1Z2pIZDMrM2c9PQotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
    tls.crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJoVENDQVNxZ0F3SUJBZ0lVYUNmYVBQSGQrb1c0bTIwU0JuOVN0S2VURmZjd0NnWUlLb1pJemowRUF3SXcKTURFdU1Dd0dBMVVFQXhNbGNHOWtkR2xrWlMxallTMVVXRUpQTXpkUldsRldNMHRTVlRSVE0xSTFWalJZTmxSSQpRVEFlRncweU5qRXlNamN4TWpFM01UVmFGdzB5TnpFeU1qY3hNekUzTVRWYU1Cb3hHREFXQmdOVkJBTVREM0J2ClpIUnBaR1V0ZDJWaWFHOXZhekJaTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSEEwSUFCQVlnWXVLVVNUbjQKS1hTY05qaTI5TVhtcHVTZDVuNUJ4YVo5dzJqdThYdG9wZE1QQitHcUFlcm55QndrMlFIL1hCYmJYd0NWZ0pQZQpGRTF6Nk55Yms2ZWpPREEyTUE0R0ExVWREd0VCL3dRRUF3SUhnREFUQmdOVkhTVUVEREFLQmdnckJnRUZCUWNECkFUQVBCZ05WSFJFRUNEQUdod1IvQUFBQk1Bb0dDQ3FHU000OUJBTUNBMGtBTUVZQ0lRRHZWTHlHd2grNWF3Y1IKckZvM3d6c1pvNiszQkUvNWN1dnhkcGF6bFEyblFRSWhBS0k0ak1xTlM4M0t1L1pyTXBKWit4bnF6K2x1NVd5WApJNW40TVdwU2UzbTYKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=
    tls.key: ""
  kind: Secret
  metadata:
    creationTimestamp: "2026-12-27T13:17:15Z"
    name: podtide-webhook-tls
    namespace: podtide-system
    uid: ec36b8ca-7985-41c7-a105-93961466d1e8
  type: kubernetes.io/tls
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    creationTimestamp: "2026-12-27T13:17:15Z"
    name: podtide-hours
    namespace: podtide-system
    uid: 865fafc1-c0cc-4c96-a53a-0a63fb9708d5
  spec:
    acquireTime: "2026-12-27T13:18:01.418018Z"
    holderIdentity: ""
    leaseDurationSeconds: 1
    leaseTransitions: 4
    renewTime: "2026-12-27T13:18:01.418018Z"
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    creationTimestamp: "2026-12-27T13:17:15Z"
    name: podtide-nodes
    namespace: podtide-system
    uid: 0d6242e1-f408-4bf2-bf87-943d346ffa9c
  spec:
    acquireTime: "2026-12-27T13:18:01.394916Z"
    holderIdentity: ""
    leaseDurationSeconds: 1
    leaseTransitions: 4
    renewTime: "2026-12-27T13:18:01.394916Z"
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata:
    creationTimestamp: "2026-12-27T13:17:15Z"
    name: podtide-webhook
    namespace: podtide-system
    uid: 8746cd3d-a12a-45c5-b735-feabb8976c7c
  spec:
    acquireTime: "2026-12-27T13:18:02.603114Z"
    holderIdentity: ""
    leaseDurationSeconds: 1
    leaseTransitions: 1
    renewTime: "2026-12-27T13:18:02.603114Z"
- apiVersion: podtide.io/v1alpha1
  kind: Schedule
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"podtide.io/v1alpha1","kind":"Schedule","metadata":{"annotations":{},"name":"office"},"spec":{"awake":["Mon-Fri 08:00-19:00"],"holidays":["2025-12-25"],"timeZone":"UTC"}}
    creationTimestamp: "2026-12-27T13:17:29Z"
    generation: 1
    name: office
    uid: b6fdbae9-9a60-49a5-8653-bc339cfffc27
  spec:
    awake:
    - Mon-Fri 08:00-19:00
    holidays:
    - "2025-12-25"
    timeZone: UTC
  status:
    conditions:
    - lastTransitionTime: "2025-03-17T12:00:24Z"
      message: ""
      observedGeneration: 1
      reason: Valid
      status: "True"
      type: Ready
    nextChange: "2025-03-19T08:00:00Z"
    saved:
      money: "6.145629"
      nodeHours: "6.145629"
    state: asleep
- apiVersion: podtide.io/v1alpha1
  kind: NodeGroup
  metadata:
    creationTimestamp: "2026-12-27T13:18:00Z"
    generation: 1
    name: booting
    uid: c3c7c094-f105-446e-8354-cd133a2dd779
  spec:
    bootTimeout: 15m
    deletionPolicy: Orphan
    machines:
    - allocatable:
        cpu: "4"
        memory: 16Gi
      capacityType: on-demand
      pricePerHour: "1"
      type: small
    maxSize: 5000
    minSize: 0
    provider:
      simulated:
        bootTime: 10m
    scaleDown:
      drainTimeout: 10m
      emptyAfter: 1h
      minSavingPercent: 10
      underusedAfter: 1h
      unreadyAfter: 10m
  status:
    conditions:
    - lastTransitionTime: "2026-12-27T13:18:00Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    costPerHour: "1"
    machines: 1
    readyNodes: 0
- apiVersion: podtide.io/v1alpha1
  kind: NodeGroup
  metadata:
    creationTimestamp: "2026-12-27T13:17:48Z"
    generation: 2
    name: consolidated
    uid: b1e8bfd3-9595-4627-a267-80cc077e7bcf
  spec:
    bootTimeout: 15m
    deletionPolicy: Orphan
    machines:
    - allocatable:
        cpu: "4"
        memory: 16Gi
      capacityType: on-demand
      pricePerHour: "1"
      type: small
    maxSize: 5000
    minSize: 0
    provider:
      simulated:
        bootTime: "0"
    scaleDown:
      drainTimeout: 10m
      emptyAfter: 1h
      minSavingPercent: 10
      underusedAfter: 1s
      unreadyAfter: 10m
  status:
    attempts:
      fruitless: 0
      lowestCost: "4"
      workloads: 3ri8k6fnmaled
    conditions:
    - lastTransitionTime: "2026-12-27T13:17:48Z"
      message: ""
      observedGeneration: 2
      reason: Ready
      status: "True"
      type: Ready
    costPerHour: "2"
    lastMove: "2026-12-27T13:17:54Z"
    learned:
    - allocatable:
        cpu: "4"
        ephemeral-storage: 17Gi
        memory: 16Gi
        pods: "110"
      declared:
        cpu: "4"
        ephemeral-storage: 17Gi
        memory: 16Gi
        pods: "110"
      type: small
    machines: 2
    readyNodes: 2
- apiVersion: podtide.io/v1alpha1
  kind: NodeGroup
  metadata:
    creationTimestamp: "2026-12-27T13:17:54Z"
    generation: 1
    name: deleted
    uid: 09c8c8d9-541b-4d5b-9e30-1d5d58967c18
  spec:
    bootTimeout: 15m
    deletionPolicy: Orphan
    machines:
    - allocatable:
        cpu: "4"
        memory: 16Gi
      capacityType: on-demand
      pricePerHour: "1"
      type: small
    maxSize: 5000
    minSize: 0
    provider:
      simulated:
        bootTime: "0"
    scaleDown:
      drainTimeout: 10m
      emptyAfter: 1h
      minSavingPercent: 10
      underusedAfter: 1h
      unreadyAfter: 10m
  status:
    conditions:
    - lastTransitionTime: "2026-12-27T13:17:54Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    costPerHour: "2"
    learned:
    - allocatable:
        cpu: "4"
        ephemeral-storage: 17Gi
        memory: 16Gi
        pods: "110"
      declared:
        cpu: "4"
        ephemeral-storage: 17Gi
        memory: 16Gi
        pods: "110"
      type: small
    machines: 2
    readyNodes: 1
- apiVersion: podtide.io/v1alpha1
  kind: NodeGroup
  metadata:
    creationTimestamp: "2026-12-27T13:17:25Z"
    generation: 1
    name: steady
    uid: e1f58a7e-2d5e-41fd-aa01-7e012e66bcb3
  spec:
    bootTimeout: 15m
    deletionPolicy: Orphan
    machines:
    - allocatable:
        cpu: "4"
        memory: 16Gi
      capacityType: on-demand
      pricePerHour: "1"
      type: small
    maxSize: 5000
    minSize: 0
    provider:
      simulated:
        bootTime: "0"
        reserved:
          cpu: 200m
    scaleDown:
      drainTimeout: 10m
      emptyAfter: 1h
      minSavingPercent: 10
      underusedAfter: 1h
      unreadyAfter: 10m
  status:
    conditions:
    - lastTransitionTime: "2026-12-27T13:17:25Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    costPerHour: "1"
    learned:
    - allocatable:
        cpu: 3800m
        ephemeral-storage: 17Gi
        memory: 16Gi
        pods: "110"
      declared:
        cpu: "4"
        ephemeral-storage: 17Gi
        memory: 16Gi
        pods: "110"
      type: small
    machines: 1
    readyNodes: 1
- apiVersion: podtide.io/v1alpha1
  kind: NodeGroup
  metadata:
    creationTimestamp: "2026-12-27T13:17:45Z"
    generation: 1
    name: unneeded
    uid: 8a9c4678-51fe-4ba1-8934-0614ed6accec
  spec:
    bootTimeout: 15m
    deletionPolicy: Orphan
    machines:
    - allocatable:
        cpu: "4"
        memory: 16Gi
      capacityType: on-demand
      pricePerHour: "1"
      type: small
    maxSize: 5000
    minSize: 0
    provider:
      simulated:
        bootTime: "0"
    scaleDown:
      drainTimeout: 10m
      emptyAfter: 1h
      minSavingPercent: 10
      underusedAfter: 1h
      unreadyAfter: 10m
  status:
    conditions:
    - lastTransitionTime: "2026-12-27T13:17:45Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    costPerHour: "1"
    learned:
    - allocatable:
        cpu: "4"
        ephemeral-storage: 17Gi
        memory: 16Gi
        pods: "110"
      declared:
        cpu: "4"
        ephemeral-storage: 17Gi
        memory: 16Gi
        pods: "110"
      type: small
    machines: 1
    readyNodes: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-27T13:18:00Z"
    generation: 1
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:progressDeadlineSeconds: {}
          f:replicas: {}
          f:revisionHistoryLimit: {}
          f:selector: {}
          f:strategy:
            f:rollingUpdate:
              .: {}
              f:maxSurge: {}
              f:maxUnavailable: {}
            f:type: {}
          f:template:
            f:metadata:
              f:labels:
                .: {}
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"app"}:
                  .: {}
                  f:image: {}
                  f:imagePullPolicy: {}
                  f:name: {}
                  f:resources:
                    .: {}
                    f:requests:
                      .: {}
                      f:cpu: {}
                  f:terminationMessagePath: {}
                  f:terminationMessagePolicy: {}
              f:dnsPolicy: {}
              f:nodeSelector: {}
              f:restartPolicy: {}
              f:schedulerName: {}
              f:securityContext: {}
              f:terminationGracePeriodSeconds: {}
      manager: e2e
      operation: Update
      time: "2026-12-27T13:18:00Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:deployment.kubernetes.io/revision: {}
        f:status:
          f:conditions:
            .: {}
            k:{"type":"Available"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Progressing"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
          f:replicas: {}
          f:unavailableReplicas: {}
          f:updatedReplicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-27T13:18:00Z"
    name: waits
    namespace: booting
    uid: 99e5c23c-5985-41d7-8eb5-f3f7c9cead97
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: waits
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: waits
      spec:
        containers:
        - image: app
          imagePullPolicy: Always
          name: app
          resources:
            requests:
              cpu: "1"
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          podtide.io/node-group: booting
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    conditions:
    - lastTransitionTime: "2026-12-27T13:18:00Z"
      lastUpdateTime: "2026-12-27T13:18:00Z"
      message: Deployment does not have minimum availability.
      reason: MinimumReplicasUnavailable
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-27T13:18:00Z"
      lastUpdateTime: "2026-12-27T13:18:00Z"
      message: ReplicaSet "waits-5c7687f6f" is progressing.
      reason: ReplicaSetUpdated
      status: "True"
      type: Progressing
    observedGeneration: 1
    replicas: 1
    unavailableReplicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-27T13:17:48Z"
    generation: 1
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:progressDeadlineSeconds: {}
          f:replicas: {}
          f:revisionHistoryLimit: {}
          f:selector: {}
          f:strategy:
            f:rollingUpdate:
              .: {}
              f:maxSurge: {}
              f:maxUnavailable: {}
            f:type: {}
          f:template:
            f:metadata:
              f:labels:
                .: {}
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"app"}:
                  .: {}
                  f:image: {}
                  f:imagePullPolicy: {}
                  f:name: {}
                  f:resources:
                    .: {}
                    f:requests:
                      .: {}
                      f:cpu: {}
                  f:terminationMessagePath: {}
                  f:terminationMessagePolicy: {}
              f:dnsPolicy: {}
              f:nodeSelector: {}
              f:restartPolicy: {}
              f:schedulerName: {}
              f:securityContext: {}
              f:terminationGracePeriodSeconds: {}
      manager: e2e
      operation: Update
      time: "2026-12-27T13:17:48Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:deployment.kubernetes.io/revision: {}
        f:status:
          f:availableReplicas: {}
          f:conditions:
            .: {}
            k:{"type":"Available"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Progressing"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
          f:readyReplicas: {}
          f:replicas: {}
          f:updatedReplicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-27T13:17:50Z"
    name: moves
    namespace: consolidated
    uid: 10bf3a1f-0986-4f95-a269-f80b222b8c67
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: moves
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: moves
      spec:
        containers:
        - image: app
          imagePullPolicy: Always
          name: app
          resources:
            requests:
              cpu: "1"
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          podtide.io/node-group: consolidated
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-27T13:17:50Z"
      lastUpdateTime: "2026-12-27T13:17:50Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-27T13:17:48Z"
      lastUpdateTime: "2026-12-27T13:17:50Z"
      message: ReplicaSet "moves-78d78df666" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-27T13:17:51Z"
    generation: 1
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:progressDeadlineSeconds: {}
          f:replicas: {}
          f:revisionHistoryLimit: {}
          f:selector: {}
          f:strategy:
            f:rollingUpdate:
              .: {}
              f:maxSurge: {}
              f:maxUnavailable: {}
            f:type: {}
          f:template:
            f:metadata:
              f:annotations:
                .: {}
                f:podtide.io/do-not-disrupt: {}
              f:labels:
                .: {}
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"app"}:
                  .: {}
                  f:image: {}
                  f:imagePullPolicy: {}
                  f:name: {}
                  f:resources:
                    .: {}
                    f:requests:
                      .: {}
                      f:cpu: {}
                  f:terminationMessagePath: {}
                  f:terminationMessagePolicy: {}
              f:dnsPolicy: {}
              f:nodeSelector: {}
              f:restartPolicy: {}
              f:schedulerName: {}
              f:securityContext: {}
              f:terminationGracePeriodSeconds: {}
      manager: e2e
      operation: Update
      time: "2026-12-27T13:17:51Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:deployment.kubernetes.io/revision: {}
        f:status:
          f:availableReplicas: {}
          f:conditions:
            .: {}
            k:{"type":"Available"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Progressing"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
          f:readyReplicas: {}
          f:replicas: {}
          f:updatedReplicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-27T13:17:52Z"
    name: stays
    namespace: consolidated
    uid: 26153c9e-01fe-4e22-991c-064efe05581c
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: stays
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        annotations:
          podtide.io/do-not-disrupt: "true"
        labels:
          app: stays
      spec:
        containers:
        - image: app
          imagePullPolicy: Always
          name: app
          resources:
            requests:
              cpu: "2"
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          podtide.io/node-group: consolidated
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-27T13:17:52Z"
      lastUpdateTime: "2026-12-27T13:17:52Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-27T13:17:51Z"
      lastUpdateTime: "2026-12-27T13:17:52Z"
      message: ReplicaSet "stays-67df8ffbb4" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-27T13:17:54Z"
    generation: 1
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:progressDeadlineSeconds: {}
          f:replicas: {}
          f:revisionHistoryLimit: {}
          f:selector: {}
          f:strategy:
            f:rollingUpdate:
              .: {}
              f:maxSurge: {}
              f:maxUnavailable: {}
            f:type: {}
          f:template:
            f:metadata:
              f:labels:
                .: {}
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"app"}:
                  .: {}
                  f:image: {}
                  f:imagePullPolicy: {}
                  f:name: {}
                  f:resources:
                    .: {}
                    f:requests:
                      .: {}
                      f:cpu: {}
                  f:terminationMessagePath: {}
                  f:terminationMessagePolicy: {}
              f:dnsPolicy: {}
              f:nodeSelector: {}
              f:restartPolicy: {}
              f:schedulerName: {}
              f:securityContext: {}
              f:terminationGracePeriodSeconds: {}
      manager: e2e
      operation: Update
      time: "2026-12-27T13:17:54Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:deployment.kubernetes.io/revision: {}
        f:status:
          f:availableReplicas: {}
          f:conditions:
            .: {}
            k:{"type":"Available"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Progressing"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
          f:readyReplicas: {}
          f:replicas: {}
          f:updatedReplicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-27T13:17:56Z"
    name: moves
    namespace: deleted
    uid: 1f8abcb9-b9d8-420e-943c-5365f4c414b1
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: moves
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: moves
      spec:
        containers:
        - image: app
          imagePullPolicy: Always
          name: app
          resources:
            requests:
              cpu: "1"
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          podtide.io/node-group: deleted
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-27T13:17:56Z"
      lastUpdateTime: "2026-12-27T13:17:56Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-27T13:17:54Z"
      lastUpdateTime: "2026-12-27T13:17:56Z"
      message: ReplicaSet "moves-69b5bffb8b" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-27T13:17:56Z"
    generation: 1
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:progressDeadlineSeconds: {}
          f:replicas: {}
          f:revisionHistoryLimit: {}
          f:selector: {}
          f:strategy:
            f:rollingUpdate:
              .: {}
              f:maxSurge: {}
              f:maxUnavailable: {}
            f:type: {}
          f:template:
            f:metadata:
              f:annotations:
                .: {}
                f:podtide.io/do-not-disrupt: {}
              f:labels:
                .: {}
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"app"}:
                  .: {}
                  f:image: {}
                  f:imagePullPolicy: {}
                  f:name: {}
                  f:resources:
                    .: {}
                    f:requests:
                      .: {}
                      f:cpu: {}
                  f:terminationMessagePath: {}
                  f:terminationMessagePolicy: {}
              f:dnsPolicy: {}
              f:nodeSelector: {}
              f:restartPolicy: {}
              f:schedulerName: {}
              f:securityContext: {}
              f:terminationGracePeriodSeconds: {}
      manager: e2e
      operation: Update
      time: "2026-12-27T13:17:56Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:deployment.kubernetes.io/revision: {}
        f:status:
          f:availableReplicas: {}
          f:conditions:
            .: {}
            k:{"type":"Available"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Progressing"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
          f:readyReplicas: {}
          f:replicas: {}
          f:updatedReplicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-27T13:17:58Z"
    name: stays
    namespace: deleted
    uid: 226d8e9e-e24d-44ca-8344-e0c2471ec53d
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: stays
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        annotations:
          podtide.io/do-not-disrupt: "true"
        labels:
          app: stays
      spec:
        containers:
        - image: app
          imagePullPolicy: Always
          name: app
          resources:
            requests:
              cpu: "2"
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          podtide.io/node-group: deleted
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-27T13:17:58Z"
      lastUpdateTime: "2026-12-27T13:17:58Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-27T13:17:56Z"
      lastUpdateTime: "2026-12-27T13:17:58Z"
      message: ReplicaSet "stays-6994f6666d" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      podtide.io/caught-up-to: 2025-03-17T12:00:22Z f88c5008
      podtide.io/restart-cron: 0 3 1 1 *
    creationTimestamp: "2026-12-27T13:17:25Z"
    generation: 3
    labels:
      podtide.io/schedule: always
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:progressDeadlineSeconds: {}
          f:replicas: {}
          f:revisionHistoryLimit: {}
          f:selector: {}
          f:strategy:
            f:rollingUpdate:
              .: {}
              f:maxSurge: {}
              f:maxUnavailable: {}
            f:type: {}
          f:template:
            f:metadata:
              f:labels:
                .: {}
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"app"}:
                  .: {}
                  f:image: {}
                  f:imagePullPolicy: {}
                  f:name: {}
                  f:resources:
                    .: {}
                    f:requests:
                      .: {}
                      f:cpu: {}
                  f:terminationMessagePath: {}
                  f:terminationMessagePolicy: {}
              f:dnsPolicy: {}
              f:nodeSelector: {}
              f:restartPolicy: {}
              f:schedulerName: {}
              f:securityContext: {}
              f:terminationGracePeriodSeconds: {}
      manager: e2e
      operation: Update
      time: "2026-12-27T13:17:25Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:podtide.io/schedule: {}
      manager: kubectl-label
      operation: Update
      time: "2026-12-27T13:17:26Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:podtide.io/restart-cron: {}
      manager: kubectl-annotate
      operation: Update
      time: "2026-12-27T13:17:27Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:podtide.io/caught-up-to: {}
      manager: podtide
      operation: Update
      time: "2026-12-27T13:17:27Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:deployment.kubernetes.io/revision: {}
        f:status:
          f:availableReplicas: {}
          f:conditions:
            .: {}
            k:{"type":"Available"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Progressing"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
          f:readyReplicas: {}
          f:replicas: {}
          f:updatedReplicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-27T13:17:28Z"
    name: api
    namespace: steady
    uid: 4569be3a-079c-49b6-a3a6-580d791d7b0a
  spec:
    progressDeadlineSeconds: 600
    replicas: 2
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: api
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: api
      spec:
        containers:
        - image: app
          imagePullPolicy: Always
          name: app
          resources:
            requests:
              cpu: 500m
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          podtide.io/node-group: steady
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 2
    conditions:
    - lastTransitionTime: "2026-12-27T13:17:28Z"
      lastUpdateTime: "2026-12-27T13:17:28Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-27T13:17:25Z"
      lastUpdateTime: "2026-12-27T13:17:28Z"
      message: ReplicaSet "api-6d45488d86" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    observedGeneration: 3
    readyReplicas: 2
    replicas: 2
    updatedReplicas: 2
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      podtide.io/last-run: '{"nodeShare":0.125,"nodePrice":1}'
      podtide.io/replicas-before-sleep: "3"
      podtide.io/slept-at: "2025-03-18T20:00:01Z"
    creationTimestamp: "2026-12-27T13:17:27Z"
    generation: 4
    labels:
      podtide.io/sleep-record: "3_0_1742328001"
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:progressDeadlineSeconds: {}
          f:revisionHistoryLimit: {}
          f:selector: {}
          f:strategy:
            f:rollingUpdate:
              .: {}
              f:maxSurge: {}
              f:maxUnavailable: {}
            f:type: {}
          f:template:
            f:metadata:
              f:labels:
                .: {}
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"app"}:
                  .: {}
                  f:image: {}
                  f:imagePullPolicy: {}
                  f:name: {}
                  f:resources:
                    .: {}
                    f:requests:
                      .: {}
                      f:cpu: {}
                  f:terminationMessagePath: {}
                  f:terminationMessagePolicy: {}
              f:dnsPolicy: {}
              f:nodeSelector: {}
              f:restartPolicy: {}
              f:schedulerName: {}
              f:securityContext: {}
              f:terminationGracePeriodSeconds: {}
      manager: e2e
      operation: Update
      time: "2026-12-27T13:17:27Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:podtide.io/last-run: {}
            f:podtide.io/replicas-before-sleep: {}
            f:podtide.io/slept-at: {}
          f:labels:
            .: {}
            f:podtide.io/sleep-record: {}
        f:spec:
          f:replicas: {}
      manager: podtide
      operation: Update
      time: "2026-12-27T13:17:42Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:deployment.kubernetes.io/revision: {}
        f:status:
          f:conditions:
            .: {}
            k:{"type":"Available"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
            k:{"type":"Progressing"}:
              .: {}
              f:lastTransitionTime: {}
              f:lastUpdateTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:observedGeneration: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-27T13:17:43Z"
    name: web
    namespace: steady
    uid: c8a6f1c1-4579-4da2-9684-0d49eb55bc56
  spec:
    progressDeadlineSeconds: 600
    replicas: 0
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: web
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: web
      spec:
        containers:
        - image: app
          imagePullPolicy: Always
          name: app
          resources:
            requests:
              cpu: 500m
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          podtide.io/node-group: steady
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    conditions:
    - lastTransitionTime: "2026-12-27T13:17:27Z"
      lastUpdateTime: "2026-12-27T13:17:29Z"
      message: ReplicaSet "web-7858fccc64" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    - lastTransitionTime: "2026-12-27T13:17:40Z"
      lastUpdateTime: "2026-12-27T13:17:40Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    observedGeneration: 4
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    annotations:
      podtide.io/asleep-replicas: "1"
      podtide.io/last-run: '{"nodeShare":0.0091,"nodePrice":1}'
      podtide.io/replicas-before-sleep: "2"
      podtide.io/slept-at: "2025-03-18T20:00:01Z"
      podtide.io/slept-to: "1"
    creationTimestamp: "2026-12-27T13:17:30Z"
    generation: 4
    managedFields:
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:podtide.io/asleep-replicas: {}
        f:spec:
          f:selector: {}
          f:template:
            f:metadata:
              f:labels:
                f:app: {}
            f:spec:
              f:containers:
                k:{"name":"db"}:
                  .: {}
                  f:image: {}
                  f:name: {}
              f:nodeSelector: {}
      manager: kubectl
      operation: Apply
      time: "2026-12-27T13:17:30Z"
    - apiVersion: apps/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          f:availableReplicas: {}
          f:collisionCount: {}
          f:currentReplicas: {}
          f:currentRevision: {}
          f:observedGeneration: {}
          f:readyReplicas: {}
          f:replicas: {}
          f:updateRevision: {}
          f:updatedReplicas: {}
      manager: kube-controller-manager
      operation: Update
      subresource: status
      time: "2026-12-27T13:17:44Z"
    name: db
    namespace: steady
    uid: 5b0d3854-9ac3-4cd0-adc0-231b08ba6a98
  spec:
    persistentVolumeClaimRetentionPolicy:
      whenDeleted: Retain
      whenScaled: Retain
    podManagementPolicy: OrderedReady
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: db
    serviceName: ""
    template:
      metadata:
        labels:
          app: db
      spec:
        containers:
        - image: db
          imagePullPolicy: Always
          name: db
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          podtide.io/node-group: steady
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
    updateStrategy:
      rollingUpdate:
        partition: 0
      type: RollingUpdate
  status:
    availableReplicas: 1
    collisionCount: 0
    currentReplicas: 1
    currentRevision: db-555d4789bb
    observedGeneration: 4
    readyReplicas: 1
    replicas: 1
    updateRevision: db-555d4789bb
    updatedReplicas: 1
- apiVersion: batch/v1
  kind: CronJob
  metadata:
    annotations:
      podtide.io/replicas-before-sleep: "1"
      podtide.io/slept-at: "2025-03-18T20:00:01Z"
    creationTimestamp: "2026-12-27T13:17:30Z"
    generation: 4
    managedFields:
    - apiVersion: batch/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:spec:
          f:jobTemplate:
            f:spec:
              f:template:
                f:spec:
                  f:containers:
                    k:{"name":"report"}:
                      .: {}
                      f:image: {}
                      f:name: {}
                  f:restartPolicy: {}
          f:schedule: {}
      manager: kubectl
      operation: Apply
      time: "2026-12-27T13:17:30Z"
    name: report
    namespace: steady
    uid: c8ce560a-6905-495c-a0e5-191b2c5b78a7
  spec:
    concurrencyPolicy: Allow
    failedJobsHistoryLimit: 1
    jobTemplate:
      metadata: {}
      spec:
        template:
          metadata: {}
          spec:
            containers:
            - image: report
              imagePullPolicy: Always
              name: report
              resources: {}
              terminationMessagePath: /dev/termination-log
              terminationMessagePolicy: File
            dnsPolicy: ClusterFirst
            restartPolicy: Never
            schedulerName: default-scheduler
            securityContext: {}
            terminationGracePeriodSeconds: 30
    schedule: 0 0 30 2 *
    successfulJobsHistoryLimit: 3
    suspend: true
  status: {}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "1"
      deployment.kubernetes.io/max-replicas: "2"
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-27T13:18:00Z"
    generation: 1
    labels:
      app: waits
      pod-template-hash: 5c7687f6f
    name: waits-5c7687f6f
    namespace: booting
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: waits
      uid: 99e5c23c-5985-41d7-8eb5-f3f7c9cead97
    uid: afb4bccc-b03f-41c3-9ef2-6f0668a0e5e1
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: waits
        pod-template-hash: 5c7687f6f
    template:
      metadata:
        labels:
          app: waits
          pod-template-hash: 5c7687f6f
      spec:
        containers:
        - image: app
          imagePullPolicy: Always
          name: app
          resources:
            requests:
              cpu: "1"
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          podtide.io/node-group: booting
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    fullyLabeledReplicas: 1
    observedGeneration: 1
    replicas: 1
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "1"
      deployment.kubernetes.io/max-replicas: "2"
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-27T13:17:48Z"
    generation: 1
    labels:
      app: moves
      pod-template-hash: 78d78df666
    name: moves-78d78df666
    namespace: consolidated
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: moves
      uid: 10bf3a1f-0986-4f95-a269-f80b222b8c67
    uid: 47b97022-ee72-42c3-bd50-320d8681b09d
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: moves
        pod-template-hash: 78d78df666
    template:
      metadata:
        labels:
          app: moves
          pod-template-hash: 78d78df666
      spec:
        containers:
        - image: app
          imagePullPolicy: Always
          name: app
          resources:
            requests:
              cpu: "1"
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          podtide.io/node-group: consolidated
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 1
    fullyLabeledReplicas: 1
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "1"
      deployment.kubernetes.io/max-replicas: "2"
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-27T13:17:51Z"
    generation: 1
    labels:
      app: stays
      pod-template-hash: 67df8ffbb4
    name: stays-67df8ffbb4
    namespace: consolidated
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: stays
      uid: 26153c9e-01fe-4e22-991c-064efe05581c
    uid: f1f26ad6-8bc0-4cd3-b3e9-737378f4f381
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: stays
        pod-template-hash: 67df8ffbb4
    template:
      metadata:
        annotations:
          podtide.io/do-not-disrupt: "true"
        labels:
          app: stays
          pod-template-hash: 67df8ffbb4
      spec:
        containers:
        - image: app
          imagePullPolicy: Always
          name: app
          resources:
            requests:
              cpu: "2"
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          podtide.io/node-group: consolidated
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 1
    fullyLabeledReplicas: 1
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "1"
      deployment.kubernetes.io/max-replicas: "2"
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-27T13:17:54Z"
    generation: 1
    labels:
      app: moves
      pod-template-hash: 69b5bffb8b
    name: moves-69b5bffb8b
    namespace: deleted
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: moves
      uid: 1f8abcb9-b9d8-420e-943c-5365f4c414b1
    uid: f2eb5e2a-b97b-46c8-9655-5e06621759e1
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: moves
        pod-template-hash: 69b5bffb8b
    template:
      metadata:
        labels:
          app: moves
          pod-template-hash: 69b5bffb8b
      spec:
        containers:
        - image: app
          imagePullPolicy: Always
          name: app
          resources:
            requests:
              cpu: "1"
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          podtide.io/node-group: deleted
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 1
    fullyLabeledReplicas: 1
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "1"
      deployment.kubernetes.io/max-replicas: "2"
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-27T13:17:56Z"
    generation: 1
    labels:
      app: stays
      pod-template-hash: 6994f6666d
    name: stays-6994f6666d
    namespace: deleted
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: stays
      uid: 226d8e9e-e24d-44ca-8344-e0c2471ec53d
    uid: 96a3b2da-3204-4832-b223-03f9f8178261
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: stays
        pod-template-hash: 6994f6666d
    template:
      metadata:
        annotations:
          podtide.io/do-not-disrupt: "true"
        labels:
          app: stays
          pod-template-hash: 6994f6666d
      spec:
        containers:
        - image: app
          imagePullPolicy: Always
          name: app
          resources:
            requests:
              cpu: "2"
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          podtide.io/node-group: deleted
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 1
    fullyLabeledReplicas: 1
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "2"
      deployment.kubernetes.io/max-replicas: "3"
      deployment.kubernetes.io/revision: "1"
      podtide.io/caught-up-to: 2025-03-17T12:00:22Z f88c5008
      podtide.io/restart-cron: 0 3 1 1 *
    creationTimestamp: "2026-12-27T13:17:25Z"
    generation: 1
    labels:
      app: api
      pod-template-hash: 6d45488d86
    name: api-6d45488d86
    namespace: steady
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: api
      uid: 4569be3a-079c-49b6-a3a6-580d791d7b0a
    uid: 35ec2f6d-7fab-458d-9927-6d6036fddd78
  spec:
    replicas: 2
    selector:
      matchLabels:
        app: api
        pod-template-hash: 6d45488d86
    template:
      metadata:
        labels:
          app: api
          pod-template-hash: 6d45488d86
      spec:
        containers:
        - image: app
          imagePullPolicy: Always
          name: app
          resources:
            requests:
              cpu: 500m
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          podtide.io/node-group: steady
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 2
    fullyLabeledReplicas: 2
    observedGeneration: 1
    readyReplicas: 2
    replicas: 2
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "0"
      deployment.kubernetes.io/max-replicas: "0"
      deployment.kubernetes.io/revision: "1"
      podtide.io/last-run: '{"nodeShare":0.125,"nodePrice":1}'
      podtide.io/replicas-before-sleep: "3"
      podtide.io/slept-at: "2025-03-18T20:00:01Z"
    creationTimestamp: "2026-12-27T13:17:27Z"
    generation: 4
    labels:
      app: web
      pod-template-hash: 7858fccc64
    name: web-7858fccc64
    namespace: steady
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: web
      uid: c8a6f1c1-4579-4da2-9684-0d49eb55bc56
    uid: a7ffb82f-098b-43f7-8545-59f319b11766
  spec:
    replicas: 0
    selector:
      matchLabels:
        app: web
        pod-template-hash: 7858fccc64
    template:
      metadata:
        labels:
          app: web
          pod-template-hash: 7858fccc64
      spec:
        containers:
        - image: app
          imagePullPolicy: Always
          name: app
          resources:
            requests:
              cpu: 500m
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        nodeSelector:
          podtide.io/node-group: steady
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    observedGeneration: 4
    replicas: 0
- apiVersion: apps/v1
  data:
    spec:
      template:
        $patch: replace
        metadata:
          labels:
            app: db
        spec:
          containers:
          - image: db
            imagePullPolicy: Always
            name: db
            resources: {}
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          nodeSelector:
            podtide.io/node-group: steady
          restartPolicy: Always
          schedulerName: default-scheduler
          securityContext: {}
          terminationGracePeriodSeconds: 30
  kind: ControllerRevision
  metadata:
    annotations:
      podtide.io/asleep-replicas: "1"
    creationTimestamp: "2026-12-27T13:17:30Z"
    labels:
      app: db
      controller.kubernetes.io/hash: 555d4789bb
    name: db-555d4789bb
    namespace: steady
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: db
      uid: 5b0d3854-9ac3-4cd0-adc0-231b08ba6a98
    uid: deaf8268-349d-445f-af34-c67283434064
  revision: 1
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-27T13:18:00Z"
    generateName: waits-5c7687f6f-
    generation: 1
    labels:
      app: waits
      pod-template-hash: 5c7687f6f
    name: waits-5c7687f6f-7mvqw
    namespace: booting
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: waits-5c7687f6f
      uid: afb4bccc-b03f-41c3-9ef2-6f0668a0e5e1
    uid: fe8bba9b-cc08-476f-9ffd-bff62cdad1fd
  spec:
    containers:
    - image: app
      imagePullPolicy: Always
      name: app
      resources:
        requests:
          cpu: "1"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-tdphl
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeSelector:
      podtide.io/node-group: booting
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: kube-api-access-tdphl
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:18:00Z"
      message: '0/6 nodes are available: 2 node(s) were unschedulable, 4 node(s) didn''t
        match Pod''s node affinity/selector. no new claims to deallocate, preemption:
        0/6 nodes are available: 6 Preemption is not helpful for scheduling.'
      observedGeneration: 1
      reason: Unschedulable
      status: "False"
      type: PodScheduled
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-27T13:17:48Z"
    generateName: moves-78d78df666-
    generation: 1
    labels:
      app: moves
      pod-template-hash: 78d78df666
    name: moves-78d78df666-7bnsp
    namespace: consolidated
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: moves-78d78df666
      uid: 47b97022-ee72-42c3-bd50-320d8681b09d
    uid: 78fef000-51cf-4cc4-a015-34e1612d0135
  spec:
    containers:
    - image: app
      imagePullPolicy: Always
      name: app
      resources:
        requests:
          cpu: "1"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-ldvp4
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: consolidated-k5t2v
    nodeSelector:
      podtide.io/node-group: consolidated
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: kube-api-access-ldvp4
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:50Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:50Z"
      status: "True"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:50Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:50Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:50Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: app
      imageID: ""
      lastState: {}
      name: app
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-27T13:17:50Z"
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-27T13:17:50Z"
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      podtide.io/do-not-disrupt: "true"
    creationTimestamp: "2026-12-27T13:17:51Z"
    generateName: stays-67df8ffbb4-
    generation: 1
    labels:
      app: stays
      pod-template-hash: 67df8ffbb4
    name: stays-67df8ffbb4-rn48k
    namespace: consolidated
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: stays-67df8ffbb4
      uid: f1f26ad6-8bc0-4cd3-b3e9-737378f4f381
    uid: 668f1193-383f-4ce5-bdb9-150b52ca849a
  spec:
    containers:
    - image: app
      imagePullPolicy: Always
      name: app
      resources:
        requests:
          cpu: "2"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-s55q8
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: consolidated-gds5x
    nodeSelector:
      podtide.io/node-group: consolidated
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: kube-api-access-s55q8
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:52Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:52Z"
      status: "True"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:52Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:52Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:52Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: app
      imageID: ""
      lastState: {}
      name: app
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-27T13:17:52Z"
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-27T13:17:52Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-27T13:17:54Z"
    generateName: moves-69b5bffb8b-
    generation: 1
    labels:
      app: moves
      pod-template-hash: 69b5bffb8b
    name: moves-69b5bffb8b-g94bn
    namespace: deleted
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: moves-69b5bffb8b
      uid: f2eb5e2a-b97b-46c8-9655-5e06621759e1
    uid: 7cb60ea1-9e0b-4970-87e2-468e228628d9
  spec:
    containers:
    - image: app
      imagePullPolicy: Always
      name: app
      resources:
        requests:
          cpu: "1"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-7njrg
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: deleted-stsj8
    nodeSelector:
      podtide.io/node-group: deleted
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: kube-api-access-7njrg
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:55Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:56Z"
      status: "True"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:56Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:56Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:56Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: app
      imageID: ""
      lastState: {}
      name: app
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-27T13:17:56Z"
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-27T13:17:56Z"
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      podtide.io/do-not-disrupt: "true"
    creationTimestamp: "2026-12-27T13:17:56Z"
    generateName: stays-6994f6666d-
    generation: 1
    labels:
      app: stays
      pod-template-hash: 6994f6666d
    name: stays-6994f6666d-dsqpq
    namespace: deleted
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: stays-6994f6666d
      uid: 96a3b2da-3204-4832-b223-03f9f8178261
    uid: a1eec0ad-a834-4d45-85dd-6de786f46217
  spec:
    containers:
    - image: app
      imagePullPolicy: Always
      name: app
      resources:
        requests:
          cpu: "2"
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-k6rv2
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: deleted-vpnbf
    nodeSelector:
      podtide.io/node-group: deleted
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: kube-api-access-k6rv2
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:58Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:58Z"
      status: "True"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:58Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:58Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:58Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: app
      imageID: ""
      lastState: {}
      name: app
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-27T13:17:58Z"
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-27T13:17:58Z"
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      podtide.io/applied: env,mark,scheduler
      podtide.io/changes: '{"set":{"env":["spec.containers[app].envFrom[configMap
        podtide-region]"],"mark":["metadata.labels.mark"],"scheduler":["spec.schedulerName"]}}'
      podtide.io/revision: 87cd5b3131f3
    creationTimestamp: "2026-12-27T13:17:26Z"
    generateName: api-6d45488d86-
    generation: 1
    labels:
      app: api
      mark: released
      pod-template-hash: 6d45488d86
    name: api-6d45488d86-frhpl
    namespace: steady
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: api-6d45488d86
      uid: 35ec2f6d-7fab-458d-9927-6d6036fddd78
    uid: 07eb77d2-3351-4f8d-a479-6260ca4d3290
  spec:
    containers:
    - envFrom:
      - configMapRef:
          name: podtide-region
          optional: true
      image: app
      imagePullPolicy: Always
      name: app
      resources:
        requests:
          cpu: 500m
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-x2pht
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: steady-l4ktw
    nodeSelector:
      podtide.io/node-group: steady
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: podtide-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: kube-api-access-x2pht
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:28Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:28Z"
      status: "True"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:28Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:28Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:28Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: app
      imageID: ""
      lastState: {}
      name: app
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-27T13:17:28Z"
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-27T13:17:28Z"
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      podtide.io/applied: env,mark,scheduler
      podtide.io/changes: '{"set":{"env":["spec.containers[app].envFrom[configMap
        podtide-region]"],"mark":["metadata.labels.mark"],"scheduler":["spec.schedulerName"]}}'
      podtide.io/revision: 87cd5b3131f3
    creationTimestamp: "2026-12-27T13:17:25Z"
    generateName: api-6d45488d86-
    generation: 1
    labels:
      app: api
      mark: released
      pod-template-hash: 6d45488d86
    name: api-6d45488d86-k9s2z
    namespace: steady
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: api-6d45488d86
      uid: 35ec2f6d-7fab-458d-9927-6d6036fddd78
    uid: 92d5f939-89db-47be-a8d5-d9422868247c
  spec:
    containers:
    - envFrom:
      - configMapRef:
          name: podtide-region
          optional: true
      image: app
      imagePullPolicy: Always
      name: app
      resources:
        requests:
          cpu: 500m
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-vc4vq
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: steady-l4ktw
    nodeSelector:
      podtide.io/node-group: steady
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: podtide-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: kube-api-access-vc4vq
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:27Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:27Z"
      status: "True"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:27Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:27Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:27Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: app
      imageID: ""
      lastState: {}
      name: app
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-27T13:17:27Z"
    phase: Running
    qosClass: Burstable
    startTime: "2026-12-27T13:17:27Z"
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      podtide.io/applied: env,mark,scheduler
      podtide.io/changes: '{"set":{"env":["spec.containers[db].envFrom[configMap podtide-region]"],"mark":["metadata.labels.mark"],"scheduler":["spec.schedulerName"]}}'
      podtide.io/revision: 87cd5b3131f3
    creationTimestamp: "2026-12-27T13:17:30Z"
    generateName: db-
    generation: 1
    labels:
      app: db
      apps.kubernetes.io/pod-index: "0"
      controller-revision-hash: db-555d4789bb
      mark: released
      statefulset.kubernetes.io/pod-name: db-0
    name: db-0
    namespace: steady
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: db
      uid: 5b0d3854-9ac3-4cd0-adc0-231b08ba6a98
    uid: 457516d6-b224-4f2d-b3cf-0a21a405ecbf
  spec:
    containers:
    - envFrom:
      - configMapRef:
          name: podtide-region
          optional: true
      image: db
      imagePullPolicy: Always
      name: db
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-9vwwb
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostname: db-0
    nodeName: steady-l4ktw
    nodeSelector:
      podtide.io/node-group: steady
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: podtide-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: kube-api-access-9vwwb
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:30Z"
      status: "True"
      type: PodScheduled
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:30Z"
      status: "True"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:30Z"
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:30Z"
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-27T13:17:30Z"
      status: "True"
      type: Ready
    containerStatuses:
    - image: db
      imageID: ""
      lastState: {}
      name: db
      ready: true
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-27T13:17:30Z"
    phase: Running
    qosClass: BestEffort
    startTime: "2026-12-27T13:17:30Z"
- apiVersion: podtide.io/v1alpha1
  kind: NodeRequest
  metadata:
    annotations:
      podtide.io/provider-id: simulated://booting/booting-5mn9c
    creationTimestamp: "2026-12-27T13:18:00Z"
    finalizers:
    - podtide.io/machine
    generateName: booting-
    generation: 1
    labels:
      podtide.io/node-group: booting
    name: booting-5mn9c
    uid: 91617f63-2f93-4156-92d9-00f01623ca73
  spec:
    allocatable:
      cpu: "4"
      ephemeral-storage: 17Gi
      memory: 16Gi
      pods: "110"
    capacityType: on-demand
    group: booting
    machine: small
    pods:
    - booting/waits-5c7687f6f-7mvqw
    pricePerHour: "1"
  status:
    conditions:
    - lastTransitionTime: "2026-12-27T13:18:01Z"
      message: ""
      observedGeneration: 1
      reason: Launched
      status: "True"
      type: Launched
    - lastTransitionTime: "2026-12-27T13:18:01Z"
      message: waiting for the machine to register its node
      observedGeneration: 1
      reason: Launched
      status: "False"
      type: Ready
    phase: Launched
    providerID: simulated://booting/booting-5mn9c
- apiVersion: podtide.io/v1alpha1
  kind: NodeRequest
  metadata:
    annotations:
      podtide.io/provider-id: simulated://consolidated/consolidated-gds5x
    creationTimestamp: "2026-12-27T13:17:51Z"
    finalizers:
    - podtide.io/machine
    generateName: consolidated-
    generation: 1
    labels:
      podtide.io/node-group: consolidated
    name: consolidated-gds5x
    uid: 554a47d3-283f-4b34-9384-c408deab2a6e
  spec:
    allocatable:
      cpu: "4"
      ephemeral-storage: 17Gi
      memory: 16Gi
      pods: "110"
    capacityType: on-demand
    group: consolidated
    machine: small
    pods:
    - consolidated/stays-67df8ffbb4-rn48k
    pricePerHour: "1"
  status:
    conditions:
    - lastTransitionTime: "2026-12-27T13:17:51Z"
      message: ""
      observedGeneration: 1
      reason: Launched
      status: "True"
      type: Launched
    - lastTransitionTime: "2026-12-27T13:17:52Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    nodeName: consolidated-gds5x
    phase: Ready
    providerID: simulated://consolidated/consolidated-gds5x
- apiVersion: podtide.io/v1alpha1
  kind: NodeRequest
  metadata:
    annotations:
      podtide.io/provider-id: simulated://consolidated/consolidated-k5t2v
    creationTimestamp: "2026-12-27T13:17:49Z"
    finalizers:
    - podtide.io/machine
    generateName: consolidated-
    generation: 1
    labels:
      podtide.io/node-group: consolidated
    name: consolidated-k5t2v
    uid: d6faa3a6-257a-4c74-80b4-d02693fdfd9f
  spec:
    allocatable:
      cpu: "4"
      ephemeral-storage: 17Gi
      memory: 16Gi
      pods: "110"
    capacityType: on-demand
    group: consolidated
    machine: small
    pods:
    - consolidated/moves-78d78df666-7bnsp
    pricePerHour: "1"
  status:
    conditions:
    - lastTransitionTime: "2026-12-27T13:17:49Z"
      message: ""
      observedGeneration: 1
      reason: Launched
      status: "True"
      type: Launched
    - lastTransitionTime: "2026-12-27T13:17:50Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    nodeName: consolidated-k5t2v
    phase: Ready
    providerID: simulated://consolidated/consolidated-k5t2v
- apiVersion: podtide.io/v1alpha1
  kind: NodeRequest
  metadata:
    annotations:
      podtide.io/provider-id: simulated://deleted/deleted-stsj8
    creationTimestamp: "2026-12-27T13:17:55Z"
    deletionGracePeriodSeconds: 0
    deletionTimestamp: "2026-12-27T13:18:00Z"
    finalizers:
    - podtide.io/machine
    generateName: deleted-
    generation: 2
    labels:
      podtide.io/node-group: deleted
    name: deleted-stsj8
    uid: 8c360142-cdc9-4515-badc-83697763c4ed
  spec:
    allocatable:
      cpu: "4"
      ephemeral-storage: 17Gi
      memory: 16Gi
      pods: "110"
    capacityType: on-demand
    group: deleted
    machine: small
    pods:
    - deleted/moves-69b5bffb8b-g94bn
    pricePerHour: "1"
  status:
    conditions:
    - lastTransitionTime: "2026-12-27T13:17:55Z"
      message: ""
      observedGeneration: 1
      reason: Launched
      status: "True"
      type: Launched
    - lastTransitionTime: "2026-12-27T13:18:00Z"
      message: waiting for the cordon to take hold
      observedGeneration: 2
      reason: Draining
      status: "False"
      type: Ready
    nodeName: deleted-stsj8
    phase: Draining
    providerID: simulated://deleted/deleted-stsj8
- apiVersion: podtide.io/v1alpha1
  kind: NodeRequest
  metadata:
    annotations:
      podtide.io/provider-id: simulated://deleted/deleted-vpnbf
    creationTimestamp: "2026-12-27T13:17:57Z"
    finalizers:
    - podtide.io/machine
    generateName: deleted-
    generation: 1
    labels:
      podtide.io/node-group: deleted
    name: deleted-vpnbf
    uid: 4f4b3bad-9a83-43cb-9f11-8b6fc8487184
  spec:
    allocatable:
      cpu: "4"
      ephemeral-storage: 17Gi
      memory: 16Gi
      pods: "110"
    capacityType: on-demand
    group: deleted
    machine: small
    pods:
    - deleted/stays-6994f6666d-dsqpq
    pricePerHour: "1"
  status:
    conditions:
    - lastTransitionTime: "2026-12-27T13:17:57Z"
      message: ""
      observedGeneration: 1
      reason: Launched
      status: "True"
      type: Launched
    - lastTransitionTime: "2026-12-27T13:17:58Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    nodeName: deleted-vpnbf
    phase: Ready
    providerID: simulated://deleted/deleted-vpnbf
- apiVersion: podtide.io/v1alpha1
  kind: NodeRequest
  metadata:
    annotations:
      podtide.io/provider-id: simulated://steady/steady-l4ktw
    creationTimestamp: "2026-12-27T13:17:26Z"
    finalizers:
    - podtide.io/machine
    generateName: steady-
    generation: 1
    labels:
      podtide.io/node-group: steady
    name: steady-l4ktw
    uid: dab6cf7b-26bd-4055-990c-312e94747780
  spec:
    allocatable:
      cpu: "4"
      ephemeral-storage: 17Gi
      memory: 16Gi
      pods: "110"
    capacityType: on-demand
    group: steady
    machine: small
    pods:
    - steady/api-6d45488d86-frhpl
    - steady/api-6d45488d86-k9s2z
    pricePerHour: "1"
  status:
    conditions:
    - lastTransitionTime: "2026-12-27T13:17:26Z"
      message: ""
      observedGeneration: 1
      reason: Launched
      status: "True"
      type: Launched
    - lastTransitionTime: "2026-12-27T13:17:27Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    nodeName: steady-l4ktw
    phase: Ready
    providerID: simulated://steady/steady-l4ktw
- apiVersion: podtide.io/v1alpha1
  kind: NodeRequest
  metadata:
    annotations:
      podtide.io/provider-id: simulated://unneeded/unneeded-jh8tm
    creationTimestamp: "2026-12-27T13:17:46Z"
    finalizers:
    - podtide.io/machine
    generateName: unneeded-
    generation: 1
    labels:
      podtide.io/node-group: unneeded
    name: unneeded-jh8tm
    uid: 626bb640-949e-4e9b-881e-92a416a85998
  spec:
    allocatable:
      cpu: "4"
      ephemeral-storage: 17Gi
      memory: 16Gi
      pods: "110"
    capacityType: on-demand
    group: unneeded
    machine: small
    pods:
    - unneeded/gone-c86c594fb-txnrz
    pricePerHour: "1"
  status:
    conditions:
    - lastTransitionTime: "2026-12-27T13:17:46Z"
      message: ""
      observedGeneration: 1
      reason: Launched
      status: "True"
      type: Launched
    - lastTransitionTime: "2026-12-27T13:17:46Z"
      message: ""
      observedGeneration: 1
      reason: Ready
      status: "True"
      type: Ready
    nodeName: unneeded-jh8tm
    phase: Ready
    providerID: simulated://unneeded/unneeded-jh8tm
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
    creationTimestamp: "2026-12-27T13:17:51Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: small
      beta.kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: consolidated-gds5x
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: small
      podtide.io/capacity-type: on-demand
      podtide.io/node-group: consolidated
      topology.disk.csi.azure.com/zone: ""
    name: consolidated-gds5x
    uid: 8a343f3d-a4c9-44dc-87ef-34383f4fcbc7
  spec:
    providerID: simulated://consolidated/consolidated-gds5x
  status:
    allocatable:
      cpu: "4"
      ephemeral-storage: 17Gi
      memory: 16Gi
      pods: "110"
    capacity:
      cpu: "4"
      ephemeral-storage: 17Gi
      memory: 16Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-27T13:17:51Z"
      lastTransitionTime: "2026-12-27T13:17:51Z"
      reason: Simulated
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-27T13:17:51Z"
      lastTransitionTime: "2026-12-27T13:17:51Z"
      reason: Simulated
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-27T13:17:51Z"
      lastTransitionTime: "2026-12-27T13:17:51Z"
      reason: Simulated
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-27T13:17:51Z"
      lastTransitionTime: "2026-12-27T13:17:51Z"
      reason: Simulated
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: simulated
      machineID: ""
      operatingSystem: linux
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
      podtide.io/cordoned: "true"
      podtide.io/draining-since: "2026-12-27T13:17:54.301Z"
      podtide.io/marked-for: underused
      podtide.io/unneeded-since: "2026-12-27T13:17:53.291Z"
    creationTimestamp: "2026-12-27T13:17:49Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: small
      beta.kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: consolidated-k5t2v
      kubernetes.io/os: linux
      node.kubernetes.io/exclude-from-external-load-balancers: podtide
      node.kubernetes.io/instance-type: small
      podtide.io/capacity-type: on-demand
      podtide.io/node-group: consolidated
      topology.disk.csi.azure.com/zone: ""
    name: consolidated-k5t2v
    uid: 66661e91-4bae-49f2-b643-eb4eee2117d7
  spec:
    providerID: simulated://consolidated/consolidated-k5t2v
    taints:
    - effect: PreferNoSchedule
      key: podtide.io/unneeded
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      timeAdded: "2026-12-27T13:17:54Z"
    unschedulable: true
  status:
    allocatable:
      cpu: "4"
      ephemeral-storage: 17Gi
      memory: 16Gi
      pods: "110"
    capacity:
      cpu: "4"
      ephemeral-storage: 17Gi
      memory: 16Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-27T13:17:49Z"
      lastTransitionTime: "2026-12-27T13:17:49Z"
      reason: Simulated
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-27T13:17:49Z"
      lastTransitionTime: "2026-12-27T13:17:49Z"
      reason: Simulated
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-27T13:17:49Z"
      lastTransitionTime: "2026-12-27T13:17:49Z"
      reason: Simulated
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-27T13:17:49Z"
      lastTransitionTime: "2026-12-27T13:17:49Z"
      reason: Simulated
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: simulated
      machineID: ""
      operatingSystem: linux
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
      podtide.io/cordoned: "true"
      podtide.io/draining-since: "2026-12-27T13:18:00.112Z"
      podtide.io/marked-for: deleted
    creationTimestamp: "2026-12-27T13:17:55Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: small
      beta.kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: deleted-stsj8
      kubernetes.io/os: linux
      node.kubernetes.io/exclude-from-external-load-balancers: podtide
      node.kubernetes.io/instance-type: small
      podtide.io/capacity-type: on-demand
      podtide.io/node-group: deleted
      topology.disk.csi.azure.com/zone: ""
    name: deleted-stsj8
    uid: 5904f2d4-a354-4dc9-a9cb-2c60c6a8b03b
  spec:
    providerID: simulated://deleted/deleted-stsj8
    taints:
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      timeAdded: "2026-12-27T13:18:00Z"
    unschedulable: true
  status:
    allocatable:
      cpu: "4"
      ephemeral-storage: 17Gi
      memory: 16Gi
      pods: "110"
    capacity:
      cpu: "4"
      ephemeral-storage: 17Gi
      memory: 16Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-27T13:17:55Z"
      lastTransitionTime: "2026-12-27T13:17:55Z"
      reason: Simulated
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-27T13:17:55Z"
      lastTransitionTime: "2026-12-27T13:17:55Z"
      reason: Simulated
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-27T13:17:55Z"
      lastTransitionTime: "2026-12-27T13:17:55Z"
      reason: Simulated
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-27T13:17:55Z"
      lastTransitionTime: "2026-12-27T13:17:55Z"
      reason: Simulated
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: simulated
      machineID: ""
      operatingSystem: linux
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
    creationTimestamp: "2026-12-27T13:17:57Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: small
      beta.kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: deleted-vpnbf
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: small
      podtide.io/capacity-type: on-demand
      podtide.io/node-group: deleted
      topology.disk.csi.azure.com/zone: ""
    name: deleted-vpnbf
    uid: 070b6ab7-b735-455d-8dc7-cc8afa1555d2
  spec:
    providerID: simulated://deleted/deleted-vpnbf
  status:
    allocatable:
      cpu: "4"
      ephemeral-storage: 17Gi
      memory: 16Gi
      pods: "110"
    capacity:
      cpu: "4"
      ephemeral-storage: 17Gi
      memory: 16Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-27T13:17:57Z"
      lastTransitionTime: "2026-12-27T13:17:57Z"
      reason: Simulated
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-27T13:17:57Z"
      lastTransitionTime: "2026-12-27T13:17:57Z"
      reason: Simulated
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-27T13:17:57Z"
      lastTransitionTime: "2026-12-27T13:17:57Z"
      reason: Simulated
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-27T13:17:57Z"
      lastTransitionTime: "2026-12-27T13:17:57Z"
      reason: Simulated
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: simulated
      machineID: ""
      operatingSystem: linux
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
    creationTimestamp: "2026-12-27T13:17:26Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: small
      beta.kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: steady-l4ktw
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: small
      podtide.io/capacity-type: on-demand
      podtide.io/node-group: steady
      topology.disk.csi.azure.com/zone: ""
    name: steady-l4ktw
    uid: 1e7cb205-6d3d-4ebd-9cc2-fde009c11637
  spec:
    providerID: simulated://steady/steady-l4ktw
  status:
    allocatable:
      cpu: 3800m
      ephemeral-storage: 17Gi
      memory: 16Gi
      pods: "110"
    capacity:
      cpu: 3800m
      ephemeral-storage: 17Gi
      memory: 16Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-27T13:17:26Z"
      lastTransitionTime: "2026-12-27T13:17:26Z"
      reason: Simulated
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-27T13:17:26Z"
      lastTransitionTime: "2026-12-27T13:17:26Z"
      reason: Simulated
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-27T13:17:26Z"
      lastTransitionTime: "2026-12-27T13:17:26Z"
      reason: Simulated
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-27T13:17:26Z"
      lastTransitionTime: "2026-12-27T13:17:26Z"
      reason: Simulated
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: simulated
      machineID: ""
      operatingSystem: linux
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      node.alpha.kubernetes.io/ttl: "0"
      podtide.io/marked-for: empty
      podtide.io/unneeded-since: "2026-12-27T13:17:47.893Z"
    creationTimestamp: "2026-12-27T13:17:46Z"
    labels:
      beta.kubernetes.io/arch: amd64
      beta.kubernetes.io/instance-type: small
      beta.kubernetes.io/os: linux
      kubernetes.io/arch: amd64
      kubernetes.io/hostname: unneeded-jh8tm
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: small
      podtide.io/capacity-type: on-demand
      podtide.io/node-group: unneeded
      topology.disk.csi.azure.com/zone: ""
    name: unneeded-jh8tm
    uid: 10825e0f-3342-41bc-8970-e609e62bbb0e
  spec:
    providerID: simulated://unneeded/unneeded-jh8tm
    taints:
    - effect: PreferNoSchedule
      key: podtide.io/unneeded
  status:
    allocatable:
      cpu: "4"
      ephemeral-storage: 17Gi
      memory: 16Gi
      pods: "110"
    capacity:
      cpu: "4"
      ephemeral-storage: 17Gi
      memory: 16Gi
      pods: "110"
    conditions:
    - lastHeartbeatTime: "2026-12-27T13:17:46Z"
      lastTransitionTime: "2026-12-27T13:17:46Z"
      reason: Simulated
      status: "False"
      type: MemoryPressure
    - lastHeartbeatTime: "2026-12-27T13:17:46Z"
      lastTransitionTime: "2026-12-27T13:17:46Z"
      reason: Simulated
      status: "False"
      type: DiskPressure
    - lastHeartbeatTime: "2026-12-27T13:17:46Z"
      lastTransitionTime: "2026-12-27T13:17:46Z"
      reason: Simulated
      status: "False"
      type: PIDPressure
    - lastHeartbeatTime: "2026-12-27T13:17:46Z"
      lastTransitionTime: "2026-12-27T13:17:46Z"
      reason: Simulated
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: amd64
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: simulated
      machineID: ""
      operatingSystem: linux
      osImage: ""
      systemUUID: ""
stoppedAt: "2026-12-27T13:18:02Z"
