package doctor

import (
	"crypto/x509"
	"strings"
	"time"

	"github.com/podtide/podtide/api/v1alpha1"
	"github.com/podtide/podtide/internal/mutation/certs"
)

func webhookAnswers(in *Input) []Finding {
	configuration, probe := in.Configuration.Value, in.Probe.Value
	switch {
	case in.Configuration.Lacks != "":
		return forbidden(in.Configuration.Lacks).alone()
	case configuration == nil && in.stateOf(webhook) == unknown:
		return found(Off, "there is no MutatingWebhookConfiguration %s", configurationName).alone()
	case configuration == nil || len(configuration.Webhooks) == 0:
		return found(Failed, "no webhook is registered as %s, so no pod is shaped", configurationName).fix("upgrade the chart, which puts it back").alone()
	case in.Probe.Lacks != "":
		return forbidden(in.Probe.Lacks).alone()
	case probe.Namespace == "":
		return found(Unchecked, "no namespace has opted in, so the API server never calls the webhook").
			fix("kubectl label namespace NAME %s=%s, or =%s to change no pod", v1alpha1.LabelInject, v1alpha1.ModeEnabled, v1alpha1.ModeAudit).alone()
	case probe.Answered:
		return found(Passed, "it answered a dry run in namespace %s", probe.Namespace).alone()
	}
	const fix = "see that its pods are ready, and that firewalls and NetworkPolicies let the control plane reach them; " +
		"if it can't reach pod addresses, run the webhook with hostNetwork"
	switch {
	case probe.Refusal == "":
		return found(Failed, "it did not answer a dry run in namespace %s, so pods are admitted unshaped", probe.Namespace).fix(fix).alone()
	case strings.Contains(probe.Refusal, `failed calling webhook "`+configuration.Webhooks[0].Name+`"`):
		return found(Failed, "it did not answer, so pods are refused: %s", probe.Refusal).fix(fix).alone()
	}
	return found(Unchecked, "a dry run in namespace %s was refused with no word from the webhook: %s", probe.Namespace, probe.Refusal).
		fix("opt in a namespace that admits a plain Deployment").alone()
}

func certificateIsTrusted(in *Input) []Finding {
	switch {
	case in.Configuration.Lacks != "":
		return forbidden(in.Configuration.Lacks).alone()
	case in.Configuration.Value == nil:
		return found(Unchecked, "there is no webhook configuration to check it against").alone()
	case in.Certificate.Lacks != "":
		return forbidden(in.Certificate.Lacks).alone()
	}
	const fix = "the webhook keeps it, or cert-manager if it is used; see why not with: %s, or: kubectl -n %s describe certificate"
	mend := func(f Finding) []Finding { return f.fix(fix, in.logsOf(webhook), in.Namespace).alone() }
	chain := certs.Decode(in.Certificate.Value)
	if len(chain) == 0 {
		return mend(found(Failed, "the Secret %s is absent, or holds no certificate", secretName))
	}
	leaf, expires := chain[0], chain[0].NotAfter.UTC().Format(time.RFC3339)
	if in.Now.After(leaf.NotAfter) {
		return mend(found(Failed, "it expired at %s", expires))
	}
	for _, hook := range in.Configuration.Value.Webhooks {
		if _, err := leaf.Verify(x509.VerifyOptions{
			DNSName: certs.Dialled(hook.ClientConfig), Roots: poolOf(certs.Decode(hook.ClientConfig.CABundle)), Intermediates: poolOf(chain[1:]), CurrentTime: in.Now,
		}); err != nil {
			return mend(found(Failed, "the API server doesn't trust it for %s: %v", hook.Name, err))
		}
	}
	// Podtide and cert-manager both renew when a third of its life is left.
	if leaf.NotAfter.Sub(in.Now) < leaf.NotAfter.Sub(leaf.NotBefore)/6 {
		return mend(found(Warning, "it expires at %s, and should have been renewed", expires))
	}
	return found(Passed, "the API server trusts it, and it lasts until %s", expires).alone()
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, trusted := range certificates {
		pool.AddCert(trusted)
	}
	return pool
}

func newestRevisionServes(in *Input) []Finding {
	status := in.Revision.Value
	serving := "revision " + status.Revision + " still serves"
	if status.Revision == "" {
		serving = "no policy serves"
	}
	var finding Finding
	switch {
	case in.Revision.Lacks != "":
		return forbidden(in.Revision.Lacks).alone()
	case status.Refused != "":
		finding = found(Failed, "revision %s is refused, and %s: %s", status.Refused, serving, status.Problem).fix("mend it; `podtide policy test` shows the same fault")
	case status.Problem != "":
		finding = found(Failed, "%s can't be read, and %s: %s", status.Source, serving, status.Problem).fix("check its address, and the credentials in its Secret")
	case status.Revision == "" && in.stateOf(webhook) == unknown:
		return found(Unchecked, "no webhook has reported a revision in namespace %s", in.Namespace).fix("if Podtide is elsewhere, pass -n").alone()
	case status.Revision == "":
		finding = found(Failed, "no webhook has reported a revision").fix("see why with: %s", in.logsOf(webhook))
	default:
		finding = found(Passed, "revision %s from %s serves", status.Revision, status.Source)
	}
	if stuck := in.Missed.Value.Stuck; stuck > 0 {
		return []Finding{finding, found(Warning, "pods that are stuck because they were admitted unshaped: %d", stuck).fix("`podtide status` lists them; delete them, so that they are made again")}
	}
	return finding.alone()
}
