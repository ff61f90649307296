// The options of a Cluster API provider's manager.
//
//rbacproof:model sigs.k8s.io/cluster-api/util/flags
package flags

import (
	"rbacproof"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

type ManagerOptions struct{ InsecureDiagnostics bool }

func AddManagerOptions(flags *pflag.FlagSet, options *ManagerOptions) {
	flags.BoolVar(&options.InsecureDiagnostics, "insecure-diagnostics", false, "")
}

func GetManagerOptions(options ManagerOptions) (any, *server.Options, error) {
	if options.InsecureDiagnostics {
		return rbacproof.Unknown, &server.Options{}, nil
	}
	return rbacproof.Unknown, &server.Options{FilterProvider: filters.WithAuthenticationAndAuthorization}, nil
}
