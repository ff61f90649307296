// Crossplane's reconciler for a provider's configuration.
//
//rbacproof:model github.com/crossplane/crossplane-runtime/pkg/reconciler/providerconfig
package providerconfig

import (
	"rbacproof"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
)

func NewReconciler(mgr any, kinds resource.ProviderConfigKinds, _ ...any) any {
	rbacproof.Inform(mgr, kinds.Config, rbacproof.Unknown, "")
	rbacproof.Inform(mgr, kinds.UsageList, rbacproof.Unknown, "")
	rbacproof.Call(mgr, "update", kinds.Config, rbacproof.Unknown, rbacproof.Unknown)
	rbacproof.Call(mgr, "update", kinds.Config, rbacproof.Unknown, rbacproof.Unknown, "status")
	rbacproof.Call(mgr, "delete", kinds.UsageList, rbacproof.Unknown, rbacproof.Unknown)
	return rbacproof.Unknown
}
