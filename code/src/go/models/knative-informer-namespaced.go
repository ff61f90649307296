// An informer of Knative's injection for the system namespace.
//
//rbacproof:model knative.dev/pkg/injection/clients/namespacedkube/informers/*/*/*
package informer

import (
	"os"
	"rbacproof"
)

var started any

func init() {
	started = rbacproof.Inform(nil, rbacproof.ImportedKind(), os.Getenv("SYSTEM_NAMESPACE"), "")
}

func Get(...any) any { return started }
