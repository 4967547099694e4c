package doctor

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"

	"github.com/podtide/podtide/internal/mutation/facts"
)

// part is something that an install may switch off. Each has a Lease of its own.
type part string

const (
	webhook   part = "webhook"
	nodes     part = "nodes"
	hours     part = "hours"
	scheduler part = "scheduler"
)

var parts = []part{webhook, nodes, hours, scheduler}

type state int

const (
	on state = iota
	off
	// unknown is for want of a right.
	unknown
)

func (p part) deployment() string {
	if p == nodes || p == hours {
		return prefix + "controllers"
	}
	return prefix + string(p)
}

// stateOf goes by the Deployments, since a Lease outlives its part. Where there are none, as in a sandbox, it goes by the Leases.
func (in *Input) stateOf(p part) state {
	lease := in.leaseOf(p)
	switch {
	// A configuration that is left behind is still called.
	case p == webhook && in.Configuration.Value != nil, in.deploymentOf(p) != nil, lease != nil && facts.IsHeld(lease, in.Now):
		return on
	case len(in.Deployments.Value) > 0:
		return off
	case in.Deployments.Lacks != "", in.Leases.Lacks != "":
		return unknown
	case lease != nil:
		return on
	}
	return off
}

func (in *Input) deploymentOf(p part) *appsv1.Deployment {
	for i := range in.Deployments.Value {
		if d := &in.Deployments.Value[i]; d.Name == p.deployment() && (p == scheduler || runs(d, p)) {
			return d
		}
	}
	return nil
}

// runs reads --components, in either of its spellings. Without it, `podtide serve` runs every part.
func runs(d *appsv1.Deployment, p part) bool {
	var named []string
	for _, container := range d.Spec.Template.Spec.Containers {
		args := slices.Concat(container.Command, container.Args)
		for i, arg := range args {
			if list, joined := strings.CutPrefix(arg, "--components="); joined {
				named = append(named, strings.Split(list, ",")...)
			} else if i > 0 && args[i-1] == "--components" {
				named = append(named, strings.Split(arg, ",")...)
			}
		}
	}
	return len(named) == 0 || slices.Contains(named, string(p))
}

func (in *Input) leaseOf(p part) *coordinationv1.Lease {
	for i := range in.Leases.Value {
		if lease := &in.Leases.Value[i]; lease.Name == prefix+string(p) {
			return lease
		}
	}
	return nil
}

func wantedReplicas(d *appsv1.Deployment) int32 { return ptr.Deref(d.Spec.Replicas, 1) }

func partsAreInstalled(in *Input) []Finding {
	if other := serviceNamespace(in.Configuration.Value); other != "" && other != in.Namespace {
		return found(Failed, "the webhook's Service is in %s, not in %s", other, in.Namespace).fix("pass -n %s", other).alone()
	}
	switchedOff := slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return in.stateOf(p) != off })
	if len(switchedOff) == len(parts) {
		return found(Failed, "no part of Podtide is in namespace %s", in.Namespace).fix("install the chart, or name Podtide's namespace with -n").alone()
	}
	var findings []Finding
	switch {
	case in.Deployments.Lacks != "":
		findings = forbidden(in.Deployments.Lacks).alone()
	case len(in.Deployments.Value) == 0:
		findings = found(Unchecked, "there are no Deployments, so Podtide runs outside the cluster, as it does in a sandbox").alone()
	}
	for i := range in.Deployments.Value {
		// Whether the part works is for its Lease to say.
		if d := &in.Deployments.Value[i]; d.Status.AvailableReplicas < wantedReplicas(d) {
			findings = append(findings, found(Warning, "%s has %d of its %d replicas available", d.Name, d.Status.AvailableReplicas, wantedReplicas(d)).
				fix("see why with: kubectl -n %s describe pods -l app.kubernetes.io/component=%s", in.Namespace, strings.TrimPrefix(d.Name, prefix)))
		}
	}
	findings = orPassed(findings, "every Deployment has all its replicas")
	for _, p := range switchedOff {
		if groups := len(in.Groups.Value); p == nodes && groups > 0 {
			findings = append(findings, found(Warning, "nodes is switched off, so no NodeGroup grows or shrinks").fix("switch it on in the chart, or delete the NodeGroups"))
		} else {
			findings = append(findings, found(Off, "%s is switched off", p))
		}
	}
	return findings
}

func crdsAreServed(in *Input) []Finding {
	if len(in.MissingKinds) > 0 {
		return found(Failed, "the API server doesn't serve %s", strings.Join(in.MissingKinds, ", ")).fix("install or upgrade the chart, which holds the CRDs").alone()
	}
	return found(Passed, "the API server serves all of Podtide's kinds").alone()
}

func partsHaveLeaders(in *Input) (findings []Finding) {
	for _, p := range []part{webhook, nodes, hours} {
		if in.stateOf(p) != off {
			findings = append(findings, in.leaderOf(p))
		}
	}
	return slices.Compact(findings)
}

func (in *Input) leaderOf(p part) Finding {
	lease := in.leaseOf(p)
	switch {
	case in.Leases.Lacks != "":
		return forbidden(in.Leases.Lacks)
	case lease != nil && facts.IsHeld(lease, in.Now):
		return found(Passed, "%s is led by %s", p, *lease.Spec.HolderIdentity)
	case in.stateOf(p) == unknown:
		return forbidden(in.Deployments.Lacks + ", to tell whether " + string(p) + " is down or switched off")
	}
	finding := found(Failed, "%s has never had a leader", p)
	if lease != nil && lease.Spec.RenewTime != nil {
		finding = found(Failed, "%s has had no leader since %s", p, lease.Spec.RenewTime.UTC().Format(time.RFC3339))
	}
	if d := in.deploymentOf(p); d != nil && wantedReplicas(d) == 0 {
		return finding.fix("it is scaled to zero; run: kubectl -n %s scale deployment/%s --replicas=2", in.Namespace, d.Name)
	}
	return finding.fix("see why with: %s", in.logsOf(p))
}

func (in *Input) logsOf(p part) string {
	return "kubectl -n " + in.Namespace + " logs deployment/" + p.deployment()
}
