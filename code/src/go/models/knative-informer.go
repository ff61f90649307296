// An informer of Knative's injection, which its import alone starts.
//
//rbacproof:model .../injection/informers/*/*/*
//rbacproof:model .../injection/informers/*/*/*/filtered
//rbacproof:model .../injection/kube/informers/*/*/*
//rbacproof:model .../injection/kube/informers/*/*/*/filtered
//rbacproof:model .../injection/apiextensions/informers/*/*/*
package informer

import "rbacproof"

var started any

func init() { started = rbacproof.Inform(nil, rbacproof.ImportedKind(), rbacproof.Unknown, "") }

func Get(...any) any { return started }
