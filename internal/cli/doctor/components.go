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

// component can be disabled in an install. Each one has its own Lease.
type component string

const (
	webhook   component = "webhook"
	nodes     component = "nodes"
	hours     component = "hours"
	scheduler component = "scheduler"
)

var components = []component{webhook, nodes, hours, scheduler}

type state int

const (
	on state = iota
	off
	// unknown means that the user lacks a permission that is needed to tell.
	unknown
)

func (p component) deployment() string {
	if p == nodes || p == hours {
		return prefix + "controllers"
	}
	return prefix + string(p)
}

// stateOf trusts the Deployments, because a Lease remains after its component is disabled. With no Deployments, as in a sandbox, it uses the Leases.
func (in *Input) stateOf(p component) state {
	lease := in.leaseOf(p)
	switch {
	// The API server calls the webhook for as long as its configuration exists.
	case p == webhook && in.Configuration.Value != nil, in.deploymentOf(p) != nil, lease != nil && facts.IsHeld(lease, in.Now):
		return on
	case len(in.Deployments.Value) > 0:
		return off
	case in.Deployments.MissingPermission != "", in.Leases.MissingPermission != "":
		return unknown
	case lease != nil:
		return on
	}
	return off
}

func (in *Input) deploymentOf(p component) *appsv1.Deployment {
	for i := range in.Deployments.Value {
		if d := &in.Deployments.Value[i]; d.Name == p.deployment() && (p == scheduler || runs(d, p)) {
			return d
		}
	}
	return nil
}

// runs reads --components, written with or without "=". Without it, `podtide serve` runs every component.
func runs(d *appsv1.Deployment, p component) bool {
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

func (in *Input) leaseOf(p component) *coordinationv1.Lease {
	for i := range in.Leases.Value {
		if lease := &in.Leases.Value[i]; lease.Name == prefix+string(p) {
			return lease
		}
	}
	return nil
}

func desiredReplicas(d *appsv1.Deployment) int32 { return ptr.Deref(d.Spec.Replicas, 1) }

func componentsAreInstalled(in *Input) []Finding {
	if other := serviceNamespace(in.Configuration.Value); other != "" && other != in.Namespace {
		return found(Failed, "the webhook's Service is in %s, not in %s", other, in.Namespace).fix("pass -n %s", other).asList()
	}
	disabled := slices.DeleteFunc(slices.Clone(components), func(p component) bool { return in.stateOf(p) != off })
	if len(disabled) == len(components) {
		return found(Failed, "Podtide is not installed in namespace %s", in.Namespace).fix("install the chart, or name Podtide's namespace with -n").asList()
	}
	var findings []Finding
	switch {
	case in.Deployments.MissingPermission != "":
		findings = forbidden(in.Deployments.MissingPermission).asList()
	case len(in.Deployments.Value) == 0:
		findings = found(Unchecked, "there are no Deployments, so Podtide runs outside the cluster, as it does in a sandbox").asList()
	}
	for i := range in.Deployments.Value {
		// This is only a warning. The leaders check fails if the component is not working.
		if d := &in.Deployments.Value[i]; d.Status.AvailableReplicas < desiredReplicas(d) {
			findings = append(findings, found(Warning, "%s has %d of its %d replicas available", d.Name, d.Status.AvailableReplicas, desiredReplicas(d)).
				fix("see why with: kubectl -n %s describe pods -l app.kubernetes.io/component=%s", in.Namespace, strings.TrimPrefix(d.Name, prefix)))
		}
	}
	findings = orPassed(findings, "every Deployment has all its replicas")
	for _, p := range disabled {
		if groups := len(in.Groups.Value); p == nodes && groups > 0 {
			findings = append(findings, found(Warning, "the nodes component is disabled, so no NodeGroup is scaled").fix("enable it in the chart, or delete the NodeGroups"))
		} else {
			findings = append(findings, found(Off, "the %s component is disabled", p))
		}
	}
	return findings
}

func crdsAreServed(in *Input) []Finding {
	if len(in.MissingKinds) > 0 {
		return found(Failed, "the API server doesn't serve %s", strings.Join(in.MissingKinds, ", ")).fix("install or upgrade the chart, which holds the CRDs").asList()
	}
	return found(Passed, "the API server serves all of Podtide's kinds").asList()
}

func componentsHaveLeaders(in *Input) (findings []Finding) {
	for _, p := range []component{webhook, nodes, hours} {
		if in.stateOf(p) != off {
			findings = append(findings, in.leaderOf(p))
		}
	}
	return slices.Compact(findings)
}

func (in *Input) leaderOf(p component) Finding {
	lease := in.leaseOf(p)
	switch {
	case in.Leases.MissingPermission != "":
		return forbidden(in.Leases.MissingPermission)
	case lease != nil && facts.IsHeld(lease, in.Now):
		return found(Passed, "the leader of %s is %s", p, *lease.Spec.HolderIdentity)
	case in.stateOf(p) == unknown:
		return forbidden(in.Deployments.MissingPermission + ", to tell whether " + string(p) + " is down or disabled")
	}
	finding := found(Failed, "%s has never had a leader", p)
	if lease != nil && lease.Spec.RenewTime != nil {
		finding = found(Failed, "%s has had no leader since %s", p, lease.Spec.RenewTime.UTC().Format(time.RFC3339))
	}
	if d := in.deploymentOf(p); d != nil && desiredReplicas(d) == 0 {
		return finding.fix("it is scaled to zero; run: kubectl -n %s scale deployment/%s --replicas=2", in.Namespace, d.Name)
	}
	return finding.fix("see why with: %s", in.logsOf(p))
}

func (in *Input) logsOf(p component) string {
	return "kubectl -n " + in.Namespace + " logs deployment/" + p.deployment()
}
