// Keeps the certificate of a Knative webhook.
//
//rbacproof:model knative.dev/pkg/webhook/certificates
package certificates

import (
	"os"
	"rbacproof"
)

func NewController(_, _ any) any {
	namespace := os.Getenv("SYSTEM_NAMESPACE")
	rbacproof.Inform(nil, "secrets", namespace, "")
	rbacproof.Call(nil, "update", "secrets", namespace, rbacproof.Unknown)
	return rbacproof.Unknown
}
