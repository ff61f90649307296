// Wrangler's controller for one kind, which its generated code and its own packages build on.
//
//rbacproof:model github.com/rancher/wrangler/pkg/generic
package generic

import (
	"context"
	"rbacproof"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

type FactoryOptions struct{ Namespace string }

type Factory struct {
	client    client.Client
	namespace string
}

func NewFactoryFromConfigWithOptions(config any, options *FactoryOptions) (*Factory, error) {
	if options == nil {
		return &Factory{rbacproof.Client(config), ""}, nil
	}
	return &Factory{rbacproof.Client(config), options.Namespace}, nil
}

func (f *Factory) ControllerFactory() *Factory { return f }

func (f *Factory) Start(...any) error { return nil }

func (f *Factory) Sync(any) error { return nil }

// For gives the controller for the kind of an object.
func (f *Factory) For(example any) *Controller { return &Controller{f, example} }

func NewController[T, TList any](_, _, _ any, factory *Factory) *Controller {
	return factory.For(new(T))
}

func NewNonNamespacedController[T, TList any](_, _ any, factory *Factory) *Controller {
	return factory.For(new(T))
}

func FromObjectHandlerToHandler(handler any) any { return handler }

func ConfigureApplyForObject(apply any, _ ...any) any { return apply }

type Controller struct {
	factory *Factory
	example any
}

func (c *Controller) Informer() any {
	return rbacproof.Inform(c.factory.client, c.example, c.factory.namespace, "")
}

func (c *Controller) Cache() any { return c.Informer().Lister() }

func (c *Controller) OnChange(_, _ any, handle func(string, any) (any, error)) {
	c.Informer()
	go handle(rbacproof.Unknown, rbacproof.Unknown)
}

func (c *Controller) AddGenericHandler(_, _, handle any) { c.OnChange(nil, nil, handle) }

// It keeps a finalizer on each object.
func (c *Controller) OnRemove(_, _, handle any) {
	c.OnChange(nil, nil, handle)
	c.call("update", "")
}

func (c *Controller) Updater() any {
	return func(any) { c.call("update", "") }
}

func (c *Controller) Enqueue(...any) {}

func (c *Controller) EnqueueAfter(...any) {}

func (c *Controller) GroupVersionKind() any { return rbacproof.Unknown }

func (c *Controller) Create(object any) (any, error) {
	return object, c.factory.client.Create(context.TODO(), object)
}

func (c *Controller) Get(...any) (any, error) { return c.call("get", "") }

func (c *Controller) List(...any) (any, error) { return c.call("list", "") }

func (c *Controller) Watch(...any) (any, error) { return c.call("watch", "") }

func (c *Controller) Update(any) (any, error) { return c.call("update", "") }

func (c *Controller) UpdateStatus(any) (any, error) { return c.call("update", "status") }

func (c *Controller) Patch(...any) (any, error) { return c.call("patch", "") }

func (c *Controller) Delete(...any) error {
	_, err := c.call("delete", "")
	return err
}

func (c *Controller) call(verb, subresource string) (any, error) {
	return rbacproof.Unknown, rbacproof.Call(c.factory.client, verb, c.example, rbacproof.Unknown, rbacproof.Unknown, subresource)
}
