// A port-forward.
//
//rbacproof:model k8s.io/client-go/transport/spdy
package spdy

import "rbacproof"

func NewDialer(_, _ any, method string, url any) any {
	rbacproof.Connect(nil, method, url)
	return rbacproof.Unknown
}
