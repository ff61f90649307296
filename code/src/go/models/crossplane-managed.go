// Crossplane's reconciler for a managed resource.
//
//rbacproof:model github.com/crossplane/crossplane-runtime/pkg/reconciler/managed
package managed

import (
	"context"
	"rbacproof"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
)

func NewReconciler(mgr ctrl.Manager, kind any, _ ...any) any {
	rbacproof.Inform(mgr, kind, rbacproof.Unknown, "")
	rbacproof.Call(mgr, "update", kind, rbacproof.Unknown, rbacproof.Unknown)
	rbacproof.Call(mgr, "update", kind, rbacproof.Unknown, rbacproof.Unknown, "status")
	if rbacproof.Whether("a managed resource refers to another") {
		rbacproof.Call(mgr, "patch", kind, rbacproof.Unknown, rbacproof.Unknown)
	}
	if rbacproof.Whether("a managed resource asks for its connection details") {
		resource.NewAPIPatchingApplicator(mgr.GetClient()).Apply(context.TODO(), &corev1.Secret{})
	}
	return rbacproof.Unknown
}

type connector interface {
	Connect(context.Context, any) (external, error)
}

type external interface {
	Observe(context.Context, any)
	Create(context.Context, any)
	Update(context.Context, any)
	Delete(context.Context, any)
}

func WithExternalConnector(c connector) any {
	ctx := context.TODO()
	system, _ := c.Connect(ctx, rbacproof.Unknown)
	system.Observe(ctx, rbacproof.Unknown)
	system.Create(ctx, rbacproof.Unknown)
	system.Update(ctx, rbacproof.Unknown)
	system.Delete(ctx, rbacproof.Unknown)
	return rbacproof.Unknown
}

var WithExternalConnecter, WithTypedExternalConnector = WithExternalConnector, WithExternalConnector
