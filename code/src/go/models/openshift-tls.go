// The TLS profile of an OpenShift cluster.
//
//rbacproof:model github.com/openshift/controller-runtime-common/pkg/tls
package tls

import (
	"context"
	"rbacproof"

	configv1 "github.com/openshift/api/config/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func FetchAPIServerTLSProfile(_ context.Context, c client.Client) (any, error) {
	return rbacproof.Unknown, rbacproof.Read(c, &configv1.APIServer{})
}

var FetchAPIServerTLSAdherencePolicy = FetchAPIServerTLSProfile

type SecurityProfileWatcher struct{}

func (w *SecurityProfileWatcher) SetupWithManager(mgr ctrl.Manager) error {
	return rbacproof.Read(mgr.GetCache(), &configv1.APIServer{})
}
