// A manager for a fleet. With a provider, its controllers and clients are for other clusters.
//
//rbacproof:model sigs.k8s.io/multicluster-runtime
//rbacproof:model sigs.k8s.io/multicluster-runtime/pkg/manager
//rbacproof:model sigs.k8s.io/multicluster-runtime/pkg/builder
package multicluster

import (
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"
)

type Manager struct {
	ctrl.Manager
	hasProvider bool
}

func New(config, provider any, options ctrl.Options, _ ...any) (*Manager, error) {
	local, err := ctrl.NewManager(config, options)
	return &Manager{local, provider != nil}, err
}

var NewManager = New

func WithMultiCluster(local ctrl.Manager, provider any, _ ...any) (*Manager, error) {
	return &Manager{local, provider != nil}, nil
}

func (m *Manager) GetLocalManager() ctrl.Manager { return m.Manager }

func (m *Manager) GetCluster(...any) (ctrl.Manager, error) {
	if m.hasProvider {
		return clientcmd.RESTConfigFromKubeConfig(nil)
	}
	return m.Manager, nil
}

func (m *Manager) GetManager(...any) (ctrl.Manager, error) { return m.GetCluster() }

func (m *Manager) ClusterFromContext(any) (ctrl.Manager, error) { return m.GetCluster() }

func ControllerManagedBy(m *Manager) any {
	cluster, _ := m.GetCluster()
	return ctrl.NewControllerManagedBy(cluster)
}

var NewControllerManagedBy = ControllerManagedBy
