// The token of a ServiceAccount, which Flux trades for a cloud's. The option that gives the client stands for its use.
//
//rbacproof:model github.com/fluxcd/pkg/auth
package auth

import (
	"context"
	"rbacproof"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const FeatureGateObjectLevelWorkloadIdentity = "ObjectLevelWorkloadIdentity"

func SetFeatureGates(features map[string]bool) {
	features[FeatureGateObjectLevelWorkloadIdentity] = false
}

var isOn bool

func EnableObjectLevelWorkloadIdentity() { isOn = true }

func WithClient(c client.Client) any {
	if isOn && rbacproof.Whether("an object names a ServiceAccount for its cloud's identity") {
		account := &corev1.ServiceAccount{}
		rbacproof.Read(c, account)
		c.SubResource("token").Create(context.TODO(), account, nil)
	}
	return rbacproof.Unknown
}
