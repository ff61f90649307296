// A reconciler that Knative's generator has written for another project's kind.
//
//rbacproof:model .../injection/reconciler/*/*/*
//rbacproof:model .../injection/kube/reconciler/*/*/*
package reconciler

import "rbacproof"

type finalizer interface{ FinalizeKind(any, any) any }

type reconciler interface{ ReconcileKind(any, any) any }

func NewImpl(_ any, r reconciler, options ...func(any) any) any {
	kind := rbacproof.ImportedKind()
	rbacproof.Inform(nil, kind, rbacproof.Unknown, "")
	rbacproof.Event(nil, rbacproof.Unknown)
	options[0](rbacproof.Unknown)
	r.ReconcileKind(rbacproof.Unknown, rbacproof.Unknown)
	if rbacproof.Whether("the reconciler changes the status") {
		rbacproof.Call(nil, "get", kind, rbacproof.Unknown, rbacproof.Unknown)
		rbacproof.Call(nil, "update", kind, rbacproof.Unknown, rbacproof.Unknown, "status")
	}
	if r, ok := r.(finalizer); ok {
		rbacproof.Call(nil, "patch", kind, rbacproof.Unknown, rbacproof.Unknown)
		r.FinalizeKind(rbacproof.Unknown, rbacproof.Unknown)
	}
	return rbacproof.Unknown
}
