// The command of a cloud controller manager.
//
//rbacproof:model k8s.io/cloud-provider/app
package app

import (
	"rbacproof"

	"github.com/spf13/cobra"
)

func NewCloudControllerManagerCommand(_ any, initialize func(any) any, _ ...any) *cobra.Command {
	command := &cobra.Command{}
	elects := command.Flags().Bool("leader-elect", true, "")
	hasOwnAccounts := command.Flags().Bool("use-service-account-credentials", false, "")
	command.Run = func(any, any) {
		go initialize(rbacproof.Unknown)
		if *elects {
			rbacproof.Lock(nil, "leases", rbacproof.Unknown, rbacproof.Unknown)
		}
		rbacproof.Inform(nil, "nodes", "", "")
		if !*hasOwnAccounts {
			control()
		}
	}
	return command
}

func control() {
	rbacproof.Event(nil, rbacproof.Unknown)
	for _, verb := range []string{"get", "update", "patch", "delete"} {
		rbacproof.Call(nil, verb, "nodes", "", rbacproof.Unknown)
	}
	rbacproof.Call(nil, "patch", "nodes/status", "", rbacproof.Unknown)
	if rbacproof.Whether("the cloud has load balancers") {
		rbacproof.Inform(nil, "services", "", "")
		rbacproof.Call(nil, "patch", "services/status", rbacproof.Unknown, rbacproof.Unknown)
	}
}
