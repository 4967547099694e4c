package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"
)

const (
	distinctPods = 1000
	// whole has all five pod policies on. part has those that Gatekeeper can express.
	whole, part = "whole", "part"
	zone        = "us-east-1b"
	controller  = "system:serviceaccount:kube-system:replicaset-controller"
)

const factsYAML = `{apiVersion: v1, kind: Namespace, metadata: {name: whole, labels: {podtide.io/inject: enabled, team: ml}}}
{apiVersion: v1, kind: Namespace, metadata: {name: part, labels: {podtide.io/inject: enabled, policy.podtide.io/zone: disabled, policy.podtide.io/env: disabled}}}
{apiVersion: v1, kind: Namespace, metadata: {name: others}}
{apiVersion: v1, kind: ConfigMap, metadata: {name: region, namespace: podtide-system, labels: {podtide.io/global-env: "true"}}, data: {AWS_REGION: us-east-1}}
{apiVersion: v1, kind: PersistentVolume, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-1}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.ebs.csi.aws.com/zone, operator: In, values: [us-east-1b]}]}]}}}}
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: whole}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: data}}
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: part}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: data}}`

func (b *bench) createFacts(ctx context.Context) error {
	for line := range strings.Lines(factsYAML) {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(line), object); err != nil {
			return err
		}
		if err := b.client.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

// podYAML is a Deployment's pod as the API server sends it, defaults included. NUM makes each one distinct.
const podYAML = `
apiVersion: v1
kind: Pod
metadata:
  generateName: model-NUM-5d9f7c6b8-
  labels: {app.kubernetes.io/name: model-NUM, app.kubernetes.io/instance: serving-NUM, app.kubernetes.io/version: 2.NUM.0,
    app.kubernetes.io/managed-by: Helm, helm.sh/chart: model-server-1.4.2, pod-template-hash: 5d9f7c6b8}
  annotations:
    podtide.io/wait-for: tcp://db-NUM:5432, http://features-NUM/healthz
    prometheus.io/scrape: "true"
    prometheus.io/port: "9090"
    checksum/config: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f0NUM
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: model-NUM-5d9f7c6b8, uid: 0b1c2d3e-4f50-6172-8394-a5b6c7d8NUM, controller: true, blockOwnerDeletion: true}
spec:
  containers:
    - name: model
      image: registry.example.com/ml/model-server:2.NUM.0
      args: [serve, --model=/data/model-NUM, --port=8080, --metrics-port=9090, --max-batch=32]
      ports: [{name: http, containerPort: 8080, protocol: TCP}, {name: metrics, containerPort: 9090, protocol: TCP}]
      env:
        - {name: POD_NAME, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
        - {name: POD_IP, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: status.podIP}}}
        - {name: DATABASE_PASSWORD, valueFrom: {secretKeyRef: {name: db-NUM, key: password}}}
        - {name: DATABASE_URL, value: "postgres://model@db-NUM:5432/features?sslmode=require"}
        - {name: FEATURE_STORE_URL, value: "http://features-NUM/api/v2"}
        - {name: MODEL_NAME, value: ranking-NUM}
        - {name: MODEL_BUCKET, value: "s3://example-models/ranking/NUM"}
        - {name: LOG_LEVEL, value: info}
        - {name: LOG_FORMAT, value: json}
        - {name: OTEL_SERVICE_NAME, value: model-NUM}
        - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://collector.observability:4317"}
        - {name: OTEL_RESOURCE_ATTRIBUTES, value: "team=ml,tier=serving,version=2.NUM.0"}
      resources:
        requests: {cpu: "2", memory: 8Gi, nvidia.com/gpu: "1"}
        limits: {memory: 8Gi, nvidia.com/gpu: "1"}
      volumeMounts:
        - {name: data, mountPath: /data}
        - {name: config, mountPath: /etc/model, readOnly: true}
        - {name: scratch, mountPath: /tmp}
        - &token {name: kube-api-access-NUM, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
      livenessProbe: &probe {httpGet: {path: /healthz, port: http, scheme: HTTP}, timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3}
      readinessProbe: *probe
      securityContext: &security {runAsNonRoot: true, allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      imagePullPolicy: IfNotPresent
    - name: logs
      image: registry.example.com/platform/log-shipper:3.1.4
      args: [--config=/etc/model/logs.yaml]
      env: [{name: NODE_NAME, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}, {name: STREAM, value: model-NUM}]
      resources: {requests: {cpu: 50m, memory: 64Mi}, limits: {memory: 64Mi}}
      volumeMounts: [{name: config, mountPath: /etc/model, readOnly: true}, {name: scratch, mountPath: /tmp}, *token]
      securityContext: *security
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      imagePullPolicy: IfNotPresent
  volumes:
    - {name: data, persistentVolumeClaim: {claimName: data}}
    - {name: config, configMap: {name: model-NUM, defaultMode: 420}}
    - {name: scratch, emptyDir: {}}
    - name: kube-api-access-NUM
      projected:
        defaultMode: 420
        sources:
          - serviceAccountToken: {expirationSeconds: 3607, path: token}
          - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
          - downwardAPI: {items: [{path: namespace, fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}}]}
  tolerations:
    - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
    - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  securityContext: {fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
  serviceAccountName: model-NUM
  serviceAccount: model-NUM
  schedulerName: default-scheduler
  restartPolicy: Always
  dnsPolicy: ClusterFirst
  terminationGracePeriodSeconds: 30
  priority: 0
  preemptionPolicy: PreemptLowerPriority
  enableServiceLinks: true
`

func podJSON(number int, namespace string) []byte {
	var pod corev1.Pod
	check(yaml.UnmarshalStrict([]byte(strings.ReplaceAll(podYAML, "NUM", fmt.Sprint(1000+number))), &pod))
	pod.Namespace = namespace
	return encode(pod)
}

func reviews(namespace string) [][]byte {
	bodies := make([][]byte, distinctPods)
	for i := range bodies {
		bodies[i] = encode(admissionv1.AdmissionReview{
			TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
			Request: &admissionv1.AdmissionRequest{
				UID: types.UID(fmt.Sprint("request-", i)), Namespace: namespace, Operation: admissionv1.Create,
				Kind:     metav1.GroupVersionKind{Version: "v1", Kind: "Pod"},
				Resource: metav1.GroupVersionResource{Version: "v1", Resource: "pods"},
				UserInfo: authenticationv1.UserInfo{Username: controller},
				Object:   runtime.RawExtension{Raw: podJSON(i, namespace)},
			},
		})
	}
	return bodies
}

// opaInputs gives OPA the facts that the other servers must look up.
func opaInputs() [][]byte {
	bodies := make([][]byte, distinctPods)
	for i := range bodies {
		bodies[i] = fmt.Appendf(nil, `{"input":{"object":%s,`+
			`"namespace":{"name":%q,"labels":{"podtide.io/inject":"enabled","team":"ml"},"annotations":{}},`+
			`"request":{"operation":"CREATE","userInfo":{"username":%q,"uid":"","groups":[],"extra":{}}},`+
			`"facts":{"volumes":[{"claim":"data","persistentVolume":"data","storageClass":"","zones":[%q]}],`+
			`"globalEnv":[{"name":"region","mirror":"podtide-region","nameTaken":false}],`+
			`"scheduler":{"alive":true,"lease":"podtide-system/podtide-scheduler"}}}}`, podJSON(i, whole), whole, controller, zone)
	}
	return bodies
}

func encode(value any) []byte {
	encoded, err := json.Marshal(value)
	check(err)
	return encoded
}

// check panics on an error. It is for errors that only a bug in the benchmark can cause.
func check(err error) {
	if err != nil {
		panic(err)
	}
}
