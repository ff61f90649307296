// The controller that makes a volume for each claim.
//
//rbacproof:model sigs.k8s.io/sig-storage-lib-external-provisioner/controller
package controller

import (
	"context"
	"rbacproof"
)

type Provisioner interface {
	Provision(context.Context, any)
	Delete(context.Context, any)
}

type ProvisionController struct{ provisioner Provisioner }

// The options are kept for the whole program, which has one such controller.
var elects, hasFinalizer, hasNodes = true, false, false

func LeaderElection(isOn bool) any {
	elects = isOn
	return rbacproof.Unknown
}

func AddFinalizer(isOn bool) any {
	hasFinalizer = isOn
	return rbacproof.Unknown
}

func NodesLister(any) any {
	hasNodes = true
	return rbacproof.Unknown
}

// Older versions have no context first, so the provisioner is the third argument or the fourth.
func NewProvisionController(_, _, third, fourth any, _ ...any) *ProvisionController {
	if provisioner, ok := third.(Provisioner); ok {
		return &ProvisionController{provisioner}
	}
	return &ProvisionController{fourth}
}

func (c *ProvisionController) Run(ctx context.Context) {
	if elects {
		rbacproof.Lock(nil, "leases", "", rbacproof.Unknown)
	}
	for _, resource := range []string{"persistentvolumeclaims", "persistentvolumes", "storageclasses.storage.k8s.io"} {
		rbacproof.Inform(nil, resource, "", "")
	}
	rbacproof.Event(nil, rbacproof.Unknown)
	if !hasNodes && rbacproof.Whether("a class waits for its first consumer") {
		rbacproof.Call(nil, "get", "nodes", "", rbacproof.Unknown)
	}
	if rbacproof.Whether("a claim is handed back to the scheduler") {
		rbacproof.Call(nil, "update", "persistentvolumeclaims", rbacproof.Unknown, rbacproof.Unknown)
	}
	if hasFinalizer {
		rbacproof.Call(nil, "patch", "persistentvolumes", "", rbacproof.Unknown)
	}
	c.provisioner.Provision(ctx, rbacproof.Unknown)
	rbacproof.Call(nil, "create", "persistentvolumes", "", "")
	c.provisioner.Delete(ctx, rbacproof.Unknown)
	rbacproof.Call(nil, "delete", "persistentvolumes", "", rbacproof.Unknown)
}
