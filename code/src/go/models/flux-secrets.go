// The Secrets that Flux's objects refer to.
//
//rbacproof:model github.com/fluxcd/pkg/runtime/secrets
package secrets

import (
	"context"
	"rbacproof"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TLSConfigFromSecretRef(_ context.Context, c client.Client, _ ...any) (any, error) {
	return rbacproof.Unknown, rbacproof.Read(c, &corev1.Secret{})
}

var ProxyURLFromSecretRef, GitHubAppDataFromSecretRef = TLSConfigFromSecretRef, TLSConfigFromSecretRef

func PullSecretsFromServiceAccountRef(ctx context.Context, c client.Client, _ any) (any, error) {
	if err := rbacproof.Read(c, &corev1.ServiceAccount{}); err != nil {
		return nil, err
	}
	return TLSConfigFromSecretRef(ctx, c)
}

func Apply(ctx context.Context, c client.Client, secret *corev1.Secret, _ ...any) error {
	rbacproof.Read(c, secret)
	if rbacproof.Whether("the Secret is replaced by force") {
		c.Delete(ctx, secret)
	}
	return c.Patch(ctx, secret, client.Apply)
}
