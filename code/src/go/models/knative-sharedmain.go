// The main function of Knative's controllers.
//
//rbacproof:model knative.dev/pkg/injection/sharedmain
package sharedmain

import (
	"context"
	"os"
	"rbacproof"
)

var isAlone bool

func WithHADisabled(ctx context.Context) context.Context {
	isAlone = true
	return ctx
}

func Main(_ string, controllers ...func(any, any) any) {
	namespace := os.Getenv("SYSTEM_NAMESPACE")
	rbacproof.Call(nil, "get", "configmaps", namespace, rbacproof.Unknown)
	rbacproof.Inform(nil, "configmaps", namespace, "")
	if !isAlone {
		rbacproof.Lock(nil, "leases", namespace, rbacproof.Unknown)
	}
	for _, construct := range controllers {
		construct(rbacproof.Unknown, rbacproof.Unknown)
	}
}

func MainWithContext(_ any, name string, controllers ...func(any, any) any) {
	Main(name, controllers...)
}

func MainWithConfig(_ any, name string, _ any, controllers ...func(any, any) any) {
	Main(name, controllers...)
}

func MainNamed(_ any, name string, _ ...any) { Main(name) }

var WebhookMainWithContext, WebhookMainWithConfig = MainWithContext, MainWithConfig
