package mutation_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/podtide/podtide/internal/mutation"
	"github.com/podtide/podtide/internal/mutation/policy"
)

const widgetCRD = `apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
	spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, storage: true, schema: {openAPIV3Schema: {
		type: object, properties: {spec: {type: object, x-kubernetes-validations: [{rule: self.region == oldSelf.region}], properties: {
			size: {type: string, enum: [small, large]}, region: {type: string},
			class: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]},
			tags: {type: array, x-kubernetes-list-type: set, items: {type: string}},
			steps: {type: array, items: {type: string}},
			routes: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [port, protocol], items: {type: object,
				properties: {port: {type: integer}, protocol: {type: string, default: TCP}, to: {type: string}}}}}}}}}}]}`

func declaring(kinds, rules string) *policy.Set {
	source := "package podtide.policies.p\n" + rules
	if kinds != "" {
		source = "# METADATA\n# custom: {kinds: [" + kinds + "]}\n" + source
	}
	set := must(policy.Compile(policy.Files{Root: "mine", Content: map[string][]byte{"p.rego": []byte(source)}}))
	for _, p := range set.Policies {
		if p.Name == "p" {
			return set.Only(p)
		}
	}
	panic("the policy did not load")
}

func TestOtherKinds(t *testing.T) {
	const (
		label    = `defaults contains {"metadata": {"labels": {"a": "b"}}}`
		labelled = `metadata: {labels: {a: b}}`
		service  = `apiVersion: v1, kind: Service, spec: {ports: [{name: dns, port: 53}]}`
		claim    = `apiVersion: v1, kind: PersistentVolumeClaim, `
		widget   = `apiVersion: example.com/v1, kind: Widget, `
		job      = `apiVersion: batch/v1, kind: Job, spec: {template: {spec: {containers: [{name: a, image: a}]`
		debugged = `apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: a}], ephemeralContainers: [{name: old, image: a}`
	)
	for _, test := range []struct {
		name, kinds, rules, namespaceLabels, user string
		// stored makes it an update. want is a JSON merge patch of what should change.
		object, stored, want, message string
	}{
		{name: "a policy that declares nothing doesn't see a Service", rules: label, object: service},
		{name: "a declared kind is seen", kinds: "Service", rules: label, object: service, want: labelled},
		{name: "a declaration replaces the default kinds", kinds: "Service", rules: label, object: job + `}}}`},
		{name: "a kind of the same name in another group is not seen", kinds: "Service", rules: label, object: `apiVersion: serving.knative.dev/v1, kind: Service`},
		{name: "a namespace that has not opted in is left alone", kinds: "Service", rules: label, object: service, namespaceLabels: "x: y1"},
		{name: "an object can opt out", kinds: "Service", rules: label, object: service + `, metadata: {annotations: {podtide.io/skip: p}}`},
		{name: "an object that is being deleted is left alone", kinds: "Service", rules: `deny contains "no"`, object: service + `, metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}`},
		{name: "Podtide's own writes are left alone", kinds: "Service", rules: `deny contains "no"`, object: service, user: "system:serviceaccount:podtide-system:podtide-controllers"},
		{name: "an account of that name elsewhere is not Podtide", kinds: "Service", rules: label, object: service, user: "system:serviceaccount:shop:podtide-controllers", want: labelled},
		{name: "audit mode only warns", kinds: "Service", rules: label, object: service, namespaceLabels: "podtide.io/inject: audit", message: "audit: policy p would change metadata.labels.a"},
		{name: "a Service's ports merge by number and protocol", kinds: "Service", object: service,
			rules: `defaults contains {"spec": {"ports": [{"port": 53, "appProtocol": "dns"}, {"name": "udp", "port": 53, "protocol": "UDP"}]}}`,
			want:  `spec: {ports: [{name: dns, port: 53, appProtocol: dns}, {name: udp, port: 53, protocol: UDP}]}`},
		{name: "an invalid Service is not produced", kinds: "Service", object: service, rules: `defaults contains {"spec": {"ports": [{"port": 80}]}}`, message: "port 80 needs a name"},
		{name: "bytes are text", kinds: "Secret", object: `apiVersion: v1, kind: Secret`, rules: `defaults contains {"data": {"a": "Yg=="}}`, want: `data: {a: Yg==}`},
		{name: "a Job is seen whole, and its template merges as a pod does", kinds: "batch/Job", object: job + `}}}`,
			rules: `defaults contains {"spec": {"backoffLimit": 1, "template": {"spec": {"containers": [{"name": "a", "workingDir": "/"}]}}}}`,
			want:  `spec: {backoffLimit: 1, template: {spec: {containers: [{name: a, image: a, workingDir: /}]}}}`},
		{name: "a workload's pods are seen after the workload", kinds: "Pod, batch/Job", object: job + `}}}`,
			rules: `defaults contains {"spec": {"template": {"spec": {"hostname": "h"}}}} if input.object.kind == "Job"
				defaults contains {"spec": {"subdomain": input.object.spec.hostname}}`,
			want: `spec: {template: {metadata: {annotations: {podtide.io/applied: p}}, spec: {hostname: h, subdomain: h}}}`},
		{name: "a Deployment's ReplicaSet keeps its template", kinds: "apps/ReplicaSet", rules: `defaults contains {"spec": {"template": {"spec": {"hostname": "h"}}}}`,
			object: `apiVersion: apps/v1, kind: ReplicaSet, metadata: {ownerReferences: [{kind: Deployment}]}, spec: {template: {spec: {}}}`, message: "leaves out spec.template.spec.hostname"},

		{name: "a Namespace needs no opt-in, and is its own input.namespace", kinds: "Namespace", object: `apiVersion: v1, kind: Namespace, metadata: {name: b}`,
			rules: `defaults contains {"metadata": {"labels": {"a": input.namespace.name}}}`, want: labelled},
		{name: "a Namespace can opt out", kinds: "Namespace", rules: label, object: `apiVersion: v1, kind: Namespace, metadata: {name: b, labels: {podtide.io/inject: disabled}}`},
		{name: "kube-system is left alone", kinds: "Namespace", rules: label, object: `apiVersion: v1, kind: Namespace, metadata: {name: kube-system}`},
		{name: "a kind with no namespace ignores the default one", kinds: "storage.k8s.io/StorageClass", rules: label + ` if input.namespace.name == ""`, namespaceLabels: "x: y1",
			object: `apiVersion: storage.k8s.io/v1, kind: StorageClass`, want: labelled},

		{name: "a custom resource's lists merge as its CRD says", kinds: "example.com/Widget", object: widget + `spec: {tags: [a], steps: [a], routes: [{port: 1}]}`,
			rules: `overrides contains {"spec": {"tags": ["b"], "steps": ["b"], "routes": [{"port": 1, "protocol": "TCP", "to": "x"}, {"port": 2}]}}`,
			want:  `spec: {tags: [a, b], steps: [b], routes: [{port: 1, protocol: TCP, to: x}, {port: 2}]}`},
		{name: "a CRD's enum is checked", kinds: "example.com/Widget", object: widget + `spec: {}`, rules: `defaults contains {"spec": {"size": "huge"}}`, message: `spec.size must be one of "small", "large"`},
		{name: "an entry needs its keys", kinds: "example.com/Widget", object: widget + `spec: {}`, rules: `defaults contains {"spec": {"routes": [{"to": "x"}]}}`, message: "needs a port"},
		{name: "without a CRD a list is one value", kinds: "example.com/Gadget", object: `apiVersion: example.com/v1, kind: Gadget, spec: {tags: [a]}`,
			rules: `overrides contains {"spec": {"tags": ["b"]}}`, want: `spec: {tags: [b]}`, message: "add the CRD of example.com/Gadget"},

		{name: "an update sees the stored object", kinds: "Service", object: service, stored: service + `, metadata: {name: b}`, want: labelled,
			rules: `defaults contains {"metadata": {"labels": {"a": input.oldObject.metadata.name}}} if input.request.operation == "UPDATE"`},
		{name: "an update leaves an immutable field alone", kinds: "PersistentVolumeClaim", object: claim + `spec: {}`, stored: claim + `spec: {}`,
			rules: label + "\n" + `defaults contains {"spec": {"storageClassName": "fast"}}`, want: labelled, message: "leaves out spec.storageClassName"},
		{name: "a Service that becomes a load balancer gets its class", kinds: "Service", object: `apiVersion: v1, kind: Service, spec: {type: LoadBalancer}`, stored: service,
			rules: `defaults contains {"spec": {"loadBalancerClass": "internal"}}`, want: `spec: {loadBalancerClass: internal}`},
		{name: "one that is a load balancer already does not", kinds: "Service", object: `apiVersion: v1, kind: Service, spec: {type: LoadBalancer}`, stored: `apiVersion: v1, kind: Service, spec: {type: LoadBalancer}`,
			rules: label + "\n" + `defaults contains {"spec": {"loadBalancerClass": "internal"}}`, want: labelled, message: "leaves out spec.loadBalancerClass"},
		{name: "an immutable field that a manifest lacks is set again", kinds: "PersistentVolumeClaim", object: claim + `spec: {}`,
			stored: claim + `metadata: {annotations: {podtide.io/applied: p}}, spec: {storageClassName: fast}`,
			rules:  `defaults contains {"spec": {"storageClassName": "fast"}}`, want: `spec: {storageClassName: fast}`},
		{name: "an allowed change to a Job's template lets no other in", kinds: "batch/Job", object: job + `, nodeSelector: {a: b}}}}`, stored: job + `}}}`,
			rules: `defaults contains {"spec": {"template": {"spec": {"hostname": "h"}}}}`, message: "leaves out spec.template.spec.hostname"},
		{name: "an immutable ConfigMap keeps its data", kinds: "ConfigMap", object: `apiVersion: v1, kind: ConfigMap, immutable: true`, stored: `apiVersion: v1, kind: ConfigMap, immutable: true`,
			rules: `defaults contains {"data": {"a": "b"}}`, message: "leaves out data.a"},
		{name: "a CRD's transition rules make fields immutable", kinds: "example.com/Widget", object: widget + `spec: {class: a}`, stored: widget + `spec: {class: a}`,
			rules: `overrides contains {"spec": {"class": "b", "region": "b", "size": "small"}}`, want: `spec: {size: small}`, message: "leaves out spec.class, spec.region"},
		{name: "an immutable field is not removed with its parent", kinds: "example.com/Widget", object: widget + `spec: {class: a}`, stored: widget + `spec: {class: a}`,
			rules: `overrides contains {"spec": null}`, message: "leaves out spec"},
		{name: "$merge leaves an immutable field alone", kinds: "example.com/Widget", object: widget + `spec: {class: a}`, stored: widget + `spec: {class: a}`,
			rules: `overrides contains {"spec": {"$merge": {"class": "b", "size": "small"}}}`, want: `spec: {size: small}`, message: "leaves out spec.class"},
		{name: "$replace leaves an immutable field alone", kinds: "example.com/Widget", object: widget + `spec: {class: a}`, stored: widget + `spec: {class: a}`,
			rules: `overrides contains {"spec": {"$replace": {"size": "small"}}}`, message: "leaves out spec"},
		{name: "$append restores an immutable list", kinds: "PersistentVolumeClaim", object: claim + `spec: {accessModes: [A]}`,
			stored: claim + `metadata: {annotations: {podtide.io/applied: p}}, spec: {accessModes: [A, B]}`,
			rules:  `overrides contains {"spec": {"accessModes": {"$append": ["B"]}}}`, want: `spec: {accessModes: [A, B]}`},

		{name: "$at edits only a new ephemeral container", kinds: "Pod/ephemeralcontainers", object: debugged + `, {name: new, image: a}]}`, stored: debugged + `]}`,
			rules: `overrides contains {"spec": {"ephemeralContainers": {"$at": {"0": {"image": "b"}, "1": {"image": "b"}}}}}`,
			want:  `metadata: null, spec: {ephemeralContainers: [{name: old, image: a}, {name: new, image: b}]}`},
		{name: "$prepend moves no ephemeral container", kinds: "Pod/ephemeralcontainers", object: debugged + `, {name: new, image: a}]}`, stored: debugged + `]}`,
			rules: `overrides contains {"spec": {"ephemeralContainers": {"$prepend": [{"name": "new", "image": "b"}]}}}`,
			want:  `metadata: null, spec: {ephemeralContainers: [{name: old, image: a}, {name: new, image: b}]}`},
		{name: "only a new ephemeral container changes", kinds: "Pod/ephemeralcontainers", object: debugged + `, {name: new, image: a}]}`, stored: debugged + `]}`,
			rules: label + "\n" + `overrides contains {"spec": {"ephemeralContainers": [{"name": c.name, "image": input.request.subResource}]}} if some c in input.object.spec.ephemeralContainers`,
			want:  `metadata: null, spec: {ephemeralContainers: [{name: old, image: a}, {name: new, image: ephemeralcontainers}]}`},
		{name: "an ephemeral container gets no resources", kinds: "Pod/ephemeralcontainers", object: debugged + `]}`,
			rules: `defaults contains {"spec": {"ephemeralContainers": [{"name": "old", "resources": {"limits": {"cpu": "1"}}}]}}`, message: "old can't have resources"},
	} {
		t.Run(test.name, func(t *testing.T) {
			mutator := testCase{cluster: []string{widgetCRD}, namespaceLabels: test.namespaceLabels}.mutator()
			mutator.Policies = declaring(test.kinds, test.rules)
			request := mutation.Request{Object: object(test.object), Namespace: "shop"}
			request.UserInfo.Username = test.user
			if test.stored != "" {
				request.OldObject = object(test.stored)
			}
			result := must(mutator.Mutate(t.Context(), request))

			want := must(json.Marshal(object(test.object)))
			if test.want != "" {
				for _, change := range []string{`metadata: {annotations: {podtide.io/applied: p}}`, test.want} {
					want = must(jsonpatch.MergePatch(want, must(json.Marshal(object(change)))))
				}
			}
			if diff := gocmp.Diff(must(mutation.Decode(want)), result.Object); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if got := fmt.Sprint(result.Warnings, result.Denials); !strings.Contains(got, cmp.Or(test.message, "[] []")) {
				t.Errorf("the messages are %s, want %q", got, test.message)
			}
			checkPatch(t, request.Object, result)
			request.Object = result.Object
			if again := must(mutator.Mutate(t.Context(), request)); len(again.Patch) > 0 {
				t.Errorf("a second call patches %v", again.Patch)
			}
		})
	}
}

func TestApplyingAManifestAgainUnderANewRevisionChangesNothing(t *testing.T) {
	mutator := testCase{}.mutator()
	mutator.Policies = declaring("Service", `overrides contains {"spec": {"type": "ClusterIP"}}`)
	request := mutation.Request{Object: object(`apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: NodePort}`), Namespace: "shop"}
	mutator.Policies.Revision = "one"
	request.OldObject = must(mutator.Mutate(t.Context(), request)).Object
	mutator.Policies.Revision = "two"
	if diff := gocmp.Diff(request.OldObject, must(mutator.Mutate(t.Context(), request)).Object); diff != "" {
		t.Errorf("(-stored +applied):\n%s", diff)
	}
}
