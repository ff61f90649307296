// A client that Knative's injection keeps in the context.
//
//rbacproof:model knative.dev/pkg/client/injection/kube/client
//rbacproof:model knative.dev/pkg/injection/clients/dynamicclient
package client

import "k8s.io/client-go/kubernetes"

func Get(any) kubernetes.Interface { return kubernetes.NewForConfigOrDie(nil) }
