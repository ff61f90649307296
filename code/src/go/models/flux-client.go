// The clients of Flux's controllers. One that impersonates needs nothing else of the controller's own account.
//
//rbacproof:model github.com/fluxcd/pkg/runtime/client
package client

import (
	"rbacproof"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
)

func GetConfigOrDie(any) *rest.Config { return ctrl.GetConfigOrDie() }

func NewDynamicRESTMapper(any) (any, error) { return rbacproof.Unknown, nil }

type Impersonator struct{ client any }

func NewImpersonator(c any, _ ...any) *Impersonator { return &Impersonator{c} }

func (i *Impersonator) CanImpersonate(any) bool {
	return rbacproof.Read(i.client, &corev1.ServiceAccount{}) == nil
}

func (i *Impersonator) GetClient(any) (any, any, error) {
	if rbacproof.Whether("an object names a ServiceAccount to act as") {
		rbacproof.Call(nil, "impersonate", "serviceaccounts", rbacproof.Unknown, rbacproof.Unknown)
	}
	if rbacproof.Whether("an object names a kubeconfig") {
		rbacproof.Read(i.client, &corev1.Secret{})
	}
	return i.client, rbacproof.Unknown, nil
}
