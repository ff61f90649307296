// The locks of leader election. One that is made by its name is taken to be used.
//
//rbacproof:model k8s.io/client-go/tools/leaderelection/resourcelock
package resourcelock

import (
	"rbacproof"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	LeasesResourceLock           = "leases"
	ConfigMapsResourceLock       = "configmaps"
	EndpointsResourceLock        = "endpoints"
	ConfigMapsLeasesResourceLock = "configmapsleases"
	EndpointsLeasesResourceLock  = "endpointsleases"
)

func New(kind, namespace, name string, clients ...any) (any, error) {
	return rbacproof.Unknown, rbacproof.Lock(clients[0], kind, namespace, name)
}

var NewWithLabels = New

func NewFromKubeconfig(kind, namespace, name string, _, config, _ any) (any, error) {
	return New(kind, namespace, name, config)
}

type LeaseLock struct {
	LeaseMeta metav1.ObjectMeta
	Client    any
}

func (l *LeaseLock) Hold() {
	rbacproof.Lock(l.Client, "leases", l.LeaseMeta.Namespace, l.LeaseMeta.Name)
}

type ConfigMapLock struct {
	ConfigMapMeta metav1.ObjectMeta
	Client        any
}

func (l *ConfigMapLock) Hold() {
	rbacproof.Lock(l.Client, "configmaps", l.ConfigMapMeta.Namespace, l.ConfigMapMeta.Name)
}

type EndpointsLock struct {
	EndpointsMeta metav1.ObjectMeta
	Client        any
}

func (l *EndpointsLock) Hold() {
	rbacproof.Lock(l.Client, "endpoints", l.EndpointsMeta.Namespace, l.EndpointsMeta.Name)
}
