// The command of an OpenShift operator.
//
//rbacproof:model github.com/openshift/library-go/pkg/controller/controllercmd
package controllercmd

import (
	"context"
	"rbacproof"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/server/options"
	"k8s.io/client-go/rest"
)

type ControllerContext struct{ KubeConfig, ProtoKubeConfig *rest.Config }

type ControllerCommandConfig struct {
	start                                 func(context.Context, *ControllerContext) error
	DisableServing, DisableLeaderElection bool
}

func NewControllerCommandConfig(_, _ any, start func(context.Context, *ControllerContext) error, _ ...any) *ControllerCommandConfig {
	return &ControllerCommandConfig{start: start}
}

func (c *ControllerCommandConfig) NewCommand() *cobra.Command {
	return &cobra.Command{Run: func(any, any) { c.run() }}
}

func (c *ControllerCommandConfig) NewCommandWithContext(any) *cobra.Command { return c.NewCommand() }

func (c *ControllerCommandConfig) run() {
	config, _ := rest.InClusterConfig()
	rbacproof.Event(config, rbacproof.Unknown)
	if !c.DisableLeaderElection {
		rbacproof.Lock(config, "leases", "", rbacproof.Unknown)
	}
	if !c.DisableServing {
		options.NewDelegatingAuthenticationOptions().ApplyTo()
		options.NewDelegatingAuthorizationOptions().ApplyTo(nil)
	}
	// It goes on without the owner of its events, and without the cluster's topology.
	for _, resource := range []string{"pods", "replicasets.apps", "infrastructures.config.openshift.io"} {
		apierrors.IsForbidden(rbacproof.Call(config, "get", resource, rbacproof.Unknown, rbacproof.Unknown))
	}
	c.start(context.TODO(), &ControllerContext{config, config})
}
