// Flux's server-side apply.
//
//rbacproof:model github.com/fluxcd/pkg/ssa
package ssa

import (
	"context"
	"rbacproof"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

type ResourceManager struct{ client client.Client }

func NewResourceManager(c client.Client, _, _ any) *ResourceManager { return &ResourceManager{c} }

func (m *ResourceManager) Client() client.Client { return m.client }

func (m *ResourceManager) GetOwnerLabels(_, _ string) any { return rbacproof.Unknown }

func (m *ResourceManager) Apply(ctx context.Context, object, _ any) (any, error) {
	rbacproof.Read(m.client, object)
	if rbacproof.Whether("an object is replaced by force") {
		m.client.Delete(ctx, object)
	}
	return rbacproof.Unknown, m.client.Patch(ctx, object, client.Apply)
}

func (m *ResourceManager) ApplyAll(ctx context.Context, objects []any, _ any) (any, error) {
	return m.Apply(ctx, objects[0], nil)
}

func (m *ResourceManager) ApplyAllStaged(ctx context.Context, objects []any, _ any) (any, error) {
	return m.Apply(ctx, objects[0], nil)
}

func (m *ResourceManager) Delete(ctx context.Context, object, _ any) (any, error) {
	rbacproof.Read(m.client, object)
	return rbacproof.Unknown, m.client.Delete(ctx, object)
}

func (m *ResourceManager) DeleteAll(ctx context.Context, objects []any, _ any) (any, error) {
	return m.Delete(ctx, objects[0], nil)
}
