// Keeps the configuration of a Knative webhook for defaulting.
//
//rbacproof:model knative.dev/pkg/webhook/resourcesemantics/defaulting
package defaulting

import (
	"os"
	"rbacproof"
)

func NewAdmissionController(_ any, name string, _ ...any) any {
	const configurations = "mutatingwebhookconfigurations.admissionregistration.k8s.io"
	namespace := os.Getenv("SYSTEM_NAMESPACE")
	rbacproof.Inform(nil, "secrets", namespace, "")
	rbacproof.Call(nil, "get", "namespaces", "", namespace)
	rbacproof.Inform(nil, configurations, "", "")
	rbacproof.Call(nil, "update", configurations, "", name)
	return rbacproof.Unknown
}
