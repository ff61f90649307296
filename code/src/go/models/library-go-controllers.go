// OpenShift's ready-made controllers.
//
//rbacproof:model github.com/openshift/library-go/pkg/operator/staticresourcecontroller
//rbacproof:model github.com/openshift/library-go/pkg/operator/resourcesynccontroller
//rbacproof:model github.com/openshift/library-go/pkg/operator/configobserver
package controllers

import (
	"context"
	"rbacproof"

	"github.com/openshift/library-go/pkg/operator/resource/resourceapply"
	"github.com/openshift/library-go/pkg/operator/v1helpers"
)

type static struct{}

func NewStaticResourceController(_ string, read any, files []string, _, operator, _ any) *static {
	v1helpers.UpdateStatus(nil, operator)
	return (&static{}).WithConditionalResources(read, files, nil, nil)
}

func (s *static) WithConditionalResources(read any, files []string, _, shouldDelete any) *static {
	resourceapply.ApplyDirectly(context.TODO(), nil, nil, nil, read, files...)
	if shouldDelete != nil {
		resourceapply.DeleteAll(context.TODO(), nil, nil, read, files...)
	}
	return s
}

func (s *static) AddKubeInformers(any) *static { return s }

func (s *static) Run(...any) {}

func NewResourceSyncController(_ string, operator any, factories *v1helpers.Factories, _ ...any) any {
	for _, namespace := range factories.Named {
		if namespace != "" {
			rbacproof.Inform(factories.Client, "configmaps", namespace, "")
			rbacproof.Inform(factories.Client, "secrets", namespace, "")
		}
	}
	v1helpers.UpdateStatus(nil, operator)
	return rbacproof.Unknown
}

func NewConfigObserver(_ string, operator, _, listers, _ any, observers ...func(any, any, any)) any {
	observers[0](listers, rbacproof.Unknown, rbacproof.Unknown)
	v1helpers.UpdateSpec(nil, operator)
	v1helpers.UpdateStatus(nil, operator)
	return rbacproof.Unknown
}
