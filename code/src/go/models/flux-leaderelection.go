// The flag with which Flux's controllers elect a leader.
//
//rbacproof:model github.com/fluxcd/pkg/runtime/leaderelection
package leaderelection

import "github.com/spf13/pflag"

type Options struct{ Enable bool }

func (o *Options) BindFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.Enable, "enable-leader-election", false, "")
}
