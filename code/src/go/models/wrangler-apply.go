// Wrangler's apply, which makes a set of objects and prunes the rest.
//
//rbacproof:model github.com/rancher/wrangler/pkg/apply
package apply

import (
	"context"
	"rbacproof"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

type applier struct {
	client client.Client
	keeps  bool
}

func NewForConfig(config any) (*applier, error) {
	return &applier{client: rbacproof.Client(config)}, nil
}

func New(...any) *applier { return &applier{client: rbacproof.Client(nil)} }

func NewClientFactory(any) any { return rbacproof.Unknown }

func (a *applier) WithNoDelete() *applier { return &applier{a.client, true} }

func (a *applier) WithCacheTypes(controllers ...interface{ Informer() any }) *applier {
	controllers[0].Informer()
	return a
}

func (a *applier) ApplyObjects(objects ...any) error {
	for _, object := range objects {
		rbacproof.Call(a.client, "list", object, rbacproof.Unknown, "")
		a.client.Create(context.TODO(), object)
		a.client.Patch(context.TODO(), object, nil)
		if rbacproof.Whether("an object is there that the set does not own yet") {
			rbacproof.Read(a.client, object)
		}
		if !a.keeps {
			a.client.Delete(context.TODO(), object)
		}
	}
	return nil
}
