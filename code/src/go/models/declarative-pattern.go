// The reconciler that applies the manifests of a channel.
//
//rbacproof:model sigs.k8s.io/kubebuilder-declarative-pattern/pkg/patterns/declarative
package declarative

import (
	"context"
	"rbacproof"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type Reconciler struct {
	manager ctrl.Manager
	example client.Object
}

var prunes bool

func WithApplyPrune() any {
	prunes = true
	return rbacproof.Unknown
}

func (r *Reconciler) Init(mgr ctrl.Manager, example client.Object, _ ...any) error {
	r.manager, r.example = mgr, example
	return nil
}

func (r *Reconciler) Reconcile(ctx context.Context, _ any) (ctrl.Result, error) {
	rbacproof.Read(r.manager.GetClient(), r.example)
	c, objects := rbacproof.Client(r.manager), rbacproof.Manifests("channels/packages")
	rbacproof.Read(c, objects)
	if err := c.Patch(ctx, objects, client.Apply); err != nil {
		return ctrl.Result{}, err
	}
	if prunes {
		c.List(ctx, objects)
		c.Delete(ctx, objects)
	}
	return ctrl.Result{}, c.Status().Update(ctx, r.example)
}

func WatchChildren(any) error {
	return rbacproof.Call(nil, "watch", rbacproof.Manifests("channels/packages"), rbacproof.Unknown, "")
}
