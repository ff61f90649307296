// Manifestival, which applies the objects of some files.
//
//rbacproof:model github.com/manifestival/manifestival
//rbacproof:model github.com/manifestival/controller-runtime-client
//rbacproof:model github.com/manifestival/client-go-client
package manifestival

import (
	"context"
	"rbacproof"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func NewClient(c any) (client.Client, error) { return rbacproof.Client(c), nil }

func UseClient(c any) any { return c }

func Path(path any) any { return rbacproof.Manifests(path) }

var Recursive = Path

func Reader(text any) any { return text }

func Slice(objects []any) any { return objects[0] }

type Manifest struct {
	Client     client.Client
	objects    any
	isFiltered bool
}

func ManifestFrom(source any, _ ...any) (Manifest, error) { return Manifest{objects: source}, nil }

func NewManifest(path any, _ ...any) (Manifest, error) { return ManifestFrom(Path(path)) }

func InjectOwner(owner any) any { return metav1.NewControllerRef(owner, nil) }

func (m Manifest) Transform(changes ...func(any) error) (Manifest, error) {
	changes[0](rbacproof.Unknown)
	return m, nil
}

func (m Manifest) Filter(...any) Manifest { return Manifest{m.Client, m.objects, true} }

func (m Manifest) Append(others ...Manifest) Manifest {
	if rbacproof.Unknown {
		return others[0]
	}
	return m
}

func (m Manifest) Resources() []any { return []any{m.objects} }

func (m Manifest) Apply(...any) error {
	c := rbacproof.Client(m.Client)
	rbacproof.Read(c, m.objects)
	c.Create(context.TODO(), m.objects)
	return c.Update(context.TODO(), m.objects)
}

func (m Manifest) Delete(...any) error {
	if m.isFiltered && !rbacproof.Whether("the manifest's filter lets the object through") {
		return nil
	}
	c := rbacproof.Client(m.Client)
	rbacproof.Read(c, m.objects)
	return c.Delete(context.TODO(), m.objects)
}
