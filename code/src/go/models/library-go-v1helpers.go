// OpenShift's informers for several namespaces, and its helpers for an operator's own object.
//
//rbacproof:model github.com/openshift/library-go/pkg/operator/v1helpers
package v1helpers

import (
	"rbacproof"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
)

type Factories struct {
	Client kubernetes.Interface
	Named  []string
}

func NewKubeInformersForNamespaces(c kubernetes.Interface, namespaces ...string) *Factories {
	return &Factories{c, namespaces}
}

func (f *Factories) InformersFor(namespace string) informers.SharedInformerFactory {
	return informers.NewSharedInformerFactoryWithOptions(f.Client, 0, informers.WithNamespace(namespace))
}

func (f *Factories) Start(any) {}

type operatorClient interface {
	UpdateOperatorSpec(...any)
	UpdateOperatorStatus(...any)
}

func UpdateStatus(ctx any, c operatorClient, changes ...func(any) error) (any, bool, error) {
	changes[0](rbacproof.Unknown)
	c.UpdateOperatorStatus(ctx, rbacproof.Unknown, rbacproof.Unknown)
	return rbacproof.Unknown, rbacproof.Unknown, nil
}

func UpdateSpec(ctx any, c operatorClient, changes ...func(any) error) (any, bool, error) {
	changes[0](rbacproof.Unknown)
	c.UpdateOperatorSpec(ctx, rbacproof.Unknown, rbacproof.Unknown)
	return rbacproof.Unknown, rbacproof.Unknown, nil
}
