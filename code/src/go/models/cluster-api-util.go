// Cluster API's helpers for its own objects.
//
//rbacproof:model sigs.k8s.io/cluster-api/util
//rbacproof:model sigs.k8s.io/cluster-api/util/finalizers
//rbacproof:model sigs.k8s.io/cluster-api/util/paused
//rbacproof:model sigs.k8s.io/cluster-api/util/secret
package util

import (
	"context"
	"rbacproof"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func GetClusterByName(ctx context.Context, c client.Client, _ ...any) (any, error) {
	return rbacproof.Unknown, rbacproof.Read(c, &clusterv1.Cluster{})
}

var GetClusterFromMetadata, GetOwnerCluster = GetClusterByName, GetClusterByName

func GetMachineByName(ctx context.Context, c client.Client, _ ...any) (any, error) {
	return rbacproof.Unknown, rbacproof.Read(c, &clusterv1.Machine{})
}

var GetOwnerMachine = GetMachineByName

func ClusterToInfrastructureMapFunc(...any) any { return rbacproof.Unknown }

func ClusterToTypedObjectsMapper(c client.Client, list any, _ any) (any, error) {
	return rbacproof.Unknown, c.List(context.TODO(), list)
}

func EnsureFinalizer(ctx context.Context, c client.Client, object client.Object, _ string) (bool, error) {
	return rbacproof.Unknown, c.Patch(ctx, object, nil)
}

func EnsurePausedCondition(ctx context.Context, c client.Client, _ any, object client.Object) (bool, bool, error) {
	return rbacproof.Unknown, rbacproof.Unknown, c.Status().Patch(ctx, object, nil)
}

func Get(ctx context.Context, c client.Client, _ ...any) (any, error) {
	return rbacproof.Unknown, rbacproof.Read(c, &corev1.Secret{})
}

var GetFromNamespacedName = Get
