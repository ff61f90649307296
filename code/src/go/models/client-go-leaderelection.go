// Leader election, with a lock or with a candidate.
//
//rbacproof:model k8s.io/client-go/tools/leaderelection
package leaderelection

import (
	"context"
	"rbacproof"
)

type LeaderElectionConfig struct{ Lock interface{ Hold() } }

func RunOrDie(_ context.Context, config LeaderElectionConfig) { config.Lock.Hold() }

func NewLeaderElector(config LeaderElectionConfig) (any, error) {
	config.Lock.Hold()
	return rbacproof.Unknown, nil
}

func NewCandidate(c any, namespace, name string, _ ...any) (any, any, error) {
	const candidates = "leasecandidates.coordination.k8s.io"
	rbacproof.Inform(c, candidates, namespace, name)
	for _, verb := range []string{"get", "create", "update"} {
		rbacproof.Call(c, verb, candidates, namespace, name)
	}
	return rbacproof.Unknown, rbacproof.Unknown, nil
}
