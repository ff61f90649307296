// Whether an object may refer to one in another namespace.
//
//rbacproof:model github.com/fluxcd/pkg/runtime/acl
package acl

import (
	"rbacproof"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type Authorization struct{ client client.Client }

func NewAuthorization(c client.Client) *Authorization { return &Authorization{c} }

func (a *Authorization) HasAccessToRef(...any) error {
	return rbacproof.Read(a.client, &corev1.Namespace{})
}
