// Finds the workloads that own the pods of a namespace.
//
//rbacproof:model github.com/fairwindsops/controller-utils/pkg/controller
package controller

import "rbacproof"

type Client struct{ Dynamic any }

func (c Client) GetAllTopControllersSummary(namespace string) (any, error) {
	for _, resource := range []string{
		"pods", "deployments.apps", "replicasets.apps", "daemonsets.apps", "statefulsets.apps", "jobs.batch", "cronjobs.batch",
	} {
		rbacproof.Call(c.Dynamic, "list", resource, namespace, "")
	}
	// Any other kind may own a pod too.
	return rbacproof.Unknown, rbacproof.Call(c.Dynamic, "list", rbacproof.Unknown, namespace, "")
}

func (c Client) GetAllTopControllersWithPods(namespace string) (any, error) {
	return c.GetAllTopControllersSummary(namespace)
}
