package manifest

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	kubectlyaml "sigs.k8s.io/yaml"
)

var dumpPods = flag.Int("pods", 15_000, "how many pods BenchmarkDump reads")

const runningPod = `apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2027-03-15T07:00:00Z"
  labels: {app: web, pod-template-hash: 6d4cf56db6}
  name: web-NUMBER
  namespace: shop
  ownerReferences: [{apiVersion: apps/v1, controller: true, kind: ReplicaSet, name: web-6d4cf56db6, uid: 0b1c6f0e-52a4-4b7e-9d52-1f3a5c7e9b20}]
  resourceVersion: "48213"
  uid: 7f9e1d2c-3b4a-4c5d-8e6f-0a1b2c3d4e5f
spec:
  containers:
  - env: [{name: LOG, value: info}, {name: PORT, value: "8080"}]
    image: example.com/shop/web:1.42.0
    name: web
    ports: [{containerPort: 8080, protocol: TCP}]
    resources: {limits: {memory: 512Mi}, requests: {cpu: 250m, memory: 512Mi}}
    volumeMounts: [{mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: api, readOnly: true}]
  nodeName: node-17
  schedulerName: default-scheduler
  tolerations:
  - {effect: NoExecute, key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: 300}
  - {effect: NoExecute, key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 300}
  volumes: [{name: api, projected: {sources: [{serviceAccountToken: {expirationSeconds: 3607, path: token}}]}}]
status:
  conditions:
  - {lastTransitionTime: "2027-03-15T07:00:04Z", status: "True", type: Ready}
  - {lastTransitionTime: "2027-03-15T07:00:00Z", status: "True", type: PodScheduled}
  containerStatuses: [{image: "example.com/shop/web:1.42.0", name: web, ready: true, restartCount: 0, state: {running: {startedAt: "2027-03-15T07:00:03Z"}}}]
  phase: Running
`

// BenchmarkDump reads what `kubectl get pods -A -o json` and `-o yaml` print.
func BenchmarkDump(b *testing.B) {
	compact := mustParse(b, runningPod)[0].JSON
	var indented bytes.Buffer
	block, err := kubectlyaml.JSONToYAML(append(append([]byte("["), compact...), ']'))
	if err != nil || json.Indent(&indented, compact, "        ", "    ") != nil {
		b.Fatal(err)
	}
	for _, format := range []struct{ name, head, item, between, tail string }{
		{"json", `{"apiVersion": "v1", "items": [`, indented.String(), ",\n", `], "kind": "List"}`},
		{"yaml", "apiVersion: v1\nitems:\n", string(block), "", "kind: List\n"},
	} {
		b.Run(format.name, func(b *testing.B) {
			items := make([]string, *dumpPods)
			for i := range items {
				items[i] = strings.Replace(format.item, "NUMBER", fmt.Sprint(i), 1)
			}
			path, dump := filepath.Join(b.TempDir(), "dump"), []byte(format.head+strings.Join(items, format.between)+format.tail)
			if err := os.WriteFile(path, dump, 0o600); err != nil {
				b.Fatal(err)
			}
			fileSize := len(dump)
			var reader *Reader
			for b.Loop() {
				docs, err := Read([]string{path}, nil)
				if err == nil {
					reader, err = NewReader(docs)
				}
				if err != nil || len(reader.byKey) != *dumpPods {
					b.Fatal(len(docs), err)
				}
			}
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			runtime.KeepAlive(reader)
			b.ReportMetric(float64(fileSize>>20), "file-MiB")
			b.ReportMetric(float64(memory.HeapAlloc>>20), "held-MiB")
		})
	}
}
