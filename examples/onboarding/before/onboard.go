package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

var rules = []rbacv1.PolicyRule{
	{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get"}},
	{APIGroups: []string{""}, Resources: []string{"events"}, Verbs: []string{"create"}},
}

func onboard(ctx context.Context, kube kubernetes.Interface, ns string) error {
	meta, options := metav1.ObjectMeta{Name: "worker"}, metav1.CreateOptions{}
	account := &corev1.ServiceAccount{ObjectMeta: meta}
	if _, err := kube.CoreV1().ServiceAccounts(ns).Create(ctx, account, options); err != nil {
		return err
	}
	role := &rbacv1.Role{ObjectMeta: meta, Rules: rules}
	if _, err := kube.RbacV1().Roles(ns).Create(ctx, role, options); err != nil {
		return err
	}
	binding := &rbacv1.RoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: ns, Name: account.Name}},
	}
	_, err := kube.RbacV1().RoleBindings(ns).Create(ctx, binding, options)
	return err
}
