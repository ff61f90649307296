// Helm's actions, with the records that they keep of a release.
//
//rbacproof:model helm.sh/helm/pkg/action
package action

import (
	"context"
	"rbacproof"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

type Configuration struct {
	client            client.Client
	namespace, driver string
}

func NewConfiguration(...any) *Configuration { return &Configuration{} }

func (c *Configuration) Init(getter any, namespace, driver string, _ ...any) error {
	c.client, c.namespace, c.driver = rbacproof.Client(getter), namespace, driver
	return nil
}

func (c *Configuration) Logger() any { return rbacproof.Unknown }

func (c *Configuration) records(verbs ...string) {
	for _, verb := range verbs {
		switch c.driver {
		case "", "secret", "secrets":
			rbacproof.Call(c.client, verb, "secrets", c.namespace, rbacproof.Unknown)
		case "configmap", "configmaps":
			rbacproof.Call(c.client, verb, "configmaps", c.namespace, rbacproof.Unknown)
		}
	}
}

func (c *Configuration) apply(chart any) error {
	c.records("list", "create", "update")
	rbacproof.Read(c.client, chart)
	return c.client.Create(context.TODO(), chart)
}

type Install struct {
	config                              *Configuration
	CreateNamespace, ClientOnly, DryRun bool
}

func NewInstall(config *Configuration) *Install { return &Install{config: config} }

func (i *Install) Run(chart, _ any) (any, error) {
	if i.ClientOnly || i.DryRun {
		return rbacproof.Unknown, nil
	}
	if i.CreateNamespace {
		rbacproof.Call(i.config.client, "create", "namespaces", "", "")
	}
	return rbacproof.Unknown, i.config.apply(chart)
}

func (i *Install) RunWithContext(_, chart, _ any) (any, error) { return i.Run(chart, nil) }

func (i *Install) LocateChart(name, _ any) (any, error) { return name, nil }

type Upgrade struct {
	config     *Configuration
	Force      bool
	MaxHistory int
}

func NewUpgrade(config *Configuration) *Upgrade { return &Upgrade{config: config} }

func (u *Upgrade) Run(_, chart, _ any) (any, error) {
	if u.MaxHistory > 0 {
		u.config.records("get", "delete")
	}
	if u.Force {
		u.config.client.Update(context.TODO(), chart)
	} else {
		u.config.client.Patch(context.TODO(), chart, nil)
	}
	return rbacproof.Unknown, u.config.apply(chart)
}

func (u *Upgrade) RunWithContext(_, _, chart, _ any) (any, error) { return u.Run(nil, chart, nil) }

func (u *Upgrade) LocateChart(name, _ any) (any, error) { return name, nil }

type Uninstall struct{ config *Configuration }

func NewUninstall(config *Configuration) *Uninstall { return &Uninstall{config} }

// The objects are those of the stored release, so their kinds are not known.
func (u *Uninstall) Run(any) (any, error) {
	u.config.records("list", "update", "get", "delete")
	return rbacproof.Unknown, u.config.client.Delete(context.TODO(), rbacproof.Unknown)
}

type reader struct{ config *Configuration }

func NewList(config *Configuration) *reader { return &reader{config} }

var NewGet, NewGetValues, NewHistory, NewStatus = NewList, NewList, NewList, NewList

func (r *reader) Run(...any) (any, error) {
	r.config.records("list")
	return rbacproof.Unknown, nil
}
