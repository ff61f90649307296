// The client for the scale subresource of any kind.
//
//rbacproof:model k8s.io/client-go/scale
package scale

import (
	"context"

	"k8s.io/client-go/dynamic"
)

type ScalesGetter interface{ Scales(string) *scales }

type getter struct{ client any }

func NewForConfig(config any, _ ...any) (ScalesGetter, error) { return &getter{config}, nil }

func New(c any, _ ...any) ScalesGetter { return &getter{c} }

func (g *getter) Scales(namespace string) *scales {
	return &scales{dynamic.NewForConfigOrDie(g.client), namespace}
}

type scales struct {
	client    dynamic.Interface
	namespace string
}

func (s *scales) Get(ctx context.Context, resource any, name string, _ any) (any, error) {
	return s.client.Resource(resource).Namespace(s.namespace).Get(ctx, name, nil, "scale")
}

func (s *scales) Update(ctx context.Context, resource, _, _ any) (any, error) {
	return s.client.Resource(resource).Namespace(s.namespace).Update(ctx, nil, nil, "scale")
}

func (s *scales) Patch(ctx context.Context, resource any, name string, _ ...any) (any, error) {
	return s.client.Resource(resource).Namespace(s.namespace).Patch(ctx, name, nil, nil, nil, "scale")
}
