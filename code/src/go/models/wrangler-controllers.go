// Wrangler's controllers for Kubernetes' own kinds. One type stands for each group and version.
//
//rbacproof:model github.com/rancher/wrangler/pkg/generated/controllers/*
package controllers

import (
	"github.com/rancher/wrangler/v3/pkg/generic"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
)

type FactoryOptions = generic.FactoryOptions

type Factory struct{ *generic.Factory }

func NewFactoryFromConfigWithOptions(config any, options *FactoryOptions) (*Factory, error) {
	factory, err := generic.NewFactoryFromConfigWithOptions(config, options)
	return &Factory{factory}, err
}

func NewFactoryFromConfig(config any) (*Factory, error) {
	return NewFactoryFromConfigWithOptions(config, nil)
}

func NewFactoryFromConfigWithNamespace(config any, namespace string) (*Factory, error) {
	return NewFactoryFromConfigWithOptions(config, &FactoryOptions{Namespace: namespace})
}

var NewFactoryFromConfigOrDie, NewFactoryFromConfigWithOptionsOrDie = NewFactoryFromConfig, NewFactoryFromConfigWithOptions

func (f *Factory) Admissionregistration() *Factory { return f }
func (f *Factory) Apiextensions() *Factory         { return f }
func (f *Factory) Apiregistration() *Factory       { return f }
func (f *Factory) Apps() *Factory                  { return f }
func (f *Factory) Batch() *Factory                 { return f }
func (f *Factory) Coordination() *Factory          { return f }
func (f *Factory) Core() *Factory                  { return f }
func (f *Factory) Discovery() *Factory             { return f }
func (f *Factory) Networking() *Factory            { return f }
func (f *Factory) Rbac() *Factory                  { return f }
func (f *Factory) Storage() *Factory               { return f }
func (f *Factory) V1() *Factory                    { return f }

func (f *Factory) MutatingWebhookConfiguration() any {
	return f.For(&admissionv1.MutatingWebhookConfiguration{})
}
func (f *Factory) ValidatingWebhookConfiguration() any {
	return f.For(&admissionv1.ValidatingWebhookConfiguration{})
}
func (f *Factory) CustomResourceDefinition() any {
	return f.For(&apiextensionsv1.CustomResourceDefinition{})
}
func (f *Factory) APIService() any            { return f.For(&apiregistrationv1.APIService{}) }
func (f *Factory) DaemonSet() any             { return f.For(&appsv1.DaemonSet{}) }
func (f *Factory) Deployment() any            { return f.For(&appsv1.Deployment{}) }
func (f *Factory) StatefulSet() any           { return f.For(&appsv1.StatefulSet{}) }
func (f *Factory) Job() any                   { return f.For(&batchv1.Job{}) }
func (f *Factory) Lease() any                 { return f.For(&coordinationv1.Lease{}) }
func (f *Factory) ConfigMap() any             { return f.For(&corev1.ConfigMap{}) }
func (f *Factory) Endpoints() any             { return f.For(&corev1.Endpoints{}) }
func (f *Factory) Event() any                 { return f.For(&corev1.Event{}) }
func (f *Factory) LimitRange() any            { return f.For(&corev1.LimitRange{}) }
func (f *Factory) Namespace() any             { return f.For(&corev1.Namespace{}) }
func (f *Factory) Node() any                  { return f.For(&corev1.Node{}) }
func (f *Factory) PersistentVolume() any      { return f.For(&corev1.PersistentVolume{}) }
func (f *Factory) PersistentVolumeClaim() any { return f.For(&corev1.PersistentVolumeClaim{}) }
func (f *Factory) Pod() any                   { return f.For(&corev1.Pod{}) }
func (f *Factory) ResourceQuota() any         { return f.For(&corev1.ResourceQuota{}) }
func (f *Factory) Secret() any                { return f.For(&corev1.Secret{}) }
func (f *Factory) Service() any               { return f.For(&corev1.Service{}) }
func (f *Factory) ServiceAccount() any        { return f.For(&corev1.ServiceAccount{}) }
func (f *Factory) EndpointSlice() any         { return f.For(&discoveryv1.EndpointSlice{}) }
func (f *Factory) NetworkPolicy() any         { return f.For(&networkingv1.NetworkPolicy{}) }
func (f *Factory) ClusterRole() any           { return f.For(&rbacv1.ClusterRole{}) }
func (f *Factory) ClusterRoleBinding() any    { return f.For(&rbacv1.ClusterRoleBinding{}) }
func (f *Factory) Role() any                  { return f.For(&rbacv1.Role{}) }
func (f *Factory) RoleBinding() any           { return f.For(&rbacv1.RoleBinding{}) }
func (f *Factory) StorageClass() any          { return f.For(&storagev1.StorageClass{}) }
