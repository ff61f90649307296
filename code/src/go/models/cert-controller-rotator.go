// Keeps the certificate of a webhook in a Secret, and its authority in what refers to the webhook.
//
//rbacproof:model github.com/open-policy-agent/cert-controller/pkg/rotator
package rotator

import (
	"rbacproof"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	Validating           = "validatingwebhookconfigurations.admissionregistration.k8s.io"
	Mutating             = "mutatingwebhookconfigurations.admissionregistration.k8s.io"
	CRDConversion        = "customresourcedefinitions.apiextensions.k8s.io"
	APIService           = "apiservices.apiregistration.k8s.io"
	ExternalDataProvider = "providers.externaldata.gatekeeper.sh"
)

type WebhookInfo struct{ Name, Type string }

type CertRotator struct {
	SecretKey client.ObjectKey
	Webhooks  []WebhookInfo
}

func AddRotator(mgr any, r *CertRotator) error {
	for _, webhook := range r.Webhooks {
		resource := webhook.Type
		if resource == "" {
			resource = Validating
		}
		rbacproof.Inform(mgr, resource, "", "")
		rbacproof.Call(mgr, "update", resource, "", webhook.Name)
	}
	rbacproof.Inform(mgr, "secrets", r.SecretKey.Namespace, "")
	return rbacproof.Call(mgr, "update", "secrets", r.SecretKey.Namespace, r.SecretKey.Name)
}
