// The helper of Cluster API and of Flux that patches whatever has changed in an object.
//
//rbacproof:model sigs.k8s.io/cluster-api/util/patch
//rbacproof:model sigs.k8s.io/cluster-api/util/deprecated/v1beta1/patch
//rbacproof:model github.com/fluxcd/pkg/runtime/patch
package patch

import (
	"context"
	"rbacproof"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

type Helper struct{ client client.Client }

type SerialPatcher = Helper

func NewHelper(_ any, c client.Client) (*Helper, error) { return &Helper{c}, nil }

func NewSerialPatcher(_ any, c client.Client) *Helper { return &Helper{c} }

func (h *Helper) Patch(ctx context.Context, object client.Object, _ ...any) error {
	if err := h.client.Patch(ctx, object, nil); err != nil {
		return err
	}
	if rbacproof.ChangesStatus(object, nil) {
		return h.client.Status().Patch(ctx, object, nil)
	}
	return nil
}
