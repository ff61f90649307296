// The helpers of controller-runtime that make an object or change it.
//
//rbacproof:model sigs.k8s.io/controller-runtime
//rbacproof:model sigs.k8s.io/controller-runtime/pkg/controller/controllerutil
//rbacproof:model sigs.k8s.io/multicluster-runtime
package controllerutil

import (
	"context"
	"rbacproof"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

func CreateOrUpdate(ctx context.Context, c client.Client, object client.Object, mutate func() error) (any, error) {
	isThere, err := ensure(c, object, mutate)
	if isThere && err == nil && rbacproof.Changes(mutate) {
		err = c.Update(ctx, object)
	}
	return rbacproof.Unknown, err
}

func CreateOrPatch(ctx context.Context, c client.Client, object client.Object, mutate func() error) (any, error) {
	isThere, err := ensure(c, object, mutate)
	if isThere && err == nil && rbacproof.Changes(mutate) {
		err = c.Patch(ctx, object, nil)
		if err == nil && rbacproof.ChangesStatus(object, mutate) {
			err = c.Status().Patch(ctx, object, nil)
		}
	}
	return rbacproof.Unknown, err
}

func ensure(c client.Client, object client.Object, mutate func() error) (bool, error) {
	absence := rbacproof.Read(c, object)
	if client.IgnoreNotFound(absence) != nil {
		return false, absence
	}
	if err := mutate(); err != nil {
		return false, err
	}
	if absence != nil {
		return false, rbacproof.CreateIfAbsent(c, object)
	}
	return true, nil
}
