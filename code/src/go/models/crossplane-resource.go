// Crossplane's ways to write an object.
//
//rbacproof:model github.com/crossplane/crossplane-runtime/pkg/resource
package resource

import (
	"context"
	"rbacproof"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type APIPatchingApplicator struct{ client client.Client }

func NewAPIPatchingApplicator(c client.Client) *APIPatchingApplicator {
	return &APIPatchingApplicator{c}
}

func (a *APIPatchingApplicator) Apply(ctx context.Context, object client.Object, _ ...any) error {
	if err := rbacproof.Read(a.client, object); apierrors.IsNotFound(err) {
		return rbacproof.CreateIfAbsent(a.client, object)
	}
	return a.client.Patch(ctx, object, nil)
}

type APIUpdatingApplicator struct{ client client.Client }

func NewAPIUpdatingApplicator(c client.Client) *APIUpdatingApplicator {
	return &APIUpdatingApplicator{c}
}

func (a *APIUpdatingApplicator) Apply(ctx context.Context, object client.Object, _ ...any) error {
	if err := rbacproof.Read(a.client, object); apierrors.IsNotFound(err) {
		return rbacproof.CreateIfAbsent(a.client, object)
	}
	return a.client.Update(ctx, object)
}

type Applicator interface {
	Apply(context.Context, client.Object, ...any) error
}

type ClientApplicator struct {
	client.Client
	Applicator
}

type APIFinalizer struct{ client client.Client }

func NewAPIFinalizer(c client.Client, _ string) *APIFinalizer { return &APIFinalizer{c} }

func (f *APIFinalizer) AddFinalizer(ctx context.Context, object client.Object) error {
	return f.client.Update(ctx, object)
}

func (f *APIFinalizer) RemoveFinalizer(ctx context.Context, object client.Object) error {
	return f.client.Update(ctx, object)
}

type ProviderConfigUsageTracker struct {
	client client.Client
	usage  client.Object
}

func NewProviderConfigUsageTracker(c client.Client, usage client.Object) *ProviderConfigUsageTracker {
	return &ProviderConfigUsageTracker{c, usage}
}

var NewLegacyProviderConfigUsageTracker = NewProviderConfigUsageTracker

func (t *ProviderConfigUsageTracker) Track(ctx context.Context, _ any) error {
	return NewAPIUpdatingApplicator(t.client).Apply(ctx, t.usage)
}

func CommonCredentialExtractor(_, _ any, c client.Client, _ any) (any, error) {
	return rbacproof.Unknown, rbacproof.Read(c, &corev1.Secret{})
}

func ManagedKind(kind any) any { return kind }

type ProviderConfigKinds struct{ Config, Usage, UsageList any }
