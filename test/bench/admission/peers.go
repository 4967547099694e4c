package main

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/open-policy-agent/gatekeeper/v3/apis/mutations/unversioned"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/mutation"
	"github.com/open-policy-agent/gatekeeper/v3/pkg/mutation/mutators"
	mutationtypes "github.com/open-policy-agent/gatekeeper/v3/pkg/mutation/types"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	"sigs.k8s.io/yaml"
)

// servePeer serves on controller-runtime's webhook server, with facts from an informer cache, as both peers would.
func servePeer(ctx context.Context) error {
	config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(*peerHome, "sandbox", "kubeconfig"))
	if err != nil {
		return err
	}
	facts, err := cache.New(config, cache.Options{})
	if err != nil {
		return err
	}
	go func() { check(facts.Start(ctx)) }()
	facts.WaitForCacheSync(ctx)

	handler := admission.WithDefaulter[*corev1.Pod](scheme.Scheme, plain{facts})
	if *peer == "gatekeeper" {
		handler = &admission.Webhook{Handler: newGatekeeper(facts)}
	}
	host, portText, _ := net.SplitHostPort(*address)
	port, _ := strconv.Atoi(portText)
	pair, err := tls.LoadX509KeyPair(filepath.Join(*peerHome, "tls.crt"), filepath.Join(*peerHome, "tls.key"))
	if err != nil {
		return err
	}
	server := webhook.NewServer(webhook.Options{Host: host, Port: port, TLSOpts: []func(*tls.Config){func(config *tls.Config) {
		config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &pair, nil }
	}}})
	server.Register("/mutate", handler)
	return server.Start(ctx)
}

const waitContainerYAML = `{name: podtide-wait, image: "podtide:latest", imagePullPolicy: IfNotPresent, command: [/podtide-wait],
    resources: {requests: {cpu: 50m, memory: 32Mi}, limits: {memory: 32Mi}},
    securityContext: {runAsNonRoot: true, runAsUser: 65532, allowPrivilegeEscalation: false, readOnlyRootFilesystem: true,
      capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}}`

var waitContainer = func() (container corev1.Container) {
	check(yaml.Unmarshal([]byte(waitContainerYAML), &container))
	return container
}()

// plain makes the five changes in Go, for these pods only: it has no opt-outs, conflicts or checks.
type plain struct{ facts client.Reader }

func (p plain) Default(ctx context.Context, pod *corev1.Pod) error {
	var (
		lease   coordinationv1.Lease
		globals corev1.ConfigMapList
		claim   corev1.PersistentVolumeClaim
		volume  corev1.PersistentVolume
	)
	spec := &pod.Spec
	if err := errors.Join(
		p.facts.Get(ctx, client.ObjectKey{Name: pod.Namespace}, &corev1.Namespace{}),
		p.facts.Get(ctx, client.ObjectKey{Namespace: "podtide-system", Name: "podtide-scheduler"}, &lease),
		p.facts.List(ctx, &globals, client.InNamespace("podtide-system"), client.MatchingLabels{"podtide.io/global-env": "true"}),
		p.facts.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: spec.Volumes[0].PersistentVolumeClaim.ClaimName}, &claim),
	); err != nil {
		return err
	}
	if err := p.facts.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, &volume); err != nil {
		return err
	}
	if time.Since(lease.Spec.RenewTime.Time) < time.Minute && spec.SchedulerName == corev1.DefaultSchedulerName {
		spec.SchedulerName = "podtide-scheduler"
	}
	if slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return !c.Resources.Limits.Name("nvidia.com/gpu", "").IsZero() }) {
		spec.Tolerations = append(spec.Tolerations,
			corev1.Toleration{Key: "nvidia.com/gpu", Operator: "Exists", Effect: "NoSchedule"},
			corev1.Toleration{Key: "sku", Operator: "Equal", Value: "gpu", Effect: "NoSchedule"})
	}
	inZone := corev1.NodeSelectorRequirement{
		Key: corev1.LabelTopologyZone, Operator: "In", Values: volume.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Values,
	}
	spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{inZone}}},
	}}}
	for i := range spec.Containers {
		for _, global := range globals.Items {
			spec.Containers[i].EnvFrom = append(spec.Containers[i].EnvFrom, corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{
				LocalObjectReference: corev1.LocalObjectReference{Name: "podtide-" + global.Name}, Optional: new(true),
			}})
		}
	}
	waiting := waitContainer
	waiting.Args = append([]string{"--"}, strings.Split(pod.Annotations["podtide.io/wait-for"], ", ")...)
	spec.InitContainers = append(spec.InitContainers, waiting)
	pod.Annotations["podtide.io/applied"] = "env,gpu,scheduler,wait,zone"
	return nil
}

// gatekeeper runs Gatekeeper's mutation package. Its own handler is unexported; this one leaves out its metrics and exclusions.
type gatekeeper struct {
	facts  client.Reader
	system *mutation.System
}

func newGatekeeper(facts client.Reader) gatekeeper {
	spec := func(name, rest string, into any) {
		encoded, err := yaml.YAMLToJSON(fmt.Appendf(nil,
			`{metadata: {name: %s}, spec: {applyTo: [{groups: [""], versions: [v1], kinds: [Pod]}], %s}}`, name, rest))
		check(errors.Join(err, json.Unmarshal(encoded, into)))
	}
	var scheduler, wait unversioned.Assign
	var gpu unversioned.ModifySet
	spec("scheduler", `location: spec.schedulerName, parameters: {assign: {value: podtide-scheduler}}`, &scheduler)
	spec("wait", `location: "spec.initContainers[name: podtide-wait]", parameters: {assign: {value: `+waitContainerYAML+`}}`, &wait)
	spec("gpu", `location: spec.tolerations, parameters: {operation: merge, values: {fromList: [
		{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}, {key: sku, operator: Equal, value: gpu, effect: NoSchedule}]}}`, &gpu)

	system := mutation.NewSystem(mutation.SystemOpts{})
	add := func(mutator mutationtypes.Mutator, err error) {
		check(err)
		check(system.Upsert(mutator))
	}
	add(mutators.MutatorForAssign(&scheduler))
	add(mutators.MutatorForAssign(&wait))
	add(mutators.MutatorForModifySet(&gpu))
	return gatekeeper{facts, system}
}

func (g gatekeeper) Handle(ctx context.Context, request admission.Request) admission.Response {
	pod := &mutationtypes.Mutable{
		Object: &unstructured.Unstructured{}, Namespace: &corev1.Namespace{},
		Username: request.UserInfo.Username, Source: mutationtypes.SourceTypeOriginal, Operation: request.Operation,
	}
	err := errors.Join(g.facts.Get(ctx, client.ObjectKey{Name: request.Namespace}, pod.Namespace), pod.Object.UnmarshalJSON(request.Object.Raw))
	if err == nil {
		_, err = g.system.Mutate(ctx, pod)
	}
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, encode(pod.Object.Object))
}
