// OpenShift's way to make an object as a manifest has it.
//
//rbacproof:model github.com/openshift/library-go/pkg/operator/resource/resourceapply
package resourceapply

import (
	"context"
	"rbacproof"
)

func apply(ctx context.Context, getter, _, object any, _ ...any) (any, bool, error) {
	c := rbacproof.Client(getter)
	rbacproof.Read(c, object)
	c.Create(ctx, object)
	return object, rbacproof.Unknown, c.Update(ctx, object)
}

// These kinds have fields that cannot be changed.
func replace(ctx context.Context, getter, _, object any, _ ...any) (any, bool, error) {
	if rbacproof.Whether("a field changes that cannot be updated") {
		remove(ctx, getter, nil, object)
	}
	return apply(ctx, getter, nil, object)
}

func remove(ctx context.Context, getter, _, object any, _ ...any) (any, bool, error) {
	return object, rbacproof.Unknown, rbacproof.Client(getter).Delete(ctx, object)
}

func ApplyDirectly(ctx context.Context, _, _, _ any, read func(string) (any, error), files ...string) any {
	for _, file := range files {
		go read(file)
		apply(ctx, nil, nil, rbacproof.Manifests(file))
	}
	return rbacproof.Unknown
}

func DeleteAll(ctx context.Context, _, _, _ any, files ...string) any {
	for _, file := range files {
		remove(ctx, nil, nil, rbacproof.Manifests(file))
	}
	return rbacproof.Unknown
}

func NewKubeClientHolder(any) any { return rbacproof.Unknown }

var (
	ApplyAPIService                             = apply
	ApplyCSIDriver                              = replace
	ApplyClusterRole                            = apply
	ApplyClusterRoleBinding                     = apply
	ApplyConfigMap                              = apply
	ApplyConfigMapImproved                      = apply
	ApplyCustomResourceDefinitionV1             = apply
	ApplyDaemonSet                              = apply
	ApplyDaemonSetWithForce                     = apply
	ApplyDeployment                             = apply
	ApplyDeploymentWithForce                    = apply
	ApplyMutatingWebhookConfigurationImproved   = apply
	ApplyNamespace                              = apply
	ApplyNamespaceImproved                      = apply
	ApplyNetworkPolicy                          = apply
	ApplyPod                                    = apply
	ApplyPodDisruptionBudget                    = apply
	ApplyPodImproved                            = apply
	ApplyRole                                   = apply
	ApplyRoleBinding                            = apply
	ApplySecret                                 = replace
	ApplySecretImproved                         = replace
	ApplyService                                = apply
	ApplyServiceAccount                         = apply
	ApplyServiceAccountImproved                 = apply
	ApplyServiceImproved                        = apply
	ApplyStorageClass                           = replace
	ApplyStorageVersionMigration                = apply
	ApplyValidatingAdmissionPolicyV1            = apply
	ApplyValidatingAdmissionPolicyBindingV1     = apply
	ApplyValidatingWebhookConfigurationImproved = apply
	ApplyAlertmanager                           = apply
	ApplyPrometheus                             = apply
	ApplyPrometheusRule                         = apply
	ApplyServiceMonitor                         = apply
	ApplyVolumeSnapshotClass                    = apply
	ApplyKnownUnstructured                      = apply
	ApplyUnstructuredResourceImproved           = apply
)

var (
	DeleteCSIDriver                          = remove
	DeleteClusterRole                        = remove
	DeleteClusterRoleBinding                 = remove
	DeleteConfigMap                          = remove
	DeleteCustomResourceDefinitionV1         = remove
	DeleteDaemonSet                          = remove
	DeleteDeployment                         = remove
	DeleteNamespace                          = remove
	DeleteNetworkPolicy                      = remove
	DeletePod                                = remove
	DeletePodDisruptionBudget                = remove
	DeleteRole                               = remove
	DeleteRoleBinding                        = remove
	DeleteSecret                             = remove
	DeleteService                            = remove
	DeleteServiceAccount                     = remove
	DeleteStorageClass                       = remove
	DeleteStorageVersionMigration            = remove
	DeleteValidatingAdmissionPolicyV1        = remove
	DeleteValidatingAdmissionPolicyBindingV1 = remove
	DeleteValidatingWebhookConfiguration     = remove
	DeleteAlertmanager                       = remove
	DeletePrometheus                         = remove
	DeletePrometheusRule                     = remove
	DeleteServiceMonitor                     = remove
	DeleteVolumeSnapshotClass                = remove
	DeleteKnownUnstructured                  = remove
	DeleteUnstructuredResource               = remove
)
