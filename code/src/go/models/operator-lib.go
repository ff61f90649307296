// The Operator SDK's leader for life, its conditions for OLM, and its pruner.
//
//rbacproof:model github.com/operator-framework/operator-lib/leader
//rbacproof:model github.com/operator-framework/operator-sdk/pkg/leader
//rbacproof:model github.com/operator-framework/operator-lib/conditions
//rbacproof:model github.com/operator-framework/operator-lib/prune
package lib

import (
	"context"
	"os"
	"rbacproof"

	operatorsv2 "github.com/operator-framework/api/pkg/operators/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func Become(_ context.Context, lock string, _ ...any) error {
	own, _ := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
	if rbacproof.Whether("it takes over from a leader whose pod is evicted or whose node is down") {
		rbacproof.Call(nil, "get", "nodes", "", rbacproof.Unknown)
		rbacproof.Call(nil, "delete", "pods", own, rbacproof.Unknown)
		rbacproof.Call(nil, "delete", "configmaps", own, lock)
	}
	rbacproof.Call(nil, "get", "pods", own, rbacproof.Unknown)
	rbacproof.Call(nil, "get", "configmaps", own, lock)
	return rbacproof.Call(nil, "create", "configmaps", own, lock)
}

type InClusterFactory struct{ Client client.Client }

func (f InClusterFactory) NewCondition(any) (*condition, error) { return &condition{f.Client}, nil }

func NewCondition(c client.Client, _ any) (*condition, error) { return &condition{c}, nil }

type condition struct{ client client.Client }

func (c *condition) Get(any) (any, error) {
	return rbacproof.Unknown, rbacproof.Read(c.client, &operatorsv2.OperatorCondition{})
}

func (c *condition) Set(ctx context.Context, _ ...any) error {
	c.Get(ctx)
	return c.client.Update(ctx, &operatorsv2.OperatorCondition{})
}

type Pruner struct{ client, kind any }

func NewPruner(c, kind any, _ ...any) (*Pruner, error) { return &Pruner{c, kind}, nil }

func (p *Pruner) Prune(any) (any, error) {
	rbacproof.Call(p.client, "list", p.kind, rbacproof.Unknown, "")
	return rbacproof.Unknown, rbacproof.Call(p.client, "delete", p.kind, rbacproof.Unknown, rbacproof.Unknown)
}
