// Wrangler's helpers for definitions, for a leader, and for related objects.
//
//rbacproof:model github.com/rancher/wrangler/pkg/crd
//rbacproof:model github.com/rancher/wrangler/pkg/leader
//rbacproof:model github.com/rancher/wrangler/pkg/relatedresource
package helpers

import (
	"context"
	"rbacproof"
)

func BatchCreateCRDs(_, c any, _ ...any) error {
	for _, verb := range []string{"list", "create", "update", "get"} {
		rbacproof.Call(c, verb, "customresourcedefinitions.apiextensions.k8s.io", "", rbacproof.Unknown)
	}
	return nil
}

func RunOrDie(ctx context.Context, namespace, name string, c any, run func(context.Context)) {
	if namespace == "" {
		namespace = "kube-system"
	}
	rbacproof.Lock(c, "leases", namespace, name)
	run(ctx)
}

func Watch(_, _ any, resolve func(any, any, any), _ any, controllers ...interface{ Informer() any }) {
	controllers[0].Informer()
	go resolve(rbacproof.Unknown, rbacproof.Unknown, rbacproof.Unknown)
}

var WatchClusterScoped = Watch
