// What Knative's generated reconcilers use.
//
//rbacproof:model knative.dev/pkg/controller
//rbacproof:model knative.dev/pkg/reconciler
//rbacproof:model knative.dev/pkg/injection
package controller

import (
	"context"
	"rbacproof"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
)

func NewContext(ctx context.Context, r interface{ Reconcile(any, any) error }, _ any) any {
	go r.Reconcile(ctx, rbacproof.Unknown)
	return rbacproof.Unknown
}

func GetEventRecorder(any) record.EventRecorder { return rbacproof.Unknown }

func GetConfig(any) *rest.Config { return rbacproof.Unknown }

func WithEventRecorder(ctx context.Context, _ any) context.Context { return ctx }

func PreProcessReconcile(...any) {}

func PostProcessReconcile(...any) {}

func RetryUpdateConflicts(attempt func(int) error) error { return attempt(rbacproof.Unknown) }
