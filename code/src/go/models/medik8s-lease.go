// The lease that Medik8s' operators hold on a node.
//
//rbacproof:model github.com/medik8s/common/pkg/lease
package lease

import (
	"context"
	"rbacproof"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type manager struct{ client client.Client }

func NewManager(c client.Client, _ ...any) (*manager, error) {
	rbacproof.Read(c, &corev1.Namespace{})
	return &manager{c}, c.Create(context.TODO(), &corev1.Namespace{})
}

var NewManagerWithCustomLogger = NewManager

func (m *manager) GetLease(_, _ any) (any, error) {
	return rbacproof.Unknown, rbacproof.Read(m.client, &coordinationv1.Lease{})
}

func (m *manager) RequestLease(ctx context.Context, _, _ any) error {
	if _, err := m.GetLease(nil, nil); apierrors.IsNotFound(err) {
		return m.client.Create(ctx, &coordinationv1.Lease{})
	}
	return m.client.Update(ctx, &coordinationv1.Lease{})
}

func (m *manager) InvalidateLease(ctx context.Context, _ any) error {
	m.GetLease(nil, nil)
	return m.client.Delete(ctx, &coordinationv1.Lease{})
}
