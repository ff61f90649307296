// Leader election for the sidecars of a CSI driver.
//
//rbacproof:model github.com/kubernetes-csi/csi-lib-utils/leaderelection
//rbacproof:model github.com/kubernetes-csi/csi-lib-utils/standardflags
package csi

import (
	"context"
	"flag"
	"rbacproof"
)

type SidecarConfiguration struct {
	LeaderElection          bool
	LeaderElectionNamespace string
}

var Configuration = SidecarConfiguration{}

func RegisterCommonFlags(flags *flag.FlagSet) {
	flags.BoolVar(&Configuration.LeaderElection, "leader-election", false, "")
	flags.StringVar(&Configuration.LeaderElectionNamespace, "leader-election-namespace", "", "")
}

func RunWithLeaderElection(ctx context.Context, config any, options SidecarConfiguration, run func(context.Context), name string, _ ...any) {
	if options.LeaderElection {
		rbacproof.Lock(config, "leases", options.LeaderElectionNamespace, name)
		rbacproof.Event(config, rbacproof.Unknown)
	}
	run(ctx)
}

type election struct {
	client any
	run    func(context.Context)
}

func NewLeaderElection(c any, _ string, run func(context.Context)) *election {
	return &election{c, run}
}

var NewLeaderElectionWithLeases = NewLeaderElection

func (e *election) PrepareHealthCheck(...any) {}

func (e *election) Run() error {
	rbacproof.Lock(e.client, "leases", rbacproof.Unknown, rbacproof.Unknown)
	rbacproof.Event(e.client, rbacproof.Unknown)
	e.run(context.TODO())
	return nil
}
