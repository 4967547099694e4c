package certs

import (
	"net/url"

	registrationv1 "k8s.io/api/admissionregistration/v1"
)

// SecretName names the Secret, in Podtide's namespace, that holds the certificate.
const SecretName = "podtide-webhook-tls"

// ServerName returns the name that the API server expects in a webhook's certificate, or "" if there is none.
func ServerName(target registrationv1.WebhookClientConfig) string {
	if target.Service != nil {
		return target.Service.Name + "." + target.Service.Namespace + ".svc"
	}
	if target.URL != nil {
		if address, err := url.Parse(*target.URL); err == nil {
			return address.Hostname()
		}
	}
	return ""
}
